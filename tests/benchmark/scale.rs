//! What each role spends as workers are added, each with its own share of players.

use std::time::{Duration, Instant};

use anyhow::Context;
use leasehold_tests::{Cluster, Process, Shape, free_address, http, until};
use tokio::time::sleep;

use crate::{Options, fanout::Work, figures};

const PLAYERS_PER_WORKER: usize = 100;
/// For the first moves between workers to end.
const SETTLING: Duration = Duration::from_secs(4);
const WATCHED: Duration = Duration::from_secs(6);

/// Totals since the start.
struct Reading {
    at: Instant,
    /// Of the workers, the gateway, the coordinator, the store and etcd.
    cpu: [Duration; 5],
    commits: u64,
    etcd_writes: i64,
}

impl Reading {
    async fn take(world: &Cluster, metrics: &[String]) -> anyhow::Result<Self> {
        let mut etcd = etcd_client::Client::connect([world.etcd.urls()], None).await?;
        let etcd_writes = etcd.status().await?.header().context("etcd gives no revision")?.revision();
        let roles = [
            &world.workers,
            &world.gateways,
            &world.coordinators,
            world.store.as_slice(),
            &world.etcd.members,
        ];
        let cpu = roles.map(|processes| processes.iter().map(Process::cpu_time).sum());
        let mut commits = 0;
        for address in metrics {
            let text = http().get(format!("http://{address}/metrics")).send().await?.text().await?;
            let line = text.lines().find(|line| line.starts_with("leasehold_worker_commit_seconds_count"));
            commits += line
                .and_then(|line| line.rsplit(' ').next())
                .context("no commit is counted")?
                .parse::<u64>()?;
        }
        Ok(Self { at: Instant::now(), cpu, commits, etcd_writes })
    }
}

async fn row(options: &Options, workers: usize) -> anyhow::Result<()> {
    let mut world = Cluster::start(&options.binary, Shape { workers: 0, ..Shape::default() }).await;
    let metrics = Vec::from_iter((0..workers).map(|_| free_address()));
    for address in &metrics {
        world.environment = vec![("LEASEHOLD_METRICS_LISTEN", address.clone())];
        world.add_worker(&world.etcd.urls());
    }
    world.await_workers(workers).await;
    let clients = workers * PLAYERS_PER_WORKER;
    let mut load = Work { scenario: "spread", clients }.load(&world);
    load.arg(format!("--seconds={}", (SETTLING + WATCHED).as_secs()));
    let watch = async {
        let entities =
            async || Some(world.servers().status().await.ok()?.workers.iter().map(|of| of.entities).sum());
        until("all have logged in", async || entities().await >= Some(clients as u64)).await;
        sleep(SETTLING).await;
        let first = Reading::take(&world, &metrics).await?;
        sleep(WATCHED).await;
        anyhow::Ok((first, Reading::take(&world, &metrics).await?, world.leases().await.len()))
    };
    let (run, (first, last, leases)) = futures::try_join!(figures(&mut load), watch)?;
    let seconds = (last.at - first.at).as_secs_f64();
    let mut percents: [f64; 5] =
        std::array::from_fn(|role| (last.cpu[role] - first.cpu[role]).as_secs_f64() / seconds * 100.0);
    percents[0] /= workers as f64;
    println!(
        "| {workers} | {clients} | {leases} | {} | {:.0} | {:.1} | {} |",
        percents.map(|percent| format!("{percent:.1}%")).join(" | "),
        (last.commits - first.commits) as f64 / seconds,
        (last.etcd_writes - first.etcd_writes) as f64 / seconds,
        run["tick_hz"],
    );
    Ok(())
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    println!("\nReal workers. CPU is a share of one core, and counts are for a second\n");
    println!(
        "| Workers | Players | Leases | Each worker | Gateway | Coordinator | Store | etcd | Commits | etcd writes | Hz |"
    );
    println!("|{}", " --: |".repeat(11));
    for workers in [1, 2, 4, 8, 16] {
        row(options, workers).await?;
    }
    Ok(())
}
