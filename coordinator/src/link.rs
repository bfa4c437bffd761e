//! The way into a running coordinator.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{
    Stream, StreamExt, TryFutureExt, TryStreamExt,
    stream::{self, BoxStream},
};
use leasehold_cluster::{
    Delta, SharedMap,
    links::{CoordinatorLink, Links, Report},
};
use leasehold_plan::Plan;
use leasehold_proto::{
    LinkError, Replies,
    v1::{self, Lease, LeasePage, ProcessUsage, StoreStatus},
};
use leasehold_store::{Claim, Store, StoreError};
use leasehold_world::{
    Map, Space,
    demand::{Answer, AskId},
    player::Vote,
};
use tokio::sync::{mpsc, oneshot};

use crate::{audit, backup, bans, entities, maps, overview::Outline, timekeeper, worker_links::WorkerLinks};

const QUEUED_VISITS: usize = 1024;

/// An owner's stream. Dropping `open` ends its call.
pub(crate) struct Attendee {
    pub reports: BoxStream<'static, Report>,
    pub answers: SharedMap<AskId, Answer>,
    pub open: oneshot::Sender<()>,
}

pub(crate) type Asker<T> = oneshot::Sender<Result<T, String>>;

/// What only the leader can serve.
pub(crate) enum Visit {
    Attend(Attendee),
    Regions(v1::ListRegionsRequest, Asker<Vec<v1::RegionPage>>),
    Retry(String, Asker<v1::RetryRegionReply>),
    Outline(Space, Asker<Outline>),
    Drain(v1::DrainWorkerRequest, Asker<()>),
    Vote(Asker<Option<Vote>>),
    Plan(Asker<Arc<Plan>>),
    /// For the plan's edition, and what holds up another.
    Rollout(Asker<(String, Option<String>)>),
}

pub struct Inbox(pub(crate) mpsc::Receiver<Visit>);

/// A link, and the inbox at its other end for [`crate::run`].
pub fn link(store: Arc<dyn Store>, links: Arc<dyn Links>) -> (Arc<dyn CoordinatorLink>, Inbox) {
    let (visits, inbox) = mpsc::channel(QUEUED_VISITS);
    (Arc::new(Handle { visits, store, workers: WorkerLinks::new(links) }), Inbox(inbox))
}

struct Handle {
    visits: mpsc::Sender<Visit>,
    store: Arc<dyn Store>,
    workers: WorkerLinks,
}

fn does_not_lead() -> LinkError {
    LinkError::Broken("this coordinator does not lead".into())
}

impl Handle {
    fn ask<T, F: FnOnce(Asker<T>) -> Visit>(
        &self,
        visit: F,
    ) -> impl Future<Output = Result<T, LinkError>> + use<T, F> {
        let (asker, answer) = oneshot::channel();
        self.visits.try_send(visit(asker)).ok();
        async { answer.await.map_err(|_| does_not_lead())?.map_err(LinkError::Unsent) }
    }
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
    fn attend(&self, reports: BoxStream<'static, Report>) -> Replies<Delta<AskId, Answer>> {
        let ((open, closed), answers) = (oneshot::channel(), SharedMap::default());
        let heard = answers.follow().map(Ok).take_until(closed).chain(stream::iter([Err(does_not_lead())]));
        self.visits.try_send(Visit::Attend(Attendee { reports, answers, open })).ok();
        heard.boxed()
    }

    fn regions(&self, request: v1::ListRegionsRequest) -> Replies<v1::RegionPage> {
        let pages = self.ask(|asker| Visit::Regions(request, asker));
        pages.map_ok(|pages| stream::iter(pages).map(Ok)).try_flatten_stream().boxed()
    }

    async fn retry(&self, region: String) -> Result<v1::RetryRegionReply, LinkError> {
        self.ask(|asker| Visit::Retry(region, asker)).await
    }

    async fn describe_store(&self) -> Result<v1::ClusterStatus, LinkError> {
        let asked = futures::try_join!(self.store.counts(), self.store.faults(), self.store.usage());
        let (
            leasehold_store::Counts { records, claims, parcels, journal_records },
            (faults, _),
            (id, cpu_us),
        ) = asked.map_err(unanswered)?;
        let (edition, rollout) = self.ask(Visit::Rollout).await?;
        Ok(v1::ClusterStatus {
            edition,
            rollout,
            store: Some(StoreStatus { records, claims, parcels, journal_records }),
            parked: faults
                .into_iter()
                .map(|(address, reason)| v1::Parked { address: address.to_string(), reason })
                .collect(),
            processes: vec![ProcessUsage::of_this_process(), ProcessUsage { id, cpu_us }],
            ..Default::default()
        })
    }

    fn entities(&self, request: v1::ListEntitiesRequest) -> Replies<v1::EntityPage> {
        let mut listing = entities::Listing::new(request);
        entities::scan(self.store.clone())
            .and_then(move |page| std::future::ready(listing.page(&page)))
            .map_err(unanswered)
            .boxed()
    }

    fn maps(&self) -> Replies<v1::MapPage> {
        let (plan, store) = (self.ask(Visit::Plan), self.store.clone());
        let pages = async move { maps::list(store, &*plan.await?).await.map_err(unanswered) };
        pages.map_ok(|pages| stream::iter(pages).map(Ok)).try_flatten_stream().boxed()
    }

    fn bans(&self) -> Replies<v1::BanPage> {
        bans::list(self.store.clone()).map_err(unanswered).boxed()
    }

    async fn time(&self, request: v1::TimeRequest) -> Result<v1::Clock, LinkError> {
        if request.needs_consent && self.ask(Visit::Vote).await? == Some(Vote::SomebodyAwake) {
            return Err(LinkError::Unsent("not every connected player is known to be asleep".into()));
        }
        timekeeper::serve(&self.store, request).await
    }

    async fn audit(&self) -> Result<v1::AuditReport, LinkError> {
        audit::run(&self.store, &self.workers).await.map_err(unanswered)
    }

    async fn overview(&self, request: v1::GetOverviewRequest) -> Result<v1::Overview, LinkError> {
        let space = match &*request.space {
            "" => Space::Overworld,
            named => named.parse::<Space>().map_err(|error| LinkError::Unsent(error.to_string()))?,
        };
        Ok(self.ask(|asker| Visit::Outline(space, asker)).await?.fill_in(&self.workers).await)
    }

    async fn drain(&self, request: v1::DrainWorkerRequest) -> Result<(), LinkError> {
        self.ask(|asker| Visit::Drain(request, asker)).await
    }

    fn backup(&self) -> Replies<v1::BackupPart> {
        backup::parts(self.store.clone()).map_err(unanswered).boxed()
    }

    async fn unpark(&self) -> Result<v1::UnparkReply, LinkError> {
        Ok(v1::UnparkReply { count: self.store.pardon().await.map_err(unanswered)? })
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
