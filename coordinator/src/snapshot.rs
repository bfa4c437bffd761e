//! The planner's state as operators get it.

use leasehold_plan::planner::{DemandView, Planner, RegionView, UnitView};
use leasehold_proto::v1;
use leasehold_world::{
    Name,
    demand::{BadNeed, Wish},
    fidelity::{Phase, Role},
};

use crate::watchdog::Watchdog;

const PAGE_ITEMS: usize = 1000;

pub fn take(
    planner: &Planner,
    watchdog: &Watchdog,
    request: &v1::ListRegionsRequest,
) -> Result<Vec<v1::RegionPage>, String> {
    let only =
        request.region.as_deref().map(str::parse::<Name>).transpose().map_err(|error| error.to_string())?;
    let views =
        Vec::from_iter(planner.region_views().filter(|view| only.is_none_or(|only| view.name == only)));
    if let Some(unknown) = only.filter(|_| views.is_empty()) {
        return Err(BadNeed::UnknownRegion(unknown).to_string());
    }
    let names = Vec::from_iter(views.iter().map(|view| view.name).filter(|_| request.details));
    let mut pages =
        vec![v1::RegionPage { regions: views.into_iter().map(region).collect(), ..Default::default() }];
    for name in names {
        let mut units = Vec::from_iter(planner.unit_views(name));
        units.sort_unstable_by_key(|view| view.unit.chunk());
        let unit_page = |views: &[UnitView<'_>]| v1::RegionPage {
            units: views.iter().map(|view| unit(name, view, watchdog)).collect(),
            ..Default::default()
        };
        let demand_page = |views: &[DemandView<'_>]| v1::RegionPage {
            demands: views.iter().map(|view| demand(name, view)).collect(),
            ..Default::default()
        };
        pages.extend(units.chunks(PAGE_ITEMS).map(unit_page));
        pages.extend(Vec::from_iter(planner.demand_views(name)).chunks(PAGE_ITEMS).map(demand_page));
    }
    Ok(pages)
}

fn region(view: RegionView<'_>) -> v1::RegionState {
    v1::RegionState {
        region: view.name.to_string(),
        profile: view.profile.id.to_string(),
        tiers: view.profile.ladder.iter().map(|rung| rung.name.to_string()).collect(),
        desired: view.desired.to_string(),
        committed: view.committed.to_string(),
        chunks: view.chunks as u64,
        in_transition: view.in_transition as u64,
        degraded: view.is_degraded,
        blockers: view.blockers,
        barriers: view
            .barriers
            .into_iter()
            .map(|(owner, held)| v1::BarrierState { owner: owner.into(), held })
            .collect(),
        peak_nodes: view.peak,
    }
}

fn unit(region: Name, view: &UnitView<'_>, watchdog: &Watchdog) -> v1::UnitState {
    let absent = view.progress.iter().flat_map(|progress| &progress.absent);
    v1::UnitState {
        region: region.to_string(),
        unit: view.unit.to_string(),
        desired: view.desired.to_string(),
        committed: view.committed.to_string(),
        worker: view.holder.and_then(|holder| Some(watchdog.contact(holder)?.name.clone())),
        nodes: view.nodes.iter().map(node).collect(),
        blocker: view.progress.and_then(|progress| Some(progress.trouble.as_ref()?.to_string())),
        absent: absent.map(|(slot, reason)| (slot.to_string(), reason.clone())).collect(),
        peak_nodes: view.progress.map_or(0, |progress| progress.peak),
    }
}

fn node((slot, phase, role): &(Name, Phase, Role)) -> v1::NodeState {
    let phase = match phase {
        Phase::Residency => "residency",
        Phase::Services => "services",
        Phase::Simulation => "simulation",
        Phase::Presentation => "presentation",
    };
    let role = match role {
        Role::Committed => "committed",
        Role::Reused => "reused",
        Role::Candidate => "candidate",
        Role::Retiring => "retiring",
        Role::Blocked => "blocked",
        Role::RetainedByFault => "retained_by_fault",
    };
    v1::NodeState { slot: slot.to_string(), phase: phase.into(), role: role.into() }
}

fn demand(region: Name, view: &DemandView<'_>) -> v1::DemandState {
    let (readiness, reason) = v1::Readiness::of(view.readiness.clone());
    v1::DemandState {
        region: region.to_string(),
        owner: view.ask.owner.to_string(),
        revision: view.ask.label,
        capabilities: match &view.ask.wish {
            Wish::Need(need) => need.capabilities.names().map(Into::into).collect(),
            Wish::Barrier(_) => Vec::new(),
        },
        tier: view.tier.to_string(),
        chunks: view.chunks as u64,
        readiness: readiness.into(),
        reason,
    }
}
