//! Calls to the store, with their deadlines and retries.

use std::{sync::Arc, time::Duration};

use futures::{Stream, StreamExt, stream};
use leasehold_cluster::{Waiting, metrics};
use leasehold_store::{Commit, Receipt, Store, StoreError};
use leasehold_world::Address;
use tokio::time::{Instant, sleep, timeout};
use tracing::{Instrument, Span};

pub const STORE_TIMEOUT: Duration = Duration::from_secs(5);
pub const STORE_RETRY_DELAY: Duration = Duration::from_millis(20);
const BACKLOG_INTERVAL: Duration = Duration::from_secs(1);

pub async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    timeout(limit, call).await.map_err(|_| StoreError::Unavailable("it did not answer".into()))?
}

/// The inboxes that are full, from time to time.
pub fn backlogs<'a>(store: &'a (dyn Store + 'static)) -> impl Stream<Item = Vec<(Address, usize)>> + 'a {
    stream::repeat(()).filter_map(move |()| async move {
        sleep(BACKLOG_INTERVAL).await;
        within(STORE_TIMEOUT, store.backlogs()).await.ok()
    })
}

/// Each sampled request gets a span for the commit. The store's own span joins the first of them.
pub async fn commit_until_answered(
    store: &(dyn Store + 'static),
    commit: Arc<Commit>,
    requests: Vec<Span>,
) -> Result<Receipt, StoreError> {
    let spans: Vec<_> =
        requests.iter().map(|request| tracing::info_span!(parent: request, "commit")).collect();
    let mut waiting = Waiting::default();
    let resend = async {
        loop {
            match within(STORE_TIMEOUT, store.commit(commit.clone())).await {
                Err(StoreError::Unavailable(cause)) => waiting.say("the store", cause),
                answer => return answer,
            }
            sleep(STORE_RETRY_DELAY).await;
        }
    };
    let sent_at = Instant::now();
    let receipt = resend.instrument(spans.first().cloned().unwrap_or_else(Span::none)).await?;
    metrics::COMMIT_TIME.record(sent_at.elapsed().as_secs_f64(), &[]);
    Ok(receipt)
}
