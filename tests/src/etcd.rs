use std::{fs, path::Path, process::Command};

use tempfile::TempDir;

use crate::{Process, certificates::Certificate, free_address};

pub struct EtcdCluster {
    pub members: Vec<Process>,
    folder: TempDir,
}

impl EtcdCluster {
    /// Runs the `etcd` on the path.
    pub fn start(size: usize) -> Self {
        Self::start_with(size, None)
    }

    /// With a certificate, it serves only clients that show one of the same authority.
    pub fn start_with(size: usize, tls: Option<&Certificate>) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let peers: Vec<_> =
            (0..size).map(|index| (format!("etcd-{index}"), format!("http://{}", free_address()))).collect();
        let all = peers.iter().map(|(name, url)| format!("{name}={url}")).collect::<Vec<_>>().join(",");
        let members =
            peers.iter().map(|(name, peer_url)| member(name, peer_url, &all, tls, folder.path())).collect();
        Self { members, folder }
    }

    pub fn urls(&self) -> String {
        self.members.iter().map(Process::url).collect::<Vec<_>>().join(",")
    }

    /// Starts again on the same ports, with nothing in it.
    pub fn wipe(&mut self) {
        self.members.iter_mut().for_each(Process::kill);
        for member in &mut self.members {
            fs::remove_dir_all(self.folder.path().join(&member.name)).expect("etcd made its folder");
            member.restart();
        }
    }
}

fn member(name: &str, peer_url: &str, all: &str, tls: Option<&Certificate>, folder: &Path) -> Process {
    let address = free_address();
    let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
    let mut command = Command::new("etcd");
    if let Some(Certificate { cert, key, ca }) = tls {
        command.args(["--client-cert-auth", "--cert-file", cert, "--key-file", key, "--trusted-ca-file", ca]);
    }
    command.args(["--name", name, "--initial-cluster", all, "--logger", "zap", "--log-level", "error"]);
    command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
    command.args(["--listen-peer-urls", peer_url, "--initial-advertise-peer-urls", peer_url]);
    command.arg("--data-dir").arg(folder.join(name));
    Process::start(name, &address, command, folder)
}
