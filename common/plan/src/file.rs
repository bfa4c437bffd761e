use std::{ops::Range, str::FromStr};

use leasehold_world::{ChunkId, EntryRule, Grid, Name, Shape, Space, Zone};
use serde::Deserialize;
use toml::Spanned;

use crate::{Area, Plan, Region};

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct WorldFileError {
    line: usize,
    cause: String,
}

/// A fault, and the bytes of the file that have it.
struct Fault(Range<usize>, String);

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
    #[serde(default)]
    spaces: Vec<Spanned<String>>,
    default_region: Option<Name>,
    #[serde(default)]
    region: Vec<RegionTable>,
    #[serde(default)]
    zone: Vec<ZoneTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ZoneTable {
    name: Spanned<Name>,
    space: Option<Spanned<String>>,
    shape: Shape,
    admit: Option<EntryRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RegionTable {
    name: Spanned<Name>,
    space: Option<Spanned<String>>,
    areas: Vec<Spanned<AreaTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AreaTable {
    from: [i32; 2],
    to: [i32; 2],
}

impl FromStr for Plan {
    type Err = WorldFileError;

    fn from_str(text: &str) -> Result<Self, WorldFileError> {
        toml::from_str::<WorldFile>(text)
            .map_err(|error| Fault(error.span().unwrap_or_default(), error.message().to_owned()))
            .and_then(compile)
            .map_err(|Fault(span, cause)| {
                let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
                WorldFileError { line, cause }
            })
    }
}

fn compile(file: WorldFile) -> Result<Plan, Fault> {
    let size = bounded("chunk_size", file.chunk_size, 64.0, [1.0, 4096.0])?;
    let mut plan = Plan {
        seed: file.seed,
        grid: Grid { chunk_size: size },
        tick_hz: bounded("tick_hz", file.tick_hz, 20, [1, 120])?,
        ghost_range: bounded(
            "ghost_range",
            file.ghost_range,
            f64::min(16.0, size / 2.0),
            [size / 256.0, size / 2.0],
        )?,
        view_radius: bounded(
            "view_radius",
            file.view_radius,
            f64::min(100.0, 16.0 * size),
            [0.0, 16.0 * size],
        )?,
        player_bytes_per_second: bounded(
            "player_bytes_per_second",
            file.player_bytes_per_second,
            256 << 10,
            [4 << 10, 16 << 20],
        )?,
        zones: Vec::new(),
        spaces: Vec::new(),
        default_region: file.default_region.unwrap_or_else(|| "wilderness".parse().expect("a valid name")),
        regions: Vec::new(),
    };
    for space in &file.spaces {
        if let Space::Named(name) = parse_space(space)? {
            plan.spaces.push(name);
        }
    }
    for table in file.region {
        let region = compile_region(&plan, table)?;
        plan.regions.push(region);
    }
    let mut zone_names = leasehold_world::Set::default();
    for ZoneTable { name, space, shape, admit } in file.zone {
        let zone = Zone { space: known_space(&plan, space.as_ref())?, shape, admit };
        zone.check().map_err(|error| Fault(name.span(), format!("zone \"{name}\": {error}")))?;
        if !zone_names.insert(*name.get_ref()) {
            return Err(Fault(name.span(), format!("there is already a zone named \"{name}\"")));
        }
        plan.zones.push((name.into_inner(), zone.into()));
    }
    Ok(plan)
}

fn known_space(plan: &Plan, text: Option<&Spanned<String>>) -> Result<Space, Fault> {
    let Some(text) = text else { return Ok(Space::Overworld) };
    let space = parse_space(text)?;
    plan.require_space(space).map_err(|unknown| Fault(text.span(), unknown.to_string()))?;
    Ok(space)
}

fn compile_region(plan: &Plan, table: RegionTable) -> Result<Region, Fault> {
    let name = *table.name.get_ref();
    if name == plan.default_region || plan.regions.iter().any(|region| region.name == name) {
        return Err(Fault(table.name.span(), format!("there is already a region named \"{name}\"")));
    }
    let space = known_space(plan, table.space.as_ref())?;
    let areas = table.areas.iter().map(|written| {
        let AreaTable { from, to } = written.get_ref();
        let area = Area {
            low: ChunkId { space, x: from[0].min(to[0]), z: from[1].min(to[1]) },
            high: ChunkId { space, x: from[0].max(to[0]), z: from[1].max(to[1]) },
        };
        match plan.regions.iter().find(|other| other.areas.iter().any(|taken| taken.overlaps(&area))) {
            Some(other) => Err(Fault(written.span(), format!("\"{name}\" overlaps \"{}\"", other.name))),
            None => Ok(area),
        }
    });
    Ok(Region { name, areas: areas.collect::<Result<_, _>>()? })
}

fn parse_space(text: &Spanned<String>) -> Result<Space, Fault> {
    text.get_ref().parse::<Space>().map_err(|error| Fault(text.span(), error.to_string()))
}

fn bounded<T: Copy + PartialOrd + std::fmt::Display>(
    key: &str,
    written: Option<Spanned<T>>,
    default: T,
    [least, most]: [T; 2],
) -> Result<T, Fault> {
    let Some(written) = written else { return Ok(default) };
    let value = *written.get_ref();
    if (least..=most).contains(&value) {
        Ok(value)
    } else {
        Err(Fault(written.span(), format!("{key} is {value}, and must be from {least} to {most}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CASTLE: &str = "seed = 7\nchunk_size = 32.0\n\n[[region]]\nname = \"castle\"\n\
                          areas = [{ from = [2, 2], to = [-1, 0] }]\n";

    #[test]
    fn each_chunk_is_in_one_region() {
        let plan: Plan = CASTLE.parse().unwrap();
        assert_eq!(plan.region_of(ChunkId::overworld(-1, 2)).as_str(), "castle");
        assert_eq!(plan.region_of(ChunkId::overworld(3, 2)).as_str(), "wilderness");
    }

    #[test]
    fn a_file_as_people_save_it_gives_the_same_plan() {
        let saved = format!("\u{feff}{}", CASTLE.replace('\n', "\r\n").replace("32.0", "32"));
        assert_eq!(saved.parse::<Plan>().unwrap(), CASTLE.parse().unwrap());
    }

    #[test]
    fn faults_name_their_line_and_cause() {
        let overlapping =
            format!("{CASTLE}[[region]]\nname = \"mine\"\nareas = [{{ from = [2, 0], to = [9, 9] }}]");
        for (text, expected) in [
            ("seed = 1\nchunksize = 3", "line 2: unknown field `chunksize`"),
            ("chunk_size = nan", "line 1: chunk_size is NaN, and must be from 1 to 4096"),
            ("\ntick_hz = 0", "line 2: tick_hz is 0"),
            (
                "[[region]]\nname = \"a\"\nspace = \"cave\"\nareas = []",
                "line 3: this world has no space named",
            ),
            (
                "[[zone]]\nname = \"a\"\nshape.sphere = { centre = [0, 0, 0], radius = -1 }",
                "line 2: zone \"a\": its size",
            ),
            (&overlapping, "line 9: \"mine\" overlaps \"castle\""),
        ] {
            let message = text.parse::<Plan>().unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
