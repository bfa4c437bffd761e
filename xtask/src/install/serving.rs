//! Runs `dev` from an installed binary.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::Path,
    process::{Child, Command},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::ensure;
use xshell::{Shell, TempDir, cmd};

const PATIENCE: Duration = Duration::from_secs(60);

/// It is killed when dropped.
pub struct Dev {
    pub players: SocketAddr,
    api: SocketAddr,
    process: Child,
    _folder: TempDir,
}

impl Dev {
    pub fn start(shell: &Shell, binary: &Path) -> anyhow::Result<Self> {
        let free = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
        let (players, api, folder) = (free[0].local_addr()?, free[1].local_addr()?, shell.create_temp_dir()?);
        drop(free);
        let process = Command::new(binary)
            .args(["dev".into(), format!("--listen={players}"), format!("--api-listen={api}")])
            .current_dir(folder.path())
            .spawn()?;
        let (mut dev, started) = (Self { players, api, process, _folder: folder }, Instant::now());
        while TcpStream::connect(api).is_err() {
            let may_start = dev.process.try_wait()?.is_none() && started.elapsed() < PATIENCE;
            ensure!(may_start, "{} does not start", binary.display());
            sleep(Duration::from_millis(20));
        }
        Ok(dev)
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// It must serve the demo's page and the dashboard as they are committed, and take a change.
pub fn check_demo(shell: &Shell, binary: &Path) -> anyhow::Result<()> {
    let dev = Dev::start(shell, binary)?;
    for (address, folder) in [(dev.players, "demo/web/dist"), (dev.api, "gateway/dashboard/dist")] {
        for file in shell.read_dir(folder)? {
            let name = file.file_name().unwrap_or_default().to_string_lossy().replace("index.html", "");
            let is_served = get(address, &name)?.ends_with(&shell.read_binary_file(&file)?);
            ensure!(is_served, "{} does not serve {}", binary.display(), file.display());
        }
    }
    let server = format!("http://{}", dev.api);
    Ok(cmd!(shell, "{binary} state set 0,0 3 5 --server {server}").run()?)
}

fn get(address: SocketAddr, name: &str) -> anyhow::Result<Vec<u8>> {
    let (mut socket, mut response) = (TcpStream::connect(address)?, Vec::new());
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.write_all(format!("GET /{name} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())?;
    socket.read_to_end(&mut response)?;
    Ok(response)
}
