//! Opening and reaching a store.

use std::{path::Path, sync::Arc};

use anyhow::{Context, bail};
use leasehold_proto::grpc::Dialer;
use leasehold_store::{DiskStore, PostgresStore, RemoteStore, Store, WallClock};

/// What `--store` names.
pub fn connect(url: &str, dialer: &Dialer) -> anyhow::Result<Arc<dyn Store>> {
    Ok(match url.split_once("://") {
        Some(("postgres" | "postgresql", _)) => Arc::new(PostgresStore::new(url)?),
        Some(("http" | "https", _)) => Arc::new(RemoteStore::new(url, dialer)?),
        // It is not repeated, because it may hold a password.
        _ => bail!("--store must start with http://, https:// or postgres://"),
    })
}

pub fn open(folder: &Path) -> anyhow::Result<Arc<DiskStore>> {
    let store = DiskStore::open(folder, WallClock::system());
    Ok(Arc::new(store.with_context(|| format!("cannot open the world in {}", folder.display()))?))
}

/// Runs `work`, unless the store fails first.
pub async fn while_writable(
    store: &DiskStore,
    work: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    tokio::select! {
        ended = work => ended,
        cause = store.failure() => bail!("the store can write no more, and has lost nothing that it acknowledged: {cause}"),
    }
}
