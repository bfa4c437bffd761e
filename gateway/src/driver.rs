//! Follows the lease directory and the workers' feeds, and sends players a frame each tick.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::{StreamExt, stream::SelectAll};
use leasehold_cluster::{
    FeedStream, Waiting, demand,
    directory::{Directory, Update},
    links::{Feed, Owner},
    table::{Key, WorldError, publish},
};
use leasehold_plan::Plan;
use leasehold_world::{Incarnation, UnitId, UtcMillis};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Gateway,
    hub::{Dispatch, Tick},
};

/// How often the gateway looks again while it knows no world or clock.
const IDLE_INTERVAL: Duration = Duration::from_millis(250);

impl Gateway {
    /// Runs until it is dropped, or meets another world.
    pub async fn run(&self, directory: &dyn Directory) -> Result<(), WorldError> {
        let leader = watch::Sender::new(None);
        let follow = async {
            let mut updates = directory.watch();
            let mut feeds = SelectAll::new();
            let mut waiting = Waiting::default();
            let mut dispatch = Dispatch::default();
            let mut late = pin!(sleep(IDLE_INTERVAL));
            loop {
                tokio::select! {
                    biased;
                    Some(update) = updates.next() => {
                        feeds.extend(self.on_update(update)?);
                        publish(&leader, self.0.cluster.read().table.leader_address());
                    }
                    () = &mut late => {
                        late.as_mut().reset(Instant::now() + self.make_late_frames(&mut dispatch).unwrap_or(IDLE_INTERVAL));
                        if feeds.is_empty() {
                            waiting.say("a worker", "no coordinator has listed one");
                        }
                    }
                    Some((worker, feed)) = feeds.next() => {
                        if let Some(wait) = self.on_feed(worker, feed, &mut dispatch) {
                            late.as_mut().reset(Instant::now() + wait);
                        }
                    }
                }
                dispatch.send();
            }
        };
        let (links, ledger, never) = (self.0.links.clone(), self.0.ledger.clone(), CancellationToken::new());
        let attend = demand::attend(links, leader.subscribe(), Owner::Gateway, ledger, never);
        tokio::select! {
            biased;
            failed = follow => failed,
            () = attend.map(|heard| self.on_heard(heard)).collect() => Ok(()),
        }
    }

    fn on_update(&self, update: Update) -> Result<Vec<FeedStream>, WorldError> {
        let cluster = &mut *self.0.cluster.write();
        let changed = cluster.table.apply(update);
        if let Some(world) = cluster.table.world.as_ref().filter(|_| changed.contains(&Key::World)) {
            world.require(cluster.world.as_ref().map_or(world.id, |(own, _)| *own))?;
            let plan: Arc<Plan> = Arc::new(world.plan()?);
            if cluster
                .world
                .replace((world.id, plan.clone()))
                .is_some_and(|(_, last)| last.tick_hz != plan.tick_hz)
            {
                self.0.hub.lock().forget_ticks();
            }
        }
        cluster.peers.follow(&cluster.table);
        if changed.contains(&Key::Leader) {
            cluster.leader = cluster.table.leader_address().map(|address| self.0.links.coordinator(&address));
        }
        let feeds = &mut self.0.hub.lock().feeds;
        for key in changed {
            if let Key::Lease(UnitId::Chunk(chunk)) = key {
                feeds.follow_lease(chunk, &cluster.table);
            }
        }
        Ok(feeds.follow_workers(&cluster.peers, None))
    }

    /// If that has made frames, it gives the time until the next are late.
    fn on_feed(&self, worker: Incarnation, feed: Feed, dispatch: &mut Dispatch) -> Option<Duration> {
        let now = feed.now;
        self.0.clock.lock().hear(now, Instant::now());
        self.0.health.set_ready(true);
        let number = self.0.hub.lock().on_feed(worker, feed)?;
        // A worker may be counting by the tick rate of the last plan.
        self.make_frames(now, |plan| number.min(plan.tick_at(now)), dispatch)
    }

    /// Near the end of a tick, frames go out without the workers that are late.
    fn make_late_frames(&self, dispatch: &mut Dispatch) -> Option<Duration> {
        let now = self.now()?;
        self.make_frames(
            now,
            |plan| plan.tick_at(UtcMillis(now.0.saturating_sub(grace(plan).as_millis() as u64))),
            dispatch,
        )
    }

    fn make_frames(
        &self,
        now: UtcMillis,
        number: impl Fn(&Plan) -> u64,
        dispatch: &mut Dispatch,
    ) -> Option<Duration> {
        let cluster = self.0.cluster.read();
        let (_, plan) = cluster.world.as_ref()?;
        let tick = Tick { number: number(plan), now, plan, table: &cluster.table };
        self.0.hub.lock().make_frames(&tick, dispatch);
        Some((plan.start_of(tick.number + 1) + grace(plan)).since(now))
    }
}

fn grace(plan: &Plan) -> Duration {
    plan.tick() * 3 / 4
}
