use std::{fs, path::Path, process::Command};

use tempfile::TempDir;

use crate::{Process, free_address};

pub struct EtcdCluster {
    pub members: Vec<Process>,
    folder: TempDir,
}

impl EtcdCluster {
    /// Runs the `etcd` on the path.
    pub fn start(size: usize) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let peers: Vec<_> =
            (0..size).map(|index| (format!("etcd-{index}"), format!("http://{}", free_address()))).collect();
        let all = peers.iter().map(|(name, url)| format!("{name}={url}")).collect::<Vec<_>>().join(",");
        let members =
            peers.iter().map(|(name, peer_url)| member(name, peer_url, &all, folder.path())).collect();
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

fn member(name: &str, peer_url: &str, all: &str, folder: &Path) -> Process {
    let address = free_address();
    let url = format!("http://{address}");
    let mut command = Command::new("etcd");
    command.args(["--name", name, "--initial-cluster", all, "--logger", "zap", "--log-level", "error"]);
    command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
    command.args(["--listen-peer-urls", peer_url, "--initial-advertise-peer-urls", peer_url]);
    command.arg("--data-dir").arg(folder.join(name));
    Process::start(name, &address, command, folder)
}
