use std::{
    collections::BTreeMap,
    f64::consts::PI,
    fmt,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum, value_parser};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use leasehold_client::{ClusterStatus, Login, PlayError, Player, SceneEvent};
use serde::Serialize;
use tokio::{sync::watch, task::JoinSet, time::sleep};

const RADIUS: f64 = 100.0;
const VISIBLE: f64 = 50.0;
const CROWD_SIDE: u32 = 70;
const WARM_UP: Duration = Duration::from_secs(3);
const LOGINS_AT_ONCE: usize = 100;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Scenario {
    /// A square in which each client sees about 50 entities
    Spread,
    /// A 70 m square, in which each sees all
    Crowd,
}

#[derive(Debug, Args)]
pub struct Options {
    /// A gateway's player port on this machine
    #[arg(long, value_name = "URL", default_value = "ws://127.0.0.1:7700")]
    url: String,
    #[arg(long, value_enum, default_value_t = Scenario::Spread)]
    scenario: Scenario,
    /// Each has one entity, which moves on every tick
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = value_parser!(u32).range(1..=20_000))]
    clients: u32,
    /// How long to measure, after 3 s of warm-up
    #[arg(long, value_name = "S", default_value_t = 5, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
}

#[derive(Debug, Serialize)]
pub struct Figures {
    mean_visible: f64,
    updates_per_s: u64,
    bytes_per_update: f64,
    tick_hz: f64,
    server_cpu_ns_per_update: f64,
    /// Between workers, while measuring.
    handovers: u64,
    handover_p99_ms: Option<u32>,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            mean_visible,
            updates_per_s,
            bytes_per_update,
            tick_hz,
            server_cpu_ns_per_update,
            handovers,
            ..
        } = self;
        writeln!(
            f,
            "{updates_per_s} updates a second at {tick_hz} Hz, with {mean_visible} entities in view"
        )?;
        write!(
            f,
            "{server_cpu_ns_per_update} ns of server CPU and {bytes_per_update} bytes an update; {handovers} handovers"
        )?;
        self.handover_p99_ms.map_or(Ok(()), |p99| write!(f, ", p99 {p99} ms"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    WarmUp,
    Measure,
    Done,
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    frames: u64,
    /// Only of entities within the radius. All bytes count.
    updates: u64,
    bytes: u64,
}

/// The side at which a client sees `VISIBLE` entities on average, by the chance that two uniform points of
/// a square are within the radius of each other.
fn spread_side(clients: u32) -> u32 {
    let chance = |share: f64| PI * share.powi(2) - 8.0 / 3.0 * share.powi(3) + share.powi(4) / 2.0;
    let visible = |side: u32| 1.0 + f64::from(clients - 1) * chance(RADIUS / f64::from(side));
    (RADIUS as u32..).find(|side| visible(*side) <= VISIBLE).expect("a large enough square is empty enough")
}

async fn count(mut player: Player, phase: watch::Receiver<Phase>) -> anyhow::Result<(Player, Tally)> {
    let mut tally = Tally::default();
    loop {
        let bytes_before = player.bytes_received();
        let events = player.next().await?;
        ensure!(player.connections() == 1, "a client was disconnected");
        match *phase.borrow() {
            Phase::WarmUp => continue,
            Phase::Measure => {}
            Phase::Done => break,
        }
        let scene = player.scene();
        let centre = scene.avatar().context("a client does not see its own entity")?.pose.position();
        let is_update = |event: &&SceneEvent| {
            let (SceneEvent::Entered(id) | SceneEvent::Moved(id)) = event else { return false };
            let offset = scene.entities[id].pose.position() - centre;
            offset.x * offset.x + offset.z * offset.z <= RADIUS * RADIUS
        };
        tally.frames += 1;
        tally.updates += events.iter().filter(is_update).count() as u64;
        tally.bytes += player.bytes_received() - bytes_before;
    }
    Ok((player, tally))
}

pub async fn run(options: &Options) -> anyhow::Result<Figures> {
    let side = match options.scenario {
        Scenario::Spread => spread_side(options.clients),
        Scenario::Crowd => CROWD_SIDE,
    };
    // The server takes the square's side from the low bits.
    let space = rand::random::<u32>() << 16 | side;
    let join = |name: String, space: u32| {
        Player::join(&options.url, Login::guest(name).with_every_update().in_scratch_space(space))
    };
    let (phase, mut counters) = (watch::Sender::new(Phase::WarmUp), JoinSet::new());
    let mut logins = stream::iter(0..options.clients)
        .map(|number| join(number.to_string(), space))
        .buffer_unordered(LOGINS_AT_ONCE);
    while let Some(player) =
        logins.try_next().await.with_context(|| format!("cannot play at {}", options.url))?
    {
        let radius = player.scene().joined.as_ref().map(|joined| joined.view_radius);
        ensure!(radius == Some(RADIUS), "the benchmark needs a world whose view_radius is {RADIUS}");
        counters.spawn(count(player, phase.subscribe()));
    }
    // It stands alone in another space, and asks for the server's own figures.
    let mut meter = join("meter".into(), space ^ 1 << 16).await?;
    let mut after = async |wait: Duration, next: Phase| {
        let read = async {
            loop {
                meter.next().await?;
            }
        };
        tokio::select! {
            () = sleep(wait) => {}
            failed = read => return failed,
        }
        let status = meter.measure().await?;
        phase.send_replace(next);
        Ok::<_, PlayError>((status, Instant::now()))
    };
    let (first, start) = after(WARM_UP, Phase::Measure).await?;
    let (last, end) = after(Duration::from_secs(options.seconds), Phase::Done).await?;
    let (players, tallies): (Vec<_>, Vec<_>) =
        counters.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().unzip();
    try_join_all(players.into_iter().chain([meter]).map(Player::leave)).await?;
    figures(&tallies, &first, &last, (end - start).as_secs_f64())
}

fn figures(
    tallies: &[Tally],
    first: &ClusterStatus,
    last: &ClusterStatus,
    seconds: f64,
) -> anyhow::Result<Figures> {
    let total = |of: fn(&Tally) -> u64| tallies.iter().map(of).sum::<u64>() as f64;
    let (frames, updates, bytes) =
        (total(|tally| tally.frames), total(|tally| tally.updates), total(|tally| tally.bytes));
    let processes = |status: &ClusterStatus| {
        BTreeMap::from_iter(status.processes.iter().map(|process| (process.id, process.cpu_us)))
    };
    let (before, after) = (processes(first), processes(last));
    ensure!(
        updates > 0.0 && before.keys().eq(after.keys()),
        "the cluster did not stay whole while it was measured"
    );
    let cpu_us = after.values().sum::<u64>() - before.values().sum::<u64>();

    let mut by_ms = BTreeMap::<u32, i64>::new();
    for (status, sign) in [(last, 1), (first, -1)] {
        let counts = status.workers.iter().flat_map(|worker| &worker.handovers_by_ms);
        counts.for_each(|(ms, count)| *by_ms.entry(*ms).or_default() += sign * count.cast_signed());
    }
    let (handovers, mut counted) = (by_ms.values().sum::<i64>(), 0);
    let p99 = by_ms.into_iter().find(|(_, count)| {
        counted += count;
        counted > 0 && counted * 100 >= handovers * 99
    });
    let tenths = |value: f64| (value * 10.0).round() / 10.0;
    Ok(Figures {
        mean_visible: tenths(updates / frames),
        updates_per_s: (updates / seconds) as u64,
        bytes_per_update: tenths(bytes / updates),
        tick_hz: tenths(frames / seconds / tallies.len() as f64),
        server_cpu_ns_per_update: tenths(cpu_us as f64 * 1000.0 / updates),
        handovers: handovers.max(0).cast_unsigned(),
        handover_p99_ms: p99.map(|(ms, _)| ms),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn five_hundred_clients_get_the_square_that_the_peer_uses() {
        assert_eq!(super::spread_side(500), 520);
    }
}
