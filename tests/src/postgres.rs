use std::{
    fs::{self, Permissions},
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
    thread::sleep,
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::TempDir;

use crate::{Process, free_address, until};

/// The server refuses to run as root, so root runs it as this user.
const NOBODY: u32 = 65534;

/// A real server, from the folder that `pg_config` names. Over TCP it wants [`Self::PASSWORD`].
pub struct Postgres {
    pub process: Process,
    home: Home,
}

struct Home {
    programs: PathBuf,
    user: Option<u32>,
    folder: TempDir,
}

impl Home {
    fn new() -> Self {
        let found = Command::new("pg_config").arg("--bindir").output();
        let found = found.expect("pg_config runs; `cargo xtask test` installs what the tests need");
        let folder = TempDir::new().expect("a temporary folder");
        let user = (folder.path().metadata().expect("it was just made").uid() == 0).then_some(NOBODY);
        chown(&folder, user, user).expect("it is ours");
        Self { programs: String::from_utf8_lossy(&found.stdout).trim().into(), user, folder }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.env_clear().env("PGDATA", "data").current_dir(&self.folder);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let file = self.folder.path().join(name);
        fs::write(&file, text).expect("the folder is ours");
        fs::set_permissions(&file, Permissions::from_mode(0o600)).expect("the file is ours");
        chown(&file, self.user, self.user).expect("the file is ours");
        file
    }
}

fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().expect("PostgreSQL's programs run");
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

impl Postgres {
    pub const PASSWORD: &str = "sesame-1f3a";

    /// The user `game` owns the database `world`, and is no superuser.
    pub async fn start() -> Self {
        let (home, address) = (Home::new(), free_address());
        let options = [
            "--no-sync",
            "--no-locale",
            "--username=admin",
            "--auth-host=scram-sha-256",
            "--auth-local=trust",
        ];
        output(home.command("initdb").args(options)).expect("initdb succeeds");
        let mut server = home.command("postgres");
        server.args(["-h", "127.0.0.1", "-p", port(&address), "-k"]).arg(home.folder.path());
        let server = Self { process: Process::start("postgres", &address, server, home.folder.path()), home };
        server.await_ready().await;
        let user = format!("CREATE USER game PASSWORD '{}'", Self::PASSWORD);
        server
            .psql("postgres", &[&user, "CREATE DATABASE world OWNER game"])
            .expect("a new server takes a user");
        server
    }

    pub fn url(&self) -> String {
        Self::url_at(&self.process.address)
    }

    pub fn url_at(address: &str) -> String {
        format!("postgres://game:{}@{address}/world", Self::PASSWORD)
    }

    /// Runs it in `world` as the superuser, and gives the rows.
    pub fn sql(&self, statements: &str) -> String {
        self.psql("world", &[statements]).unwrap_or_else(|error| panic!("{statements}: {error}"))
    }

    /// Changes settings, and waits until the server has read them and its other files again.
    pub async fn set(&self, settings: &[(&str, &str)]) {
        for (name, value) in settings {
            self.sql(&format!("ALTER SYSTEM SET {name} = '{value}'"));
        }
        let before = self.sql("SELECT pg_conf_load_time()");
        self.sql("SELECT pg_reload_conf()");
        until("PostgreSQL has reloaded", async || self.sql("SELECT pg_conf_load_time()") != before).await;
    }

    /// Puts a file that only the server's user can read into its data folder.
    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        self.home.write(&Path::new("data").join(name).to_string_lossy(), text)
    }

    /// Ends it with no checkpoint, so that it must recover from its log. Unlike `kill -9`, this leaves no
    /// process or shared memory behind.
    pub fn crash(&mut self) {
        if !self.process.has_exited() {
            kill(Pid::from_raw(self.process.id().cast_signed()), Signal::SIGQUIT).expect("it is our child");
        }
        while !self.process.has_exited() {
            sleep(Duration::from_millis(5));
        }
    }

    pub async fn restart(&mut self) {
        self.crash();
        self.process.restart();
        self.await_ready().await;
    }

    async fn await_ready(&self) {
        until("PostgreSQL is ready", async || self.psql("postgres", &["SELECT"]).is_ok()).await;
    }

    fn psql(&self, database: &str, commands: &[&str]) -> Result<String, String> {
        let mut psql = self.home.command("psql");
        psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-U", "admin", "-d", database]);
        psql.args(["-p", port(&self.process.address), "-h"]).arg(self.home.folder.path());
        output(psql.args(commands.iter().flat_map(|command| ["-c", command])))
    }
}

fn port(address: &str) -> &str {
    address.rsplit_once(':').expect("an address has a port").1
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
