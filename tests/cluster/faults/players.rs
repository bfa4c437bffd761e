//! Players log in twice, and stop reading.

use std::time::Duration;

use futures::{FutureExt, StreamExt, future::join_all, stream};
use leasehold_client::{DVec3, EntityId, Login, PlayError, Player};
use leasehold_proto::close_code;
use leasehold_tests::{
    Shape, eventually, free_address, until,
    yard::{Command, DROPPED, Diary, MINE},
};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::{at, audit_entities, in_time, join, short_or_full, teleport, yard};
use crate::{cluster, playing};

fn ore(player: &Player) -> u32 {
    serde_json::from_str::<Diary>(player.scene().private_json.as_deref().unwrap()).unwrap().ore
}

fn avatar(player: &Player) -> EntityId {
    EntityId(player.scene().joined.as_ref().unwrap().avatar)
}

async fn await_end(player: &mut Player) -> PlayError {
    loop {
        if let Err(end) = player.next().await {
            return end;
        }
    }
}

#[tokio::test]
async fn a_drop_that_races_a_second_login_leaves_one_avatar_and_one_item() {
    let cluster = cluster(Shape { gateways: 2, ..yard(2) }).await;
    let mut old = join(&cluster.player_urls[0], "twin").await;
    let (only_avatar, rounds, mut dropped) = (avatar(&old), short_or_full(24_u64, 500), 0);
    for round in 1..=rounds {
        if ore(&old) == 0 {
            old.ask(&Command::Ore(1)).await.unwrap();
        }
        assert_eq!(ore(&old), 1);
        let drop = async {
            // From before the login is sent until after it has reached the avatar.
            sleep(Duration::from_millis((round % 12).pow(2))).await;
            old.send(&Command::Drop).await.unwrap()
        };
        let (new, drop) =
            tokio::join!(Player::join(&cluster.player_urls[round as usize % 2], Login::guest("twin")), drop);
        let new = new.unwrap();
        old.send(&Command::Ore(100)).await.unwrap();
        let end = in_time("the old socket is closed", await_end(&mut old)).await;
        assert!(
            matches!(&end, PlayError::Closed { code: close_code::REPLACED, reason } if reason.contains("logged in elsewhere")),
            "{end:?}"
        );
        assert_eq!((old.connections(), avatar(&new)), (1, only_avatar));
        assert!(old.scene().committed <= drop && ore(&new) <= u32::from(old.scene().committed < drop));
        dropped += 1 - ore(&new);
        old = new;
    }
    let held = ore(&old);
    old.ask(&Command::note("last")).await.unwrap();
    cluster
        .await_status("no ore is on its way", |status| status.store.is_some_and(|store| store.parcels == 0))
        .await;
    let on_the_ground = cluster.client().get(MINE, DROPPED).await.entry().map_or(0, |entry| entry.value);
    assert_eq!((on_the_ground, ore(&old)), (dropped, held));
    audit_entities(&cluster, 1).await;
    println!("of {rounds} drops, {dropped} came before the new login");
}

/// Each has a lane to pace in. The first town is the crowded one.
async fn settle(url: &str, number: usize, crowd: usize) -> Player {
    let (town, place) = if number < crowd { (0, number) } else { (1 + (number - crowd) / 20, number % 20) };
    let spot = at((100 + town * 500 + place / 10 * 8) as f64, (place % 10 * 2) as f64);
    let mut player = join(url, &format!("player-{number}")).await;
    teleport(&mut player, spot).await;
    player.send(&Command::Pace { west: spot.x - 2.0, east: spot.x + 2.0, speed: 2.0 }).await.unwrap();
    player
}

/// Reads, and now and then sends an input. Gives when each was sent, and how long it took to be committed.
async fn play(mut player: Player, stop: CancellationToken) -> (Player, Vec<(Instant, Duration)>) {
    let mut latencies = Vec::new();
    loop {
        let sent_at = Instant::now();
        in_time("the input is committed", player.ask(&Command::Ore(1))).await.unwrap();
        latencies.push((sent_at, sent_at.elapsed()));
        if stop.is_cancelled() {
            assert_eq!(player.connections(), 1);
            return (player, latencies);
        }
        let pause = Duration::from_millis(rand::random_range(250..750));
        timeout(pause, await_end(&mut player)).await.unwrap_err();
    }
}

fn summary(mut latencies: Vec<Duration>) -> String {
    latencies.sort_unstable();
    let at = |percent| latencies.get(latencies.len() * percent / 100).copied().unwrap_or_default();
    format!("median {:.0?} and p99 {:.0?} of {} inputs", at(50), at(99), latencies.len())
}

async fn closed_as_too_slow(metrics: &str) -> usize {
    let text =
        crate::http().get(format!("http://{metrics}/metrics")).send().await.unwrap().text().await.unwrap();
    let line = text
        .lines()
        .find(|line| line.starts_with("leasehold_gateway_drops_total") && line.contains("too_slow"));
    line.map_or(0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn clients_that_stop_reading_harm_only_themselves() {
    let (clients, stalling, calm, stall) = short_or_full((20, 2, 1, 0), (200, 20, 30, 300));
    let (mut cluster, metrics) = (cluster(yard(2)).await, free_address());
    cluster.add_gateway(&["gateway", "--etcd", &cluster.etcd.urls(), "--metrics-listen", &metrics]);
    let (gateway, url, crowd) = (&cluster.gateways[1], &cluster.player_urls[1], (2 * stalling).max(10));
    let served = leasehold_client::Servers::new(&gateway.url()).unwrap();
    eventually("the gateway serves", async || served.status().await.ok()?.workers.pop()).await;

    let [stalls, jumps, ends] = [(); 3].map(|()| CancellationToken::new());
    let stop_of = |number| {
        if number < stalling {
            &stalls
        } else if number + 1 == clients {
            &jumps
        } else {
            &ends
        }
    };
    let starts = stream::iter(0..clients).map(|number| {
        settle(url, number, crowd).map(move |player| tokio::spawn(play(player, stop_of(number).clone())))
    });
    let mut tasks: Vec<_> = starts.buffered(4).collect().await;
    let calm_from = Instant::now();
    sleep(Duration::from_secs(calm)).await;

    // Every other one is also sent 400 kB of events a second, or its socket would take minutes to fill.
    let (before, stalled_from) = (gateway.memory(), Instant::now());
    stalls.cancel();
    let mut stalled = Vec::new();
    for (number, task) in tasks.drain(..stalling).enumerate() {
        let (mut player, _) = task.await.unwrap();
        player.send(&if number % 2 == 0 { Command::Flood } else { Command::Ore(1) }).await.unwrap();
        stalled.push(player);
    }
    jumps.cancel();
    let (mut newcomer, _) = tasks.pop().unwrap().await.unwrap();
    newcomer.ask(&Command::Halt).await.unwrap();
    teleport(&mut newcomer, DVec3::new(104.0, 0.0, 21.0)).await;
    playing::until(&mut newcomer, |scene| scene.entities.len() > crowd).await;
    let newcomers_avatar = avatar(&newcomer);
    tasks.push(tokio::spawn(play(newcomer, ends.clone())));

    let (mut peak, end) = (before, stalled_from + Duration::from_secs(stall));
    until("the flooded ones are closed", async || {
        sleep(Duration::from_millis(250)).await;
        peak = peak.max(gateway.memory());
        closed_as_too_slow(&metrics).await >= stalling / 2
    })
    .await;
    while Instant::now() < end {
        sleep_until(end.min(Instant::now() + Duration::from_secs(1))).await;
        peak = peak.max(gateway.memory());
    }
    let stalled_until = Instant::now();
    // Each may have 1 MiB of events waiting, and as much again in the frame that its socket did not take.
    assert!(peak < before + (16 << 20) + stalling as u64 * (2 << 20), "from {before} to {peak} bytes");

    let now = cluster.client().now().await.unwrap().0;
    let wake = async |mut player: Player| loop {
        match player.next().await {
            Ok(_)
                if player.scene().now_ms > now && player.scene().entities.contains_key(&newcomers_avatar) =>
            {
                return true;
            }
            Ok(_) => {}
            Err(PlayError::Closed { code: close_code::ENDED, .. }) => return false,
            Err(other) => panic!("{other:?}"),
        }
    };
    let caught_up =
        in_time("the stalled catch up or are closed", join_all(stalled.into_iter().map(wake))).await;
    ends.cancel();
    let mut latencies = Vec::new();
    for task in tasks {
        let (_, its_own) = task.await.unwrap();
        assert!(
            its_own.iter().any(|(sent_at, took)| *sent_at > stalled_from && *sent_at + *took < stalled_until)
        );
        latencies.extend(its_own);
    }
    let between = |from, to| {
        summary(latencies.iter().filter(|(at, _)| (from..to).contains(at)).map(|(_, took)| *took).collect())
    };
    println!(
        "before the stall: {}, and {} MiB in the gateway",
        between(calm_from, stalled_from),
        before >> 20
    );
    println!("during it: {}, and {} MiB at most", between(stalled_from, stalled_until), peak >> 20);
    println!(
        "{} of {stalling} caught up, and the others' sessions had ended",
        caught_up.iter().filter(|did| **did).count()
    );
}
