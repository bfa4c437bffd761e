//! One load for each row, and how they ask the world what it holds.

mod bans;
mod calls;
mod chat;
mod field;
mod jobs;
mod records;
mod replies;
mod trades;

use anyhow::anyhow;
pub use bans::Bans;
pub use calls::Calls;
pub use chat::Chat;
pub use field::{Bodies, Border, Field, Projectiles, time_steps};
use futures::TryStreamExt;
pub use jobs::Jobs;
use leasehold_client::{Servers, StoredEntity};
use leasehold_tests::Cluster;
pub use records::Records;
pub use replies::Replies;
use serde::de::DeserializeOwned;
pub use trades::Trades;

use super::game::{Call, Private};

async fn call<T: DeserializeOwned>(
    servers: &Servers,
    address: &str,
    request: &Call,
    key: Option<&str>,
) -> anyhow::Result<T> {
    let reply = servers.send(address, &serde_json::to_string(request)?, key).await?;
    Ok(serde_json::from_str(&reply.map_err(|refusal| anyhow!("{address} refuses: {refusal}"))?)?)
}

async fn stored_entities(world: &Cluster) -> anyhow::Result<Vec<(StoredEntity, Private)>> {
    let entities: Vec<_> = world.servers().entities().await?.try_collect().await?;
    let read =
        |entity: StoredEntity| Ok(serde_json::from_str(&entity.private_json).map(|own| (entity, own))?);
    entities.into_iter().map(read).collect()
}

/// Over all stored entities.
async fn total(world: &Cluster, of: fn(&Private) -> u64) -> anyhow::Result<u64> {
    Ok(stored_entities(world).await?.iter().map(|(_, own)| of(own)).sum())
}
