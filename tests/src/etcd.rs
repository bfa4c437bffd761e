use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::{Process, certificates::Certificate, free_address};

pub struct EtcdCluster {
    pub members: Vec<Process>,
    folder: TempDir,
}

impl EtcdCluster {
    /// Runs the `etcd` on the path.
    pub fn start(size: usize) -> Self {
        Self::start_with_flags(size, &[])
    }

    /// With a certificate, it serves only clients that show one of the same authority.
    pub fn start_with(size: usize, tls: Option<&Certificate>) -> Self {
        Self::launch(size, tls, &[])
    }

    pub fn start_with_flags(size: usize, flags: &[&str]) -> Self {
        Self::launch(size, None, flags)
    }

    fn launch(size: usize, tls: Option<&Certificate>, flags: &[&str]) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let peers: Vec<_> =
            (0..size).map(|index| (format!("etcd-{index}"), format!("http://{}", free_address()))).collect();
        let all = peers.iter().map(|(name, url)| format!("{name}={url}")).collect::<Vec<_>>().join(",");
        let flags = [&["--initial-cluster", &all], flags].concat();
        let members =
            peers.iter().map(|(name, peer_url)| member(name, peer_url, &flags, tls, folder.path())).collect();
        Self { members, folder }
    }

    pub fn urls(&self) -> String {
        self.members.iter().map(Process::url).collect::<Vec<_>>().join(",")
    }

    /// Copies each member's folder as of one moment, as a snapshot of its volume would.
    pub fn snapshot(&mut self) -> TempDir {
        let snapshot = TempDir::new().expect("a temporary folder");
        self.members.iter_mut().for_each(Process::freeze);
        self.folders_in(self.folder.path()).for_each(|folder| copy(&folder, snapshot.path()));
        self.members.iter_mut().for_each(Process::thaw);
        snapshot
    }

    /// Starts again on the same ports, at the snapshot's revision.
    pub fn restore(&mut self, snapshot: &TempDir) {
        self.destroy();
        self.folders_in(snapshot.path()).for_each(|folder| copy(&folder, self.folder.path()));
        self.members.iter_mut().for_each(Process::restart);
    }

    /// Starts again on the same ports, with nothing in it.
    pub fn wipe(&mut self) {
        self.destroy();
        self.members.iter_mut().for_each(Process::restart);
    }

    fn destroy(&mut self) {
        self.members.iter_mut().for_each(Process::kill);
        self.folders_in(self.folder.path())
            .for_each(|folder| fs::remove_dir_all(folder).expect("etcd made its folder"));
    }

    fn folders_in(&self, parent: &Path) -> impl Iterator<Item = PathBuf> {
        self.members.iter().map(|member| parent.join(&member.name))
    }
}

fn copy(folder: &Path, into: &Path) {
    assert!(Command::new("cp").arg("-R").args([folder, into]).status().expect("cp runs").success());
}

fn member(name: &str, peer_url: &str, flags: &[&str], tls: Option<&Certificate>, folder: &Path) -> Process {
    let address = free_address();
    let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
    let mut command = Command::new("etcd");
    if let Some(Certificate { cert, key, ca }) = tls {
        command.args(["--client-cert-auth", "--cert-file", cert, "--key-file", key, "--trusted-ca-file", ca]);
    }
    command.args(["--name", name, "--logger", "zap", "--log-level", "error"]).args(flags);
    command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
    command.args(["--listen-peer-urls", peer_url, "--initial-advertise-peer-urls", peer_url]);
    command.arg("--data-dir").arg(folder.join(name));
    Process::start(name, &address, command, folder)
}
