//! Work that brings many chunks or players to life at once.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::future::try_join_all;
use leasehold::Game;
use leasehold_client::{Capabilities, Demand, Login, PlayError, Player, Scope};
use leasehold_demo::Demo;
use leasehold_tests::Cluster;

use crate::{
    demand::{need, ready},
    median,
    writing::far_chunk,
};

/// Each player sees about 50 others.
const PLAYER_SPACING: usize = 25;
const CHUNK_SIZE: i32 = 64;

pub async fn logins(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    // The low bits of a scratch space's number are the side of its square.
    let (space, start) = ((count.isqrt() * PLAYER_SPACING) as u32, Instant::now());
    let log_in = async |number: usize| {
        let login = Login::guest(number.to_string()).in_scratch_space(space);
        let mut player = Player::join(&world.player_urls[0], login).await?;
        while player.scene().avatar().is_none() {
            player.next().await?;
        }
        Ok::<_, PlayError>(player)
    };
    let _players = try_join_all((0..count).map(log_in)).await?;
    Ok(start.elapsed())
}

pub fn world_with_zones(count: usize) -> String {
    let zone = |index| {
        let chunk = far_chunk(index);
        let [x, z] = [chunk.x, chunk.z].map(|cell| cell * CHUNK_SIZE + CHUNK_SIZE / 2);
        format!(
            "\n[[zone]]\nname = \"plot-{index}\"\nshape.sphere = {{ centre = [{x}, 0, {z}], radius = 9 }}\n"
        )
    };
    Demo::WORLD.to_owned() + &(0..count).map(zone).collect::<String>()
}

async fn hold(world: &Cluster, count: usize) -> anyhow::Result<(Demand, Scope)> {
    let scope = world.servers().scope("the benchmark").await?;
    Ok((ready(&scope, need(Capabilities::REPRESENTED, (0..count).map(far_chunk))).await?, scope))
}

pub async fn zones(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    let start = Instant::now();
    let _held = hold(world, count).await?;
    Ok(start.elapsed())
}

pub async fn overview(world: &Cluster, count: usize) -> anyhow::Result<Duration> {
    let (_held, servers, mut times) = (hold(world, count).await?, world.servers(), Vec::new());
    for _ in 0..5 {
        let start = Instant::now();
        let shown = servers.overview("overworld").await?.chunks.len();
        ensure!(shown == count, "the overview has {shown} of {count} chunks");
        times.push(start.elapsed());
    }
    Ok(median(times))
}
