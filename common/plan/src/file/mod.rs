//! Reads a world file, and finds all its faults.

mod dependencies;
mod faults;
mod geometry;
mod ladder;
mod participants;
mod profiles;
mod regions;
mod rules;
mod templates;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use faults::Faults;
pub use faults::WorldFileError;
use leasehold_world::{
    EntryRule, Grid, Name, Set, Space, Zone,
    fidelity::Edition,
    limits::{CLOCK_SPEED, RECORD_KIND_BYTES},
};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use toml::Spanned;

use crate::{Catalog, Plan};

/// The plan is published as one etcd value, and etcd takes 1.5 MiB.
const PLAN_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WorldFile {
    #[serde(default)]
    seed: u64,
    chunk_size: Option<Spanned<f64>>,
    tick_hz: Option<Spanned<u32>>,
    ghost_range: Option<Spanned<f64>>,
    view_radius: Option<Spanned<f64>>,
    player_bytes_per_second: Option<Spanned<u32>>,
    start_hour: Option<Spanned<u32>>,
    start_speed: Option<Spanned<f64>>,
    call_key_days: Option<Spanned<u32>>,
    #[serde(default)]
    records: Vec<Spanned<Name>>,
    #[serde(default)]
    spaces: Vec<Spanned<String>>,
    default_region: Option<Name>,
    default_profile: Option<Spanned<Name>>,
    #[serde(default)]
    profile: Vec<profiles::ProfileTable>,
    #[serde(default)]
    region: Vec<regions::RegionTable>,
    #[serde(default)]
    rule: Vec<rules::RuleTable>,
    #[serde(default)]
    template: Vec<templates::TemplateTable>,
    #[serde(default)]
    zone: Vec<ZoneTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ZoneTable {
    name: Spanned<Name>,
    space: Option<Spanned<String>>,
    shape: geometry::ShapeTable,
    admit: Option<EntryRule>,
}

impl Plan {
    /// As [`compile`](Self::compile), for what should be UTF-8.
    pub fn compile_bytes(file: &str, bytes: &[u8], catalog: &Catalog) -> Result<Self, WorldFileError> {
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        // UTF-16 that has no byte order mark is mostly valid UTF-8, with a zero in every other byte.
        let Some(at) = text.find('\0').or((text.len() < bytes.len()).then_some(text.len())) else {
            return Self::compile(file, text, catalog);
        };
        let mut faults = Faults::default();
        faults.add(at..at, "this is not UTF-8 text; save the file as UTF-8");
        Err(faults.into_error(file, text))
    }

    /// `file` is only for messages.
    pub fn compile(file: &str, text: &str, catalog: &Catalog) -> Result<Self, WorldFileError> {
        let mut faults = Faults::default();
        let read = toml::from_str(text)
            .map_err(|error| faults.add(error.span().unwrap_or_default(), error.message()));
        let plan = read.ok().map(|read| compile(read, catalog, &mut faults));
        plan.filter(|_| faults.count() == 0).ok_or_else(|| faults.into_error(file, text))
    }
}

/// For a game that registers nothing.
impl FromStr for Plan {
    type Err = WorldFileError;

    fn from_str(text: &str) -> Result<Self, WorldFileError> {
        Self::compile("world", text, &Catalog::default())
    }
}

fn compile(file: WorldFile, catalog: &Catalog, faults: &mut Faults) -> Plan {
    let size = bounded(faults, "chunk_size", file.chunk_size, 64.0, [1.0, 4096.0]);
    let bytes = file.player_bytes_per_second;
    let spaces = file.spaces.iter().filter_map(|space| match faults.parse(space)? {
        Space::Named(name) => Some(name),
        Space::Instance(_) => {
            faults.take(space.span(), Err("a name with a dot is an instance's; declare a [[template]]"))
        }
        _ => None,
    });
    let mut plan = Plan {
        spaces: spaces.collect(),
        seed: file.seed,
        grid: Grid { chunk_size: size },
        tick_hz: bounded(faults, "tick_hz", file.tick_hz, 20, [1, 120]),
        ghost_range: bounded(
            faults,
            "ghost_range",
            file.ghost_range,
            f64::min(16.0, size / 2.0),
            [size / 256.0, size / 2.0],
        ),
        view_radius: bounded(
            faults,
            "view_radius",
            file.view_radius,
            f64::min(100.0, 16.0 * size),
            [0.0, 16.0 * size],
        ),
        player_bytes_per_second: bounded(
            faults,
            "player_bytes_per_second",
            bytes,
            256 << 10,
            [4 << 10, 16 << 20],
        ),
        start_hour: bounded(faults, "start_hour", file.start_hour, 0, [0, 23]),
        start_speed: bounded(faults, "start_speed", file.start_speed, 60.0, [0.0, CLOCK_SPEED]),
        call_key_days: bounded(faults, "call_key_days", file.call_key_days, 7, [1, 3650]),
        records: file.records.iter().map(|kind| *kind.get_ref()).collect(),
        templates: Vec::new(),
        zones: Vec::new(),
        profiles: Vec::new(),
        regions: Vec::new(),
        rules: Vec::new(),
        edition: Edition::default(),
    };
    for kind in file.records.iter().filter(|kind| kind.get_ref().as_str().len() > RECORD_KIND_BYTES) {
        faults.add(kind.span(), format!("a kind of record has {RECORD_KIND_BYTES} bytes at most"));
    }
    profiles::compile(&mut plan, file.profile, catalog, faults);
    let default_region = file.default_region.unwrap_or(Name::new("wilderness"));
    regions::compile(&mut plan, (default_region, file.default_profile), file.region, faults);
    templates::compile(&mut plan, file.template, faults);
    rules::compile(&mut plan, file.rule, faults);
    compile_zones(&mut plan, file.zone, faults);
    let json = serde_json::to_vec(&plan).expect("a plan always serializes");
    if json.len() > PLAN_BYTES {
        faults
            .add(0..0, format!("the compiled plan has {} bytes, and the limit is {PLAN_BYTES}", json.len()));
    }
    plan.edition =
        Edition(u32::from_be_bytes(*Sha256::digest(json).first_chunk().expect("a digest has 32 bytes")));
    plan
}

fn compile_zones(plan: &mut Plan, tables: Vec<ZoneTable>, faults: &mut Faults) {
    let mut names = Set::default();
    for ZoneTable { name, space, shape, admit } in tables {
        let zone =
            Zone { space: known_space(plan, space.as_ref(), faults), shape: shape.into(), admit, map: None };
        faults.take(name.span(), zone.check().map_err(|error| format!("zone \"{name}\": {error}")));
        if !names.insert(*name.get_ref()) {
            faults.add(name.span(), format!("there is already a zone named \"{name}\""));
        }
        plan.zones.push((name.into_inner(), zone.into()));
    }
}

fn known_space(plan: &Plan, text: Option<&Spanned<String>>, faults: &mut Faults) -> Space {
    let Some((text, space)) = text.and_then(|text| Some((text, faults.parse::<Space>(text)?))) else {
        return Space::Overworld;
    };
    if space.is_scratch() {
        faults.add(text.span(), "scratch spaces belong to the benchmarks");
    }
    faults.take(text.span(), plan.require_space(space));
    space
}

fn bounded<T: Copy + PartialOrd + std::fmt::Display + std::fmt::Debug>(
    faults: &mut Faults,
    key: &str,
    written: Option<Spanned<T>>,
    default: T,
    [least, most]: [T; 2],
) -> T {
    let Some(written) = written else { return default };
    let value = *written.get_ref();
    if (least..=most).contains(&value) {
        return value;
    }
    faults.add(written.span(), format!("{key} is {value:?}, and must be from {least} to {most}"));
    default
}
