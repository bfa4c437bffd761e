//! `kubectl` and `helm`, confined to one namespace.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use xshell::{Cmd, Shell, cmd};

/// Enough to pull an image, or to attach a cloud's volume.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// It admits only pods that meet the `restricted` standard, and is deleted when dropped.
pub struct Namespace {
    pub name: String,
    pub shell: Shell,
    is_kept: bool,
}

impl Namespace {
    pub fn create(is_kept: bool) -> anyhow::Result<Self> {
        let (shell, name) = (Shell::new()?, format!("leasehold-test-{:08x}", rand::random::<u32>()));
        let labels = json!({
            "pod-security.kubernetes.io/enforce": "restricted",
            "pod-security.kubernetes.io/warn": "restricted",
        });
        let manifest = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name, "labels": labels } });
        cmd!(shell, "kubectl create --filename=-").stdin(manifest.to_string()).quiet().run()?;
        Ok(Self { name, shell, is_kept })
    }

    /// `words` are split at spaces.
    pub fn kubectl(&self, words: &str) -> Cmd<'_> {
        self.tool("kubectl", words)
    }

    pub fn helm(&self, words: &str) -> Cmd<'_> {
        self.tool("helm", words)
    }

    fn tool(&self, program: &str, words: &str) -> Cmd<'_> {
        self.shell.cmd(program).args(["--namespace", &self.name]).args(words.split_whitespace())
    }

    pub fn list(&self, words: &str) -> anyhow::Result<Vec<Value>> {
        let list: Value = serde_json::from_str(&self.kubectl(&format!("get --output=json {words}")).read()?)?;
        list["items"].as_array().cloned().context("kubectl gave no list")
    }

    /// Prints what helps to explain a failure.
    pub fn describe(&self) {
        for words in [
            "get pods --output=wide",
            "events --types=Warning",
            "logs --selector=app.kubernetes.io/name=leasehold --prefix --tail=25 --ignore-errors",
            "logs --selector=server --all-containers --prefix --tail=25 --ignore-errors",
        ] {
            self.kubectl(words).run().ok();
        }
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if !self.is_kept {
            self.kubectl("delete namespace --wait=false").arg(&self.name).quiet().run().ok();
        }
    }
}

/// A `kubectl` that runs beside the test, with pipes to and from it. It is killed when dropped.
pub struct Background(pub Child);

impl Background {
    pub fn start(kubectl: Cmd<'_>) -> anyhow::Result<Self> {
        Ok(Self(Command::from(kubectl).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?))
    }

    /// It may take more from the pipe, so only for a program that says one line at a time.
    pub fn read_line(&mut self) -> anyhow::Result<String> {
        let mut lines = BufReader::new(self.0.stdout.as_mut().expect("it is piped")).lines();
        Ok(lines.next().context("kubectl has stopped")??)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub fn until(what: &str, mut holds: impl FnMut() -> anyhow::Result<bool>) -> anyhow::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while !holds()? {
        ensure!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_secs(1));
    }
    Ok(())
}
