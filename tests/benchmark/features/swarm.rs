//! What a tick costs one worker that has many moving entities, all of which a gateway is sent.

use std::time::Duration;

use leasehold_tests::{Cluster, Process, Shape};
use tokio::time::{Instant, sleep};

use super::{
    crowd::Crowd,
    game::VARIABLE,
    loads::{Field, time_steps},
    motion::Population,
};
use crate::goals::Goal;

const TICK_HZ: f64 = 20.0;
/// Players stand 150 apart and see 100 far, so between them they watch every chunk.
const PLAYER_STRIDE: usize = 6;
const CHUNKS_PER_PLAYER_SIDE: f64 = 150.0 / 64.0;
const WATCHED: Duration = Duration::from_secs(4);

/// Gives the worker's CPU for each tick that it ran, in milliseconds.
async fn row(kind: &str, population: Population, count: usize) -> anyhow::Result<f64> {
    let shape = Shape { workers: 1, environment: vec![(VARIABLE, "plain".into())], ..Shape::default() };
    let world = Cluster::start(std::env::current_exe()?, shape).await;
    let chunks = count / population.per_chunk();
    let field = Field::hold(&world, chunks).await?;
    field.populate(&world, population).await?;
    let side = ((chunks.isqrt() + 1) as f64 / CHUNKS_PER_PLAYER_SIDE).ceil() as usize + 1;
    let mut players = Crowd::join_apart(&world, side * side, PLAYER_STRIDE).await?;
    sleep(WATCHED).await;

    let roles = [&world.workers[0], &world.gateways[0], world.store.as_ref().expect("it is on redb")];
    let (before, start) = (roles.map(Process::cpu_time), Instant::now());
    let (work, ()) = tokio::join!(time_steps(&world), sleep(WATCHED));
    let (after, seconds, work) = (roles.map(Process::cpu_time), start.elapsed().as_secs_f64(), work?);
    players.require_silence()?;
    let hz = (work.operations / work.seconds() / count as f64).min(TICK_HZ);
    let [worker, gateway, store] =
        std::array::from_fn(|role| (after[role] - before[role]).as_secs_f64() * 1e3 / (hz * seconds));
    let megabytes = roles[0].memory() / 1_000_000;
    println!(
        "| {count} {kind} | {hz:.1} | {worker:.1} ms | {gateway:.1} ms | {store:.1} ms | {megabytes} MB |"
    );
    Ok(worker)
}

pub async fn run() -> anyhow::Result<Vec<Goal>> {
    println!("\nMoving entities on one worker. CPU is for each tick\n");
    println!("| Entities | Ticks a second | Worker | Gateway | Store | Worker's memory |");
    println!("| --- | --: | --: | --: | --: | --: |");
    row("walkers", Population::Walkers, 10_000).await?;
    let worker = row("walkers", Population::Walkers, 100_000).await?;
    row("solid walkers", Population::SolidWalkers, 10_000).await?;
    row("solid walkers", Population::SolidWalkers, 100_000).await?;
    Ok(vec![Goal::under("100,000 moving entities: a worker's CPU for a tick", worker, 25.0, "ms")])
}
