//! What operators are shown.

use leasehold_world::{
    ChunkId, Incarnation, Name, UnitId,
    demand::{Ask, Readiness},
    fidelity::{Phase, Progress, Role, Tier},
};

use super::{Planner, unit::Unit};
use crate::Profile;

/// Its tiers are those of its own machinery, which follows all its demands.
pub struct RegionView<'a> {
    pub name: Name,
    pub profile: &'a Profile,
    pub desired: Name,
    pub committed: Name,
    pub chunks: usize,
    pub in_transition: usize,
    pub is_degraded: bool,
    /// The most nodes that any of its units has had at once.
    pub peak: u32,
    /// Each owner, and whether its barrier is held yet.
    pub barriers: Vec<(&'a str, bool)>,
    /// The first of them.
    pub blockers: Vec<String>,
}

pub struct UnitView<'a> {
    pub unit: UnitId,
    pub desired: Name,
    pub committed: Name,
    pub holder: Option<Incarnation>,
    pub nodes: Vec<(Name, Phase, Role)>,
    pub progress: Option<&'a Progress>,
}

pub struct ChunkView {
    pub chunk: ChunkId,
    pub holder: Incarnation,
    pub region: Name,
    /// The one that it is granted.
    pub tier: Name,
}

pub struct DemandView<'a> {
    pub ask: &'a Ask,
    pub tier: Name,
    pub chunks: usize,
    pub readiness: Readiness,
}

const LISTED_BLOCKERS: usize = 100;

impl Planner {
    pub fn region_views(&self) -> impl Iterator<Item = RegionView<'_>> {
        self.regions.iter().enumerate().map(|(index, state)| {
            let own = self.units.get(&self.region_unit(index));
            let (desired, committed) = self.tier_names(Some(index), own);
            let barriers = self.barriers.values().filter(|barrier| barrier.region == Some(index));
            let waits = state.rules.iter().filter_map(|rule| {
                let key = super::AskKey::Rule(*rule);
                let readiness = self.demands.contains_key(&key).then(|| self.readiness(key))?;
                (readiness != Readiness::Ready).then(|| {
                    format!("it needs \"{}\", which is {readiness}", self.plan.rules[*rule].need.region)
                })
            });
            let troubles = self.troubles(index).map(|(id, trouble)| format!("in {id}, {trouble}"));
            let mut reports = state.troubled.iter().flat_map(|id| &self.units[id].reports);
            RegionView {
                name: self.plan.regions[index].name,
                profile: self.plan.profile_in(Some(index)),
                desired,
                committed,
                chunks: state.units.len() - usize::from(own.is_some()),
                in_transition: state.unsettled,
                is_degraded: reports.any(|(_, progress)| !progress.absent.is_empty()),
                peak: state.peak,
                barriers: barriers
                    .map(|barrier| (&*barrier.owner, barrier.answer.readiness == Readiness::Ready))
                    .collect(),
                blockers: waits.chain(troubles).take(LISTED_BLOCKERS).collect(),
            }
        })
    }

    /// The region's own unit and its chunks, as far as any is wanted or loaded.
    pub fn unit_views(&self, region: Name) -> impl Iterator<Item = UnitView<'_>> {
        let ids = self.plan.find_region(region).into_iter().flat_map(|region| &self.regions[region].units);
        ids.map(|id| {
            let unit = &self.units[id];
            let (desired, committed) = self.tier_names(unit.home, Some(unit));
            let progress = unit.holders_report().or(unit.reports.first().map(|(_, progress)| progress));
            let nodes = match progress {
                Some(Progress { nodes, committed: Some((tier, _)), .. }) if nodes.is_empty() => self
                    .plan
                    .nodes_of(*id, *tier)
                    .2
                    .iter()
                    .map(|node| (node.slot, node.phase, Role::Committed))
                    .collect(),
                _ => progress.map(|progress| progress.nodes.clone()).unwrap_or_default(),
            };
            UnitView { unit: *id, desired, committed, holder: unit.holder, nodes, progress }
        })
    }

    /// Of all that are leased.
    pub fn chunk_views(&self) -> impl Iterator<Item = ChunkView> {
        self.units.iter().filter_map(|(id, unit)| {
            Some(ChunkView {
                chunk: id.chunk()?,
                holder: unit.holder?,
                region: self.plan.regions[unit.home?].name,
                tier: self.plan.profile_in(unit.home).rung(unit.granted()).name,
            })
        })
    }

    pub fn demand_views(&self, region: Name) -> impl Iterator<Item = DemandView<'_>> {
        self.demands.iter().filter_map(move |(key, demand)| {
            let resolved = demand
                .resolved
                .as_ref()
                .ok()
                .filter(|resolved| self.plan.regions[resolved.region].name == region)?;
            let tier = self.plan.profile_in(Some(resolved.region)).rung(resolved.tier).name;
            Some(DemandView {
                ask: &demand.ask,
                tier,
                chunks: resolved.chunks.len(),
                readiness: self.readiness(*key),
            })
        })
    }

    /// Desired and committed.
    fn tier_names(&self, home: Option<usize>, unit: Option<&Unit>) -> (Name, Name) {
        let is_heard = |holder| self.reporters.get(&holder).is_some_and(|reporter| reporter.is_heard);
        let committed = unit
            .filter(|unit| unit.holder.is_some_and(is_heard))
            .and_then(|unit| unit.holders_report()?.committed);
        let name = |tier: Option<Tier>| self.plan.profile_in(home).rung(tier.unwrap_or_default()).name;
        (name(unit.map(|unit| unit.wanted.highest())), name(committed.map(|(tier, _)| tier)))
    }
}
