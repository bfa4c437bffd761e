//! Bytes and files that are damaged, hostile or untidy.

mod damage;
mod decoders;
mod files;
mod fixtures;
mod numbers;
mod samples;
mod targets;

use std::process::Output;

use leasehold_tests::{Cluster, Shape, eventually};

use crate::BINARY;

/// The game in `tests/fixtures`.
fn keepsake() -> Shape {
    Shape { workers: 1, environment: vec![("LEASEHOLD_TEST_KEEPSAKE", "1".into())], ..Shape::default() }
}

/// Of an entity, a chunk or a record of that game.
async fn coins(world: &Cluster, address: &str) -> u32 {
    let ask = async || world.servers().send(address, "null", None).await.ok()?.ok()?.parse().ok();
    eventually("the game answers", ask).await
}

async fn skip(world: &Cluster, hours: u32) {
    let skip = eventually("a skip starts", async || world.servers().start_skip(hours, true).await.ok()).await;
    let clock = world.servers().follow_skip(skip, drop).await.unwrap();
    assert_eq!(clock.skip.unwrap().reached_hour, skip.to_hour, "the skip has stalled");
}

/// Whether it succeeded, and all that it printed.
fn said(output: std::io::Result<Output>) -> (bool, String) {
    let Output { status, stdout, stderr } = output.unwrap();
    (status.success(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

/// A command that needs no server.
fn run(arguments: &[&str]) -> (bool, String) {
    said(std::process::Command::new(BINARY).args(arguments).output())
}

#[track_caller]
fn assert_refused((succeeded, message): (bool, String), cause: &str) {
    assert!(!succeeded && message.contains(cause), "{cause:?} is not the complaint in: {message}");
}
