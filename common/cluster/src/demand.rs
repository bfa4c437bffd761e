//! An owner's side of demand, which is the only reason for a lease.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use leasehold_world::UnitId;
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    SharedSet,
    links::{Links, Owner, Report},
};

const RECONNECT_DELAY: Duration = Duration::from_millis(50);

/// Keeps whichever coordinator leads told of `demand`. It never ends.
pub async fn attend(
    links: &dyn Links,
    mut leader: watch::Receiver<Option<String>>,
    owner: Owner,
    demand: &SharedSet<UnitId>,
    draining: &CancellationToken,
) {
    loop {
        let link = leader.borrow_and_update().as_deref().map(|address| links.coordinator(address));
        let report = async {
            let Some(link) = link else { return std::future::pending().await };
            loop {
                let drain = draining.clone().cancelled_owned().map(|()| Report::Draining).into_stream();
                let news = stream::select(drain, demand.follow().map(Report::Demand));
                let ended = link.attend(stream::iter([Report::Hello(owner)]).chain(news).boxed()).await;
                tracing::debug!(?ended, "the stream to the leader ended");
                sleep(RECONNECT_DELAY).await;
            }
        };
        tokio::select! {
            biased;
            Ok(()) = leader.changed() => {}
            () = report => {}
        }
    }
}
