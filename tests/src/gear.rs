//! A participant that any process can be made to stall or fail, through files, and a world that uses it.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    time::Duration,
};

use leasehold::{Failure, Node, Participant, UnitId};
use serde::Deserialize;
use tempfile::TempDir;

#[derive(Deserialize)]
pub struct Config {
    folder: PathBuf,
}

pub struct Gear {
    folder: PathBuf,
    region: String,
    slot: String,
    unit: UnitId,
}

impl Gear {
    pub fn new(node: &Node, Config { folder }: Config) -> Self {
        let unit = node.chunk.map_or(UnitId::Region(node.region), UnitId::Chunk);
        Self { folder, region: node.region.to_string(), slot: node.slot.to_string(), unit }
    }

    fn is_told(&self, order: &str) -> bool {
        self.folder.join(format!("{order} {} {}", self.region, self.slot)).exists()
    }

    fn act(&self, act: &str) -> Result<(), Failure> {
        let line = format!("{act} {} {} {}\n", self.region, self.slot, self.unit);
        File::options().append(true).open(self.folder.join("log"))?.write_all(line.as_bytes())?;
        if self.is_told(&format!("fail {act}")) { Err("it is jammed".into()) } else { Ok(()) }
    }
}

impl Participant for Gear {
    type Config = Config;

    async fn prepare(&mut self, _: &Node) -> Result<(), Failure> {
        self.act("prepare")?;
        while self.is_told("stall") {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    fn commit(&self) -> Result<(), Failure> {
        self.act("commit")
    }

    async fn cleanup(&self) -> Result<(), Failure> {
        self.act("clean")
    }
}

/// The folder through which one test steers its gears.
pub struct Gearbox(TempDir);

impl Default for Gearbox {
    fn default() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        File::create(folder.path().join("log")).expect("the folder is writable");
        Self(folder)
    }
}

impl Gearbox {
    pub fn world_file(&self) -> String {
        include_str!("gear.toml").replace("FOLDER", &self.0.path().to_string_lossy())
    }

    /// An order is `stall` or `fail ACT`, and then a region and a slot.
    pub fn set(&self, order: &str, is_on: bool) {
        let path = self.0.path().join(order);
        if is_on { fs::write(path, "") } else { fs::remove_file(path) }.expect("the folder is writable");
    }

    /// The places in the log of the lines that start so. A line is `ACT REGION SLOT UNIT`.
    pub fn places(&self, start: &str) -> Vec<usize> {
        let log = fs::read_to_string(self.0.path().join("log")).expect("the log was made");
        log.lines().enumerate().filter(|(_, line)| line.starts_with(start)).map(|(place, _)| place).collect()
    }

    /// Whether there are lines of both kinds, and all of the first come before all of the second.
    pub fn has_in_order(&self, first: &str, second: &str) -> bool {
        self.places(first)
            .last()
            .zip(self.places(second).first())
            .is_some_and(|(first, second)| first < second)
    }
}
