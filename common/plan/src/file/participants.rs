//! One participant of a profile: its type, and its setting in each tier.

use std::ops::Range;

use leasehold_world::{Capabilities, Name, fidelity::Phase};
use serde::{Deserialize, de::DeserializeOwned};
use toml::{Spanned, Table};

use super::{Faults, ladder::Ladder};
use crate::{
    BUILT_IN_TYPES, Catalog, Kind, Plan, TERRAIN,
    catalog::{check_mode, unregistered},
};

const BACKGROUND_TICK_MS: u32 = 1000;
const LONGEST_TICK_MS: u32 = 60_000;
const POOL_OBJECTS: u32 = 65_536;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Chunk,
    Region,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParticipantTable {
    slot: Spanned<Name>,
    #[serde(rename = "type")]
    kind: Spanned<Name>,
    #[serde(default)]
    scope: Scope,
    required: Option<bool>,
    phase: Option<Phase>,
    order: Option<i32>,
    #[serde(default)]
    depends_on: Vec<Spanned<String>>,
    settings: Vec<SettingTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingTable {
    tiers: Spanned<Vec<Spanned<Name>>>,
    enabled: Option<bool>,
    mode: Option<String>,
    #[serde(default)]
    config: Table,
}

pub struct Participant {
    pub slot: Name,
    pub span: Range<usize>,
    pub scope: Scope,
    pub is_required: bool,
    pub phase: Phase,
    pub order: i32,
    pub depends_on: Vec<Spanned<String>>,
    pub follows_capabilities: bool,
    /// By tier. `None` is disabled.
    pub kinds: Vec<Option<Kind>>,
    /// All its settings could be read.
    pub is_sound: bool,
}

impl Participant {
    fn new(slot: Name, kind: &str, span: Range<usize>, kinds: Vec<Option<Kind>>) -> Self {
        // Ours come before the game's in each phase, so that those can depend on them.
        let (phase, order) = match kind {
            "content" => (Phase::Residency, -200),
            "collision" => (Phase::Residency, -100),
            "pool" => (Phase::Services, -100),
            "simulation" => (Phase::Simulation, -100),
            "replication" => (Phase::Presentation, -100),
            _ => (Phase::Services, 0),
        };
        Self {
            slot,
            span,
            scope: Scope::Chunk,
            is_required: true,
            phase,
            order,
            depends_on: Vec::new(),
            follows_capabilities: false,
            kinds,
            is_sound: true,
        }
    }
}

/// What every profile has, unless it gives the slot to another.
pub fn built_in(plan: &Plan, ladder: &Ladder, span: &Range<usize>) -> [Participant; 5] {
    let make = |slot, kind, choose: &dyn Fn(&Capabilities) -> Option<Kind>| {
        let kinds = ladder.iter().enumerate().map(|(tier, (_, has))| choose(has).filter(|_| tier > 0));
        Participant::new(Name::new(slot), kind, span.clone(), kinds.collect())
    };
    let simulation = |has: &Capabilities| {
        let every = if has.contains(&Capabilities::FULL) { 1 } else { ticks_in(plan, BACKGROUND_TICK_MS) };
        has.contains(&Capabilities::BACKGROUND).then_some(Kind::Simulation { every })
    };
    [
        make("content", "content", &|_| Some(Kind::Content { has_terrain: true, pieces: Vec::new() })),
        make("collision", "collision", &|has| {
            has.contains(&Capabilities::ENTERABLE).then_some(Kind::Collision)
        }),
        make("simulation", "simulation", &simulation),
        Participant { scope: Scope::Region, ..make("region-simulation", "simulation", &simulation) },
        make("replication", "replication", &|has| {
            has.contains(&Capabilities::REPRESENTED).then_some(Kind::Replication)
        }),
    ]
}

pub fn compile(
    plan: &Plan,
    table: ParticipantTable,
    ladder: &Ladder,
    catalog: &Catalog,
    faults: &mut Faults,
) -> Participant {
    let (before, slot, kind) = (faults.count(), &table.slot, *table.kind.get_ref());
    let is_known = BUILT_IN_TYPES.contains(&kind.as_str()) || catalog.types.contains_key(&kind);
    if !is_known {
        faults.add(table.kind.span(), unregistered(kind));
    }
    let mut settings: Vec<Option<Option<Kind>>> = vec![None; ladder.len()];
    for setting in &table.settings {
        let is_enabled = setting.enabled.unwrap_or(true);
        let read = (is_enabled && is_known).then(|| read_kind(plan, kind, table.scope, setting, catalog));
        let read = read.and_then(|read| faults.take(setting.tiers.span(), read));
        for tier in setting.tiers.get_ref() {
            let cause = match ladder.iter().position(|(name, _)| name == tier.get_ref()) {
                None => format!("this profile has no tier named \"{tier}\""),
                Some(0) if is_enabled => {
                    format!("\"{slot}\" cannot be enabled in \"{tier}\", which has nothing")
                }
                Some(index) if settings[index].replace(read.clone()).is_some() => {
                    format!("\"{slot}\" has two settings for \"{tier}\"")
                }
                Some(_) => continue,
            };
            faults.add(tier.span(), cause);
        }
    }
    for ((tier, _), _) in ladder.iter().zip(&settings).skip(1).filter(|(_, setting)| setting.is_none()) {
        faults.add(slot.span(), format!("\"{slot}\" has no setting for \"{tier}\""));
    }
    let usual = Participant::new(
        *slot.get_ref(),
        kind.as_str(),
        slot.span(),
        settings.into_iter().map(Option::flatten).collect(),
    );
    Participant {
        scope: table.scope,
        is_required: table.required.unwrap_or(true),
        phase: table.phase.unwrap_or(usual.phase),
        order: table.order.unwrap_or(usual.order),
        depends_on: table.depends_on,
        follows_capabilities: catalog
            .types
            .get(&kind)
            .is_some_and(|registered| registered.follows_capabilities),
        is_sound: faults.count() == before,
        ..usual
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ContentConfig {
    pieces: Option<Vec<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BackgroundConfig {
    tick_ms: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PoolConfig {
    piece: Name,
    size: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoConfig {}

fn read_config<T: DeserializeOwned>(kind: Name, config: &Table) -> Result<T, String> {
    config
        .clone()
        .try_into()
        .map_err(|error: toml::de::Error| format!("the config does not fit \"{kind}\": {}", error.message()))
}

fn ticks_in(plan: &Plan, milliseconds: u32) -> u32 {
    (milliseconds * plan.tick_hz).div_ceil(1000)
}

fn read_kind(
    plan: &Plan,
    name: Name,
    scope: Scope,
    setting: &SettingTable,
    catalog: &Catalog,
) -> Result<Kind, String> {
    let (mode, config) = (setting.mode.as_deref(), &setting.config);
    if BUILT_IN_TYPES.contains(&name.as_str()) {
        check_mode(name, if name.as_str() == "simulation" { &["background", "full"] } else { &[] }, mode)?;
    }
    let kind = match name.as_str() {
        "content" => {
            let mut pieces = read_config::<ContentConfig>(name, config)?.pieces.unwrap_or(vec![TERRAIN]);
            pieces.sort_unstable();
            pieces.dedup();
            Kind::Content {
                has_terrain: pieces.extract_if(.., |piece| *piece == TERRAIN).count() > 0,
                pieces,
            }
        }
        "collision" => read_config(name, config).map(|NoConfig {}| Kind::Collision)?,
        "replication" => read_config(name, config).map(|NoConfig {}| Kind::Replication)?,
        "simulation" if mode == Some("full") => {
            read_config(name, config).map(|NoConfig {}| Kind::Simulation { every: 1 })?
        }
        "simulation" => match read_config::<BackgroundConfig>(name, config)?
            .tick_ms
            .unwrap_or(BACKGROUND_TICK_MS)
        {
            tick_ms @ 1..=LONGEST_TICK_MS => Kind::Simulation { every: ticks_in(plan, tick_ms) },
            tick_ms => return Err(format!("tick_ms is {tick_ms}, and must be from 1 to {LONGEST_TICK_MS}")),
        },
        "pool" => match read_config(name, config)? {
            PoolConfig { piece: TERRAIN, .. } => {
                return Err("a pool holds copies of authored content, not of terrain".into());
            }
            PoolConfig { piece, size: size @ 1..=POOL_OBJECTS } => Kind::Pool { piece, size },
            PoolConfig { size, .. } => {
                return Err(format!("size is {size}, and must be from 1 to {POOL_OBJECTS}"));
            }
        },
        _ => Kind::Game {
            name,
            mode: mode.map(Into::into),
            config: serde_json::to_string(config).map_err(|error| error.to_string())?,
        },
    };
    match kind {
        Kind::Content { has_terrain: true, .. } if scope == Scope::Region => {
            Err("only a chunk has terrain".into())
        }
        Kind::Collision | Kind::Replication if scope == Scope::Region => {
            Err(format!("\"{name}\" cannot be region-wide"))
        }
        kind => catalog.objection(&kind).map_or(Ok(kind), Err),
    }
}
