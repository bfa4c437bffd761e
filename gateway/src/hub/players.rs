//! Players' sessions: their way to the avatar's worker, and their inputs until those are committed.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use leasehold_cluster::{Feeds, table::Table, telemetry};
use leasehold_plan::Plan;
use leasehold_proto::v1;
use leasehold_world::{
    DVec3, Digest, Doc, Incarnation, Session, Space, UnitId, UtcMillis,
    door::InstanceSlot,
    limits::{PENDING_INPUTS, SMALL_VALUE_BYTES},
    news::NearEvent,
    player::{Act, Attach, Dismissal, Intent, OwnNews, OwnState, PlayerCall, TOUCH_INTERVAL, Vote},
};
use tokio::sync::mpsc;

use super::{Hub, WatcherId, audiences::Memberships, sight::Sight};
use crate::Outlet;

const LOGIN_LIMIT: Duration = Duration::from_secs(20);
const LOGIN_RETRY: Duration = Duration::from_secs(1);
/// After this long without an answer to a touch, the avatar is looked for through its player's record.
const LOST_AFTER: Duration = Duration::from_secs(5);
const QUEUED_EVENT_BYTES: usize = 1 << 20;

/// Why the hub ends a player's connection.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Farewell {
    #[error(transparent)]
    Dismissed(#[from] Dismissal),
    #[error("the login was not answered in time")]
    LoginTimedOut,
    #[error("the client reads too slowly")]
    TooSlow,
    #[error("inputs must be numbered without gaps, and at most {PENDING_INPUTS} may be uncommitted")]
    InputOrder,
    #[error("an input may have {SMALL_VALUE_BYTES} bytes at most")]
    InputSize,
    #[error("the gateway is stopping; connect again")]
    Stopping,
}

pub struct NewPlayer {
    pub name: Arc<str>,
    pub secret: u64,
    pub intent: Intent,
    pub scratch: Option<Space>,
    pub every_update: bool,
    pub welcome: v1::Welcome,
    pub outlet: Arc<dyn Outlet>,
    /// Is told when the player has joined, and why the connection is to end. It needs room for both.
    pub turns: mpsc::Sender<Result<(), Farewell>>,
}

pub struct Player {
    pub attach: Attach,
    pub every_update: bool,
    /// Until it has been sent.
    welcome: Option<v1::Welcome>,
    pub outlet: Arc<dyn Outlet>,
    turns: mpsc::Sender<Result<(), Farewell>>,
    /// The latest word from the avatar's worker, and which worker that is.
    pub own: Option<(OwnState, Incarnation)>,
    pub is_own_untold: bool,
    /// Entries or scenery wait for this player, as of the start of this tick's frames.
    pub has_parts: bool,
    /// The inputs after the last committed one.
    uncommitted: VecDeque<Doc>,
    traced: Option<(u64, tracing::Span)>,
    is_leaving: bool,
    /// The gateway is stopping, and the player is to resume on another.
    is_moving_on: bool,
    events: Vec<String>,
    replies: Vec<v1::Reply>,
    event_bytes: usize,
    pub memberships: Memberships,
    pub position: DVec3,
    /// Where the player was when their chunks were worked out.
    pub interest_at: Option<(Space, DVec3)>,
    pub sight: Sight,
    call_at: UtcMillis,
    heard_at: UtcMillis,
    pub speak_at: UtcMillis,
    /// The calendar's revision that it was last sent, and whether that was at speed.
    pub told_clock: (u64, bool),
}

impl Player {
    pub fn hear(&mut self, near: &NearEvent) {
        if self.interest_at.is_some() && self.position.distance(near.point) <= near.radius {
            self.overhear(&near.event);
        }
    }

    /// Others cause these, so too many are dropped, and never cost the player the connection.
    pub fn overhear(&mut self, event: &Doc) {
        if self.event_bytes < QUEUED_EVENT_BYTES / 2 {
            self.queue_event(event);
        }
    }

    pub fn vote(&self) -> Vote {
        self.own
            .as_ref()
            .and_then(|(own, _)| own.situation.sleep)
            .map_or(Vote::SomebodyAwake, Vote::AllAsleep)
    }

    pub fn has_too_many_events(&self) -> bool {
        self.event_bytes > QUEUED_EVENT_BYTES
    }

    /// The part of the next frame that only this player is told.
    pub fn tell_own_part(&mut self, plan: &Plan, frame: &mut v1::PlayerFrame) -> Result<(), Farewell> {
        if self.has_too_many_events() {
            return Err(Farewell::TooSlow);
        }
        self.event_bytes = 0;
        frame.events = std::mem::take(&mut self.events);
        frame.replies = std::mem::take(&mut self.replies);
        frame.shown = self.memberships.take_untold();
        if let Some((own, _)) = self.own.as_mut().filter(|_| std::mem::take(&mut self.is_own_untold)) {
            frame.joined = self.welcome.take().map(|world| v1::Joined {
                world: Some(world),
                avatar: own.entity.0,
                session: self.attach.session.secret,
                player: self.attach.player.to_string(),
                tick_hz: plan.tick_hz,
                view_radius: plan.view_radius,
            });
            let private_json = own.private.take().map(|private| private.json().into());
            let (situation, origin) =
                (own.situation, own.situation.slot.map(InstanceSlot::origin).unwrap_or_default());
            frame.own = Some(v1::Own {
                region: own.region.to_string(),
                map: situation.map.map(|map| map.to_string()).unwrap_or_default(),
                origin_x: origin.x,
                origin_z: origin.y,
                asleep: situation.sleep.is_some(),
                doors: situation.doors,
                in_doorway: situation.is_in_doorway,
                applied: own.applied,
                committed: own.committed,
                space: own.space.to_string(),
                private_json,
            });
        }
        Ok(())
    }

    pub fn keep_in_touch(&mut self, feeds: &Feeds, table: &Table, now: UtcMillis) -> Result<(), Farewell> {
        if now < self.call_at {
            return Ok(());
        }
        if self.is_moving_on {
            // Replies and events come at most once, so those of its own inputs go out first. They
            // are never later than the word that those are committed.
            let is_owed = !self.uncommitted.is_empty() || self.is_own_untold;
            return if is_owed || self.is_leaving { Ok(()) } else { Err(Farewell::Stopping) };
        }
        if self.own.is_some() {
            // All players at the same moment, so that a worker is woken once for them.
            self.call_at = UtcMillis((now.0 + 1).next_multiple_of(TOUCH_INTERVAL.as_millis() as u64));
            self.repeat(feeds);
            if now.since(self.heard_at) > LOST_AFTER {
                self.call_record(
                    Attach { intent: Intent::Probe, deadline: now + LOGIN_LIMIT, ..self.attach.clone() },
                    feeds,
                    table,
                    now,
                );
            }
        } else if now < self.attach.deadline {
            self.call_at = now + LOGIN_RETRY;
            self.call_record(self.attach.clone(), feeds, table, now);
        } else {
            return Err(Farewell::LoginTimedOut);
        }
        Ok(())
    }

    /// Any worker can post it, and each try takes another.
    fn call_record(&self, attach: Attach, feeds: &Feeds, table: &Table, now: UtcMillis) {
        let turn = (attach.session.seat.connection + now.0 / 1000) as usize % table.workers.len().max(1);
        let holder = table.holder(UnitId::Player(Digest::of(&attach.player)));
        if let Some(worker) = holder.or(table.workers.get_index(turn).map(|(worker, _)| *worker)) {
            feeds.call(worker, PlayerCall::Attach(Attach { asked_at: now, ..attach }));
        }
    }

    fn queue_event(&mut self, event: &Doc) {
        self.event_bytes += size_of::<String>() + event.json().len();
        self.events.extend((self.event_bytes <= QUEUED_EVENT_BYTES).then(|| event.json().to_owned()));
    }

    fn take_inputs(&mut self, inputs: v1::Inputs, feeds: &Feeds) -> Result<u32, Farewell> {
        let last = self.own.as_ref().map_or(0, |(own, _)| own.committed) + self.uncommitted.len() as u64;
        if inputs.json.iter().any(|json| json.len() > SMALL_VALUE_BYTES) {
            return Err(Farewell::InputSize);
        }
        let repeated = (last + 1).checked_sub(inputs.first).ok_or(Farewell::InputOrder)? as usize;
        let new = inputs.json.len().saturating_sub(repeated);
        if self.uncommitted.len() + new > PENDING_INPUTS {
            return Err(Farewell::InputOrder);
        }
        self.uncommitted.extend(inputs.json.into_iter().skip(repeated).map(Doc::new));
        if new > 0 {
            let traceparent = self.trace(last + new as u64);
            self.call_avatar(feeds, self.inputs_after(last), traceparent);
        }
        Ok(new as u32)
    }

    /// The inputs after this one, which also says that the player is still there.
    fn inputs_after(&self, last: u64) -> Act {
        let committed = self.own.as_ref().map_or(0, |(own, _)| own.committed);
        let inputs = self.uncommitted.iter().skip((last - committed) as usize).cloned().collect();
        Act::Inputs { first: last + 1, inputs }
    }

    /// One input at a time is traced, until it is committed.
    fn trace(&mut self, input: u64) -> Option<String> {
        let avatar = self.own.as_ref().filter(|_| self.traced.is_none())?.0.entity;
        let span = tracing::info_span!(parent: None, "input", otel.kind = "server", %avatar, input);
        telemetry::traceparent(&span).inspect(|_| self.traced = Some((input, span)))
    }

    fn act(&self, feeds: &Feeds, act: Act) {
        self.call_avatar(feeds, act, None);
    }

    fn call_avatar(&self, feeds: &Feeds, act: Act, traceparent: Option<String>) {
        if let Some((own, worker)) = &self.own {
            feeds.call(
                *worker,
                PlayerCall::Avatar { entity: own.entity, seat: self.attach.session.seat, act, traceparent },
            );
        }
    }

    /// Sends all that the worker may not have.
    fn repeat(&self, feeds: &Feeds) {
        self.act(feeds, self.inputs_after(self.own.as_ref().map_or(0, |(own, _)| own.applied)));
        if self.is_leaving {
            self.act(feeds, Act::Leave);
        }
    }
}

impl Hub {
    pub fn add_player(&mut self, new: NewPlayer, table: &Table, now: UtcMillis) -> WatcherId {
        let id = self.add_watcher(None);
        let session = Session { secret: new.secret, seat: self.seat_of(id) };
        let mut player = Player {
            attach: Attach {
                player: new.name,
                session,
                intent: new.intent,
                asked_at: now,
                deadline: now + LOGIN_LIMIT,
                scratch: new.scratch,
            },
            every_update: new.every_update,
            welcome: Some(new.welcome),
            outlet: new.outlet,
            turns: new.turns,
            own: None,
            is_own_untold: false,
            has_parts: false,
            uncommitted: VecDeque::new(),
            traced: None,
            is_leaving: false,
            is_moving_on: false,
            events: Vec::new(),
            replies: Vec::new(),
            memberships: Memberships::default(),
            event_bytes: 0,
            position: DVec3::ZERO,
            interest_at: None,
            sight: Sight::default(),
            call_at: now,
            heard_at: now,
            speak_at: now,
            told_clock: (0, false),
        };
        player.keep_in_touch(&self.feeds, table, now).ok();
        self.audiences.names.add(&player.attach.player, id);
        self.players.insert(id, player);
        id
    }

    pub(super) fn remove_player(&mut self, id: WatcherId) -> Option<Player> {
        let mut player = self.players.swap_remove(&id)?;
        self.audiences.forget(id, &player.attach.player, &mut player.memberships);
        // One who is sent on is back in a moment, so their avatar keeps walking.
        if !player.is_moving_on {
            player.act(&self.feeds, Act::Dropped);
        }
        Some(player)
    }

    pub(super) fn dismiss(&mut self, id: WatcherId, farewell: Farewell) {
        if let Some(player) = self.remove_player(id) {
            player.turns.try_send(Err(farewell)).ok();
        }
    }

    /// Ends the connection at the first tick at which the player is owed nothing.
    pub fn send_on(&mut self, id: WatcherId) {
        if let Some(player) = self.players.get_mut(&id) {
            (player.is_moving_on, player.call_at) = (true, UtcMillis::default());
        }
    }

    pub fn on_leave(&mut self, id: WatcherId) {
        if let Some(player) = self.players.get_mut(&id).filter(|player| !player.is_leaving) {
            player.is_leaving = true;
            player.repeat(&self.feeds);
        }
    }

    /// Gives how many of them were new.
    pub fn on_inputs(&mut self, id: WatcherId, inputs: v1::Inputs) -> u32 {
        let Some(player) = self.players.get_mut(&id) else { return 0 };
        player.take_inputs(inputs, &self.feeds).unwrap_or_else(|farewell| {
            self.dismiss(id, farewell);
            0
        })
    }

    pub(super) fn on_own_news(&mut self, worker: Incarnation, id: WatcherId, news: OwnNews, now: UtcMillis) {
        let Some(player) = self.players.get_mut(&id) else { return };
        player.heard_at = now;
        // News from two workers can come in either order, and only a worker's first is marked fresh.
        let is_stale = |state: &OwnState, (own, from): &(OwnState, Incarnation)| {
            state.hop < own.hop
                || state.committed < own.committed
                || (*from != worker && !state.is_fresh && state.hop == own.hop)
        };
        match news {
            OwnNews::Here | OwnNews::Reply(_) => {}
            OwnNews::Closed(why) => self.dismiss(id, why.into()),
            OwnNews::Event(event) => player.queue_event(&event),
            OwnNews::InputReply(input, _)
                if player.own.as_ref().is_none_or(|(own, _)| input <= own.committed) => {}
            OwnNews::InputReply(input, reply) => {
                player.event_bytes += size_of::<v1::Reply>() + reply.json().len();
                player.replies.push(v1::Reply { input, json: reply.json().into() });
            }
            OwnNews::State(state) if player.own.as_ref().is_some_and(|own| is_stale(&state, own)) => {}
            OwnNews::State(mut state) => {
                let before = player.own.take();
                if before.is_none() {
                    player.turns.try_send(Ok(())).ok();
                }
                let (committed, private) =
                    before.map_or((state.committed, None), |(own, _)| (own.committed, own.private));
                player
                    .uncommitted
                    .drain(..player.uncommitted.len().min((state.committed - committed) as usize));
                player.traced.take_if(|(input, _)| *input <= state.committed);
                state.private = state.private.or(private);
                if let Some(channels) = state.channels.take() {
                    self.audiences.set_channels(id, &mut player.memberships, channels);
                }
                let is_fresh = state.is_fresh;
                (player.own, player.is_own_untold) = (Some((state, worker)), true);
                if is_fresh {
                    player.repeat(&self.feeds);
                }
            }
        }
    }
}
