//! The bans in force, from one scan of the store.

use std::sync::Arc;

use futures::{Stream, StreamExt, TryFutureExt};
use leasehold_proto::v1;
use leasehold_store::{Scanned, Store, StoreError};
use leasehold_world::{UnitId, UtcMillis};

use crate::entities;

fn page(items: &[Scanned], now: UtcMillis) -> Result<v1::BanPage, StoreError> {
    let mut bans = Vec::new();
    for item in items {
        if let Scanned::Image(unit @ UnitId::Player(_), image) = item
            && let Some(ban) = entities::desk(*unit, image)?.ban.filter(|ban| ban.holds_at(now))
        {
            bans.push(v1::Ban {
                player: ban.player.to_string(),
                reason: ban.reason,
                until_ms: ban.until.map(|until| until.0),
            });
        }
    }
    Ok(v1::BanPage { bans })
}

pub fn list(store: Arc<dyn Store>) -> impl Stream<Item = Result<v1::BanPage, StoreError>> {
    let pages = async move {
        let now = store.roster().await?.time.utc;
        Ok(entities::scan(store).map(move |items| page(&items?, now)))
    };
    pages.try_flatten_stream()
}
