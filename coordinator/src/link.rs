//! The way into a running coordinator.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use leasehold_cluster::{demand::Report, links::CoordinatorLink};
use leasehold_proto::{
    LinkError, Replies,
    v1::{Lease, LeasePage, StoreStatus},
};
use leasehold_store::{Claim, Store, StoreError};
use leasehold_world::Map;
use tokio::sync::{mpsc, oneshot};

const QUEUED_OWNERS: usize = 1024;

/// An owner's stream. Dropping `open` ends its call.
pub(crate) struct Attendee {
    pub reports: BoxStream<'static, Report>,
    pub open: oneshot::Sender<()>,
}

pub struct Inbox(pub(crate) mpsc::Receiver<Attendee>);

/// A link, and the inbox at its other end for [`crate::run`].
pub fn link(store: Arc<dyn Store>) -> (Arc<dyn CoordinatorLink>, Inbox) {
    let (attendees, inbox) = mpsc::channel(QUEUED_OWNERS);
    (Arc::new(Handle { attendees, store }), Inbox(inbox))
}

struct Handle {
    attendees: mpsc::Sender<Attendee>,
    store: Arc<dyn Store>,
}

pub(crate) fn claim_pages(store: Arc<dyn Store>) -> impl Stream<Item = Result<Vec<Claim>, StoreError>> {
    stream::try_unfold(None, move |after| {
        let page = store.claims(after);
        async move {
            let page = page.await?;
            Ok(page.last().map(|last| Some(last.unit)).map(|after| (page, after)))
        }
    })
}

fn unanswered(error: StoreError) -> LinkError {
    LinkError::Broken(error.to_string())
}

#[async_trait]
impl CoordinatorLink for Handle {
    async fn attend(&self, reports: BoxStream<'static, Report>) -> Result<(), LinkError> {
        let (open, closed) = oneshot::channel();
        self.attendees.try_send(Attendee { reports, open }).ok();
        closed.await.map_err(|_| LinkError::Broken("this coordinator does not lead".into()))
    }

    async fn describe_store(&self) -> Result<StoreStatus, LinkError> {
        let leasehold_store::Counts { records, claims, parcels, journal_records } =
            self.store.counts().await.map_err(unanswered)?;
        Ok(StoreStatus { records, claims, parcels, journal_records })
    }

    fn leases(&self) -> Replies<LeasePage> {
        let store = self.store.clone();
        let with_names = claim_pages(store.clone()).and_then(move |claims| {
            let roster = store.roster();
            async move {
                let names: Map<_, _> = roster
                    .await?
                    .members
                    .into_iter()
                    .map(|(member, _)| (member.incarnation, member.name))
                    .collect();
                let leases = claims.into_iter().filter_map(|Claim { unit, holder, epoch }| {
                    Some(Lease {
                        unit: unit.to_string(),
                        worker: names.get(&holder)?.clone(),
                        epoch: epoch.0,
                    })
                });
                Ok(LeasePage { leases: leases.collect() })
            }
        });
        with_names.map_err(unanswered).boxed()
    }
}
