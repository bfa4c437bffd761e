//! Puts a profile together from its ladder and its participants.

use std::{ops::Range, sync::Arc};

use leasehold_world::{Capabilities, Map, Name, limits::PARTICIPANTS};
use serde::Deserialize;
use toml::Spanned;

use super::{
    Faults, dependencies,
    ladder::{self, Ladder, TierTable},
    participants::{self, Participant, ParticipantTable, Scope},
};
use crate::{Catalog, Kind, NodeSpec, Plan, Profile, Rung, TERRAIN};

/// More than fit in a plan. A line of the file makes kilobytes of a profile, so those past this are not made.
const PROFILES: usize = 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileTable {
    id: Spanned<Name>,
    tiers: Option<Spanned<Vec<TierTable>>>,
    #[serde(default)]
    participant: Vec<ParticipantTable>,
}

pub fn compile(plan: &mut Plan, tables: Vec<ProfileTable>, catalog: &Catalog, faults: &mut Faults) {
    let standard =
        ProfileTable { id: Spanned::new(0..0, Name::new("standard")), tiers: None, participant: Vec::new() };
    if let Some(surplus) = tables.get(PROFILES) {
        faults.add(surplus.id.span(), format!("a world may have {PROFILES} profiles at most"));
    }
    for table in std::iter::once(standard).chain(tables.into_iter().take(PROFILES)) {
        if plan.profiles.iter().any(|profile| profile.id == *table.id.get_ref()) {
            faults.add(table.id.span(), format!("there is already a profile with the id \"{}\"", table.id));
        }
        plan.profiles.push(compile_one(plan, table, catalog, faults));
    }
}

fn compile_one(plan: &Plan, table: ProfileTable, catalog: &Catalog, faults: &mut Faults) -> Profile {
    let span = table.id.span();
    let ladder = table.tiers.map_or_else(ladder::standard, |tiers| ladder::compile(tiers, faults));
    let mut declared: Vec<Participant> = Vec::new();
    for written in table.participant.into_iter().take(PARTICIPANTS + 1) {
        let participant = participants::compile(plan, written, &ladder, catalog, faults);
        if declared.iter().any(|other| other.slot == participant.slot) {
            faults.add(
                participant.span.clone(),
                format!("there is already a participant in the slot \"{}\"", participant.slot),
            );
        }
        declared.push(participant);
    }
    let mut all = Vec::from(participants::built_in(plan, &ladder, &span));
    all.retain(|built_in| declared.iter().all(|participant| participant.slot != built_in.slot));
    all.extend(declared);
    if all.len() > PARTICIPANTS {
        faults.add(
            span.clone(),
            format!("a profile may have {PARTICIPANTS} participants, with the built-in ones"),
        );
    }
    check_owners(&all, faults);
    if all.iter().all(|participant| participant.is_sound) {
        check_promises(&all, &ladder, &span, faults);
    }
    let edges = dependencies::compile(&all, &ladder, faults);
    let rungs = ladder.into_iter().enumerate().map(|(index, tier)| rung(index, tier, &all, &edges));
    Profile { id: table.id.into_inner(), ladder: rungs.collect() }
}

fn check_owners(all: &[Participant], faults: &mut Faults) {
    let mut owners = Map::default();
    for participant in all {
        for kind in participant.kinds.iter().flatten() {
            let Kind::Content { has_terrain, pieces } = kind else { continue };
            for piece in pieces.iter().copied().chain(has_terrain.then_some(TERRAIN)) {
                let (first, slot) = (*owners.entry(piece).or_insert(participant.slot), participant.slot);
                if first != slot {
                    faults.add(
                        participant.span.clone(),
                        format!("the content \"{piece}\" has two owners, \"{first}\" and \"{slot}\""),
                    );
                }
            }
        }
    }
}

/// A tier that says it has a standard capability must run what gives it.
fn check_promises(all: &[Participant], ladder: &Ladder, span: &Range<usize>, faults: &mut Faults) {
    for (index, (tier, has)) in ladder.iter().enumerate().skip(1) {
        let enabled = |scope| {
            all.iter()
                .filter(move |each| each.scope == scope)
                .filter_map(|each| Some((each, each.kinds[index].as_ref()?)))
        };
        let mut require = |capability: Capabilities, what: &str, gives: fn(&Kind) -> bool| {
            if has.contains(&capability)
                && !enabled(Scope::Chunk).any(|(each, kind)| each.is_required && gives(kind))
            {
                faults.add(
                    span.clone(),
                    format!("the tier \"{tier}\" needs {what} in each chunk, as a required participant"),
                );
            }
        };
        let is_simulation = |kind: &Kind| matches!(kind, Kind::Simulation { .. });
        require(Capabilities::NONE, "content with terrain", |kind| {
            matches!(kind, Kind::Content { has_terrain: true, .. })
        });
        require(Capabilities::REPRESENTED, "replication", |kind| *kind == Kind::Replication);
        require(Capabilities::BACKGROUND, "simulation", is_simulation);
        require(Capabilities::ENTERABLE, "collision", |kind| *kind == Kind::Collision);
        require(Capabilities::FULL, "simulation in the mode full", |kind| {
            *kind == Kind::Simulation { every: 1 }
        });
        for scope in [Scope::Chunk, Scope::Region] {
            if let Some((second, _)) = enabled(scope).filter(|(_, kind)| is_simulation(kind)).nth(1) {
                faults.add(
                    second.span.clone(),
                    format!("\"{}\" is a second simulation in \"{tier}\"", second.slot),
                );
            }
        }
    }
}

fn rung(
    index: usize,
    (name, capabilities): (Name, Capabilities),
    all: &[Participant],
    edges: &[Vec<usize>],
) -> Rung {
    let mut leans_on_region = false;
    let [chunk_nodes, region_nodes] = [Scope::Chunk, Scope::Region].map(|scope| {
        let mut nodes = Vec::new();
        for (participant, edges) in
            all.iter().zip(edges).filter(|(participant, _)| participant.scope == scope)
        {
            let Some(kind) = participant.kinds[index].clone() else { continue };
            let near: Vec<_> =
                edges.iter().map(|other| &all[*other]).filter(|other| other.scope == scope).collect();
            leans_on_region |= near.len() < edges.len();
            nodes.push(Arc::new(NodeSpec {
                slot: participant.slot,
                phase: participant.phase,
                order: participant.order,
                is_required: participant.is_required,
                depends_on: near.iter().map(|other| other.slot).collect(),
                kind,
                capabilities: participant.follows_capabilities.then(|| capabilities.clone()),
            }));
        }
        nodes.sort_by_key(|node| node.commit_rank());
        nodes.into()
    });
    Rung { name, capabilities, chunk_nodes, region_nodes, leans_on_region }
}
