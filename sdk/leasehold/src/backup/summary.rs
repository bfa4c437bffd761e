//! What a backup holds.

use std::{fs::File, process::ExitCode};

use indicatif::HumanBytes;
use leasehold_cli::{Output, Wide, date};
use leasehold_store::{Item, ParcelNumber, Summit, backup::BackupError, contents::read_unit};
use leasehold_world::{UtcMillis, WorldId};
use serde_json::json;

use super::files;

#[derive(Default)]
pub struct Summary {
    world: WorldId,
    taken_at: UtcMillis,
    bytes: u64,
    units: u64,
    entities: u64,
    parcels: u64,
    /// Units and parcels that were so in the store already.
    pub damaged: u64,
}

impl Summary {
    /// Reads the whole file, and so proves that it is whole.
    pub fn check(file: &File) -> Result<Self, BackupError> {
        let mut backup = files::read(file, "checking")?;
        let (Summit { world, marks, .. }, bytes) = (backup.summit, file.metadata()?.len());
        let mut summary = Self { world: world.id, taken_at: marks.time, bytes, ..Self::default() };
        while let Some(items) = backup.next_page()? {
            items.iter().for_each(|item| summary.count(item));
        }
        Ok(summary)
    }

    fn count(&mut self, item: &Item) {
        match item {
            Item::Image(_, image) => {
                self.units += 1;
                self.damaged += u64::from(read_unit(Some(image)).is_err());
            }
            Item::Location(..) => self.entities += 1,
            Item::Parcel(ParcelNumber::PARDON, _) => {}
            Item::Parcel(_, envelope) | Item::Parked(_, envelope, _) => {
                self.parcels += 1;
                self.damaged += u64::from(envelope.open().is_err());
            }
            Item::Claimed(_) | Item::Wake(..) | Item::Faults(..) | Item::Blame(..) => {}
        }
    }

    pub fn print(self, output: Output, verb: &str) -> anyhow::Result<ExitCode> {
        let Self { world, taken_at, bytes, units, entities, parcels, damaged } = self;
        let damage = if damaged > 0 { format!(" ({damaged} damaged)") } else { String::new() };
        output.say(
            &json!({
                "world": world.to_string(), "taken_at_ms": Wide(taken_at.0), "bytes": Wide(bytes),
                "units": units, "entities": entities, "parcels": parcels, "damaged": damaged,
            }),
            &format!(
                "{verb} world {world} as of {}: {units} units{damage}, {entities} entities and {parcels} parcels, in {}",
                date(taken_at),
                HumanBytes(bytes)
            ),
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
