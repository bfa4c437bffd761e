use std::{
    fs::{self, File},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::eventually;

/// An address that nothing listens on. It is below the ports that the system hands out, so it stays free
/// while its process is restarted.
pub fn free_address() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let port = || 12_000 + (std::process::id() % 20 * 1000 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000;
    let mut candidates = (0..1000).map(|_| format!("127.0.0.1:{}", port()));
    candidates.find(|address| TcpListener::bind(address).is_ok()).expect("a free port")
}

/// A child process that can be restarted as it was. It is killed when dropped.
pub struct Process {
    pub name: String,
    pub address: String,
    command: Command,
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(name: &str, address: &str, mut command: Command, folder: &Path) -> Self {
        let log = folder.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log).expect("the log opens");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(file);
        let child = command.spawn().unwrap_or_else(|error| {
            panic!(
                "{:?} does not start ({error}); `cargo xtask test` installs what the tests need",
                command.get_program()
            )
        });
        Self { name: name.into(), address: address.into(), command, child, log }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).expect("our own child can be killed");
    }

    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().expect("it started before");
    }

    pub fn freeze(&mut self) {
        self.signal(Signal::SIGSTOP);
    }

    pub fn thaw(&mut self) {
        self.signal(Signal::SIGCONT);
    }

    /// SIGTERM.
    pub fn ask_to_stop(&mut self) {
        self.signal(Signal::SIGTERM);
    }

    pub async fn terminate(&mut self) -> ExitStatus {
        self.ask_to_stop();
        self.exit().await
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process exits", async || self.child.try_wait().expect("it is our child")).await
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().expect("it is our child").is_some()
    }

    /// Resident memory in bytes.
    pub fn memory(&self) -> u64 {
        let listed =
            Command::new("ps").args(["-o", "rss=", "-p", &self.id().to_string()]).output().expect("ps runs");
        1024 * String::from_utf8_lossy(&listed.stdout).trim().parse::<u64>().expect("the process is running")
    }

    /// In user code and in the kernel, to a hundredth of a second. It needs Linux.
    pub fn cpu_time(&self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id())).expect("the process is running");
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks = fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().expect("it is a number"));
        Duration::from_millis(10 * ticks.sum::<u64>())
    }

    fn signal(&mut self, signal: Signal) {
        assert!(!self.has_exited(), "{} has already exited", self.name);
        kill(Pid::from_raw(self.id().cast_signed()), signal).expect("our own child can be signalled");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- {}\n{}", self.name, lines[lines.len().saturating_sub(15)..].join("\n"));
        }
    }
}
