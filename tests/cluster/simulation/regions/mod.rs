mod demand;
mod failures;
mod meddling;
mod rollout;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::TryStreamExt;
use leasehold::{
    Capabilities, ChunkId, DVec3, EntityId, Failure, Game, Name, Need, Node, Participant, Readiness,
    Registry, RngExt, Site,
};
use leasehold_proto::{
    scope::{Demand, Scope, ScopeError},
    v1,
};
use leasehold_testkit::simulate;
use leasehold_tests::{
    eventually,
    gear::Gearbox,
    until,
    yard::{Command, Yard},
};
use tokio::time::{sleep, timeout};

use super::{LONGEST_TEST, World, at, in_yard, pass, position, seeds, spawn};

const HOME: ChunkId = ChunkId::overworld(0, 0);
const KEEP: ChunkId = ChunkId::overworld(50, 0);
pub const QUARRY: ChunkId = ChunkId::overworld(80, 0);

pub fn need(region: &str, capabilities: Capabilities) -> Need {
    Need::new(Name::new(region), capabilities)
}

pub fn with_gears(test: impl AsyncFn(&mut World<'_>, &Gearbox)) {
    with_edited_gears(|world_file| world_file, test);
}

fn with_edited_gears(edit: impl Fn(String) -> String, test: impl AsyncFn(&mut World<'_>, &Gearbox)) {
    for seed in seeds() {
        simulate(Yard, seed, async |cluster| {
            let gears = Gearbox::default();
            let coordinators = [(); 2].map(|()| cluster.start_coordinator_with(&edit(gears.world_file())));
            let mut world = World::start_under(cluster, coordinators.into(), 3).await;
            timeout(LONGEST_TEST, test(&mut world, &gears)).await.expect("the test ends");
        });
    }
}

impl World<'_> {
    pub fn scope(&self) -> Scope {
        self.cluster.scope(&self.gateway, "a test")
    }

    async fn region(&self, name: &str) -> (v1::RegionState, Vec<v1::UnitState>, Vec<v1::DemandState>) {
        let request = v1::ListRegionsRequest { region: Some(name.into()), details: true };
        let list =
            async || self.gateway.leader().ok()?.regions(request.clone()).try_collect::<Vec<_>>().await.ok();
        let pages = eventually("the regions are listed", list).await;
        let (units, demands) = (
            pages.iter().flat_map(|page| page.units.clone()),
            pages.iter().flat_map(|page| page.demands.clone()),
        );
        (pages[0].regions[0].clone(), units.collect(), demands.collect())
    }

    /// The committed tiers of the region and then of its chunks.
    async fn tiers(&self, name: &str) -> String {
        Vec::from_iter(self.region(name).await.1.into_iter().map(|unit| unit.committed)).join(" ")
    }

    async fn await_tiers(&self, name: &str, expected: &str) {
        until(&format!("{name} is at {expected:?}"), async || self.tiers(name).await == expected).await;
    }

    async fn replace_leader(&mut self, world_file: &str) {
        let leader = eventually("one leads", async || self.gateway.status().await.leader).await;
        let index = self.coordinators.iter().position(|node| node.name() == leader).unwrap();
        self.coordinators.remove(index).crash();
        self.coordinators.push(self.cluster.start_coordinator_with(world_file));
    }

    async fn retry(&self, region: &str) -> Result<u64, String> {
        let reply = self.gateway.leader().unwrap().retry(region.into()).await;
        reply.map(|reply| reply.retried).map_err(|error| error.to_string())
    }
}

pub async fn ready(scope: &Scope, need: Need) -> Demand {
    let demand = scope.demand(need).await.unwrap();
    await_ready(&demand).await;
    demand
}

async fn await_ready(demand: &Demand) {
    until("it is ready", async || demand.revision().readiness() == Readiness::Ready).await;
}
