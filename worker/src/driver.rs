//! Joins the world, and joins it again after each seal.

use std::{sync::Arc, time::Duration};

use futures::StreamExt;
use leasehold_cluster::{Waiting, table::Table};
use leasehold_engine::{Engine, Loader};
use leasehold_game::{Random, Registry};
use leasehold_store::{Admission, Member, StoreError};
use leasehold_world::{EntityId, Incarnation};
use rand::{Rng, SeedableRng};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    Inbox, Meter, Worker, WorkerError,
    life::{Joined, live, plan_for},
    machine::Machine,
    meter::Stopwatch,
    store_calls::{STORE_RETRY_DELAY, STORE_TIMEOUT, within},
};

/// Each incarnation numbers its entities in a range of its own, of this many bits.
const ENTITY_ID_BITS: u32 = 40;

/// Runs until `stop` has drained it. Each time it finds itself sealed, it starts over as a new incarnation.
pub async fn run(worker: Worker, inbox: Inbox, stop: CancellationToken) -> Result<(), WorkerError> {
    run_with(Meter::Cpu, worker, inbox, stop).await
}

pub async fn run_with(
    meter: Meter,
    mut worker: Worker,
    mut inbox: Inbox,
    stop: CancellationToken,
) -> Result<(), WorkerError> {
    let registry = Arc::new(worker.rules.registry());
    loop {
        let joined = tokio::select! {
            biased;
            () = stop.cancelled() => return Ok(()),
            joined = join(&mut worker, &registry, meter) => joined?,
            () = inbox.refuse_all("the worker is waiting for a coordinator and the store") => return Ok(()),
        };
        match live(&worker, &registry, joined, &mut inbox, &stop).await {
            Err(WorkerError::Store(StoreError::Sealed)) => {
                tracing::warn!("this worker was sealed; it drops what it held and joins again");
            }
            ended => return ended,
        }
    }
}

async fn join(worker: &mut Worker, registry: &Arc<Registry>, meter: Meter) -> Result<Joined, WorkerError> {
    let mut updates = worker.directory.watch();
    let mut table = Table::default();
    let mut waiting = Waiting::default();
    let world = loop {
        match timeout(Duration::from_secs(1), updates.next()).await {
            Ok(Some(update)) => drop(table.apply(update)),
            _ => waiting.say("a coordinator", "none has published the world"),
        }
        if let Some(world) = &table.world {
            break world.clone();
        }
    };
    let plan = plan_for(worker, registry, &world)?;
    let mut waiting = Waiting::default();
    loop {
        let incarnation = Incarnation(worker.random.next_u64());
        let member = Member {
            incarnation,
            name: worker.contact.name.clone(),
            address: worker.contact.address.clone(),
        };
        match within(STORE_TIMEOUT, worker.store.join(world.id, member)).await {
            Ok(Admission { time, serial }) => {
                tracing::info!(name = worker.contact.name, %incarnation, "the worker has joined");
                let (random, first_id) =
                    (Random::from_rng(&mut worker.random), EntityId(serial << ENTITY_ID_BITS));
                let running = [worker.running.clone(), worker.errands.running.clone()];
                let loader = Loader::new(worker.rules.clone(), registry.clone(), plan.clone(), running);
                let engine =
                    Engine::new(worker.rules.clone(), plan, random, first_id, worker.running.clone());
                let stopwatch = Stopwatch::new(meter, worker.running.clone());
                let machine =
                    Machine::new(incarnation, (engine, loader, stopwatch), table, time, Instant::now());
                return Ok(Joined { world: world.id, incarnation, machine, updates });
            }
            Err(StoreError::Unavailable(cause)) => waiting.say("the store", cause),
            Err(error) => return Err(error.into()),
        }
        sleep(5 * STORE_RETRY_DELAY).await;
    }
}
