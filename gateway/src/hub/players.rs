//! Players' sessions: their way to the avatar's worker, their inputs until committed, and their frames.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use bytes::Bytes;
use leasehold_cluster::table::Table;
use leasehold_plan::Plan;
use leasehold_proto::v1;
use leasehold_world::{
    DVec3, Doc, Incarnation, PlayerId, Set, Space, UnitId, UtcMillis, Vec3Swizzles,
    limits::{PENDING_INPUTS, SMALL_VALUE_BYTES},
    news::NearEvent,
    player::{Act, Attach, Dismissal, OwnNews, OwnState, PlayerCall, Seat, Session, TOUCH_INTERVAL},
};
use tokio::sync::{mpsc, oneshot};

use super::{
    Hub, WatcherId,
    sight::{HYSTERESIS, Sight, Viewpoint},
};

const LOGIN_LIMIT: Duration = Duration::from_secs(20);
const LOGIN_RETRY: Duration = Duration::from_secs(1);
const QUIET_LIMIT: Duration = Duration::from_millis(900);
const QUEUED_EVENT_BYTES: usize = 1 << 20;
/// A player's chunks are worked out again after a move of this share of a chunk.
const INTEREST_SLACK: f64 = 1.0 / 16.0;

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
}

pub struct NewPlayer {
    pub name: Arc<str>,
    pub secret: u64,
    pub resumes: bool,
    pub scratch: Option<Space>,
    pub every_update: bool,
    pub welcome: v1::Welcome,
    /// While it is full, no frame is made for this player.
    pub frames: mpsc::Sender<Bytes>,
    pub farewell: oneshot::Sender<Farewell>,
}

pub struct Player {
    attach: Attach,
    every_update: bool,
    /// Until it has been sent.
    welcome: Option<v1::Welcome>,
    frames: mpsc::Sender<Bytes>,
    farewell: oneshot::Sender<Farewell>,
    /// The latest word from the avatar's worker, and which worker that is.
    own: Option<(OwnState, Incarnation)>,
    is_own_untold: bool,
    /// The inputs after the last committed one.
    uncommitted: VecDeque<Doc>,
    is_leaving: bool,
    events: Vec<String>,
    event_bytes: usize,
    position: DVec3,
    /// Where the player was when their chunks were worked out.
    interest_at: Option<(Space, DVec3)>,
    sight: Sight,
    call_at: UtcMillis,
    speak_at: UtcMillis,
}

impl Player {
    pub fn hear(&mut self, near: &NearEvent) {
        if self.interest_at.is_some() && self.position.distance(near.point) <= near.radius {
            self.queue_event(&near.event);
        }
    }

    fn queue_event(&mut self, event: &Doc) {
        self.event_bytes += size_of::<String>() + event.json().len();
        self.events.extend((self.event_bytes <= QUEUED_EVENT_BYTES).then(|| event.json().to_owned()));
    }

    /// The inputs after this one, which also says that the player is still there.
    fn inputs_after(&self, last: u64) -> Act {
        let committed = self.own.as_ref().map_or(0, |(own, _)| own.committed);
        let inputs = self.uncommitted.iter().skip((last - committed) as usize).cloned().collect();
        Act::Inputs { first: last + 1, inputs }
    }

    fn act(&self, feeds: &leasehold_cluster::Feeds, act: Act) {
        if let Some((own, worker)) = &self.own {
            feeds.call(
                *worker,
                PlayerCall::Avatar { entity: own.entity, seat: self.attach.session.seat, act },
            );
        }
    }

    /// Sends all that the worker may not have.
    fn repeat(&self, feeds: &leasehold_cluster::Feeds) {
        self.act(feeds, self.inputs_after(self.own.as_ref().map_or(0, |(own, _)| own.applied)));
        if self.is_leaving {
            self.act(feeds, Act::Leave);
        }
    }
}

impl Hub {
    pub fn add_player(&mut self, new: NewPlayer, table: &Table, now: UtcMillis) -> WatcherId {
        let id = self.add_watcher(None);
        let session = Session { secret: new.secret, seat: Seat { gateway: self.gateway, connection: id.0 } };
        let player = Player {
            attach: Attach {
                player: new.name,
                session,
                resumes: new.resumes,
                deadline: now + LOGIN_LIMIT,
                scratch: new.scratch,
            },
            every_update: new.every_update,
            welcome: Some(new.welcome),
            frames: new.frames,
            farewell: new.farewell,
            own: None,
            is_own_untold: false,
            uncommitted: VecDeque::new(),
            is_leaving: false,
            events: Vec::new(),
            event_bytes: 0,
            position: DVec3::ZERO,
            interest_at: None,
            sight: Sight::default(),
            call_at: now,
            speak_at: now,
        };
        self.players.insert(id, player);
        self.keep_in_touch(id, table, now).ok();
        id
    }

    pub(super) fn remove_player(&mut self, id: WatcherId) {
        self.players.swap_remove(&id).into_iter().for_each(|player| player.act(&self.feeds, Act::Dropped));
    }

    fn dismiss(&mut self, id: WatcherId, farewell: Farewell) {
        if let Some(player) = self.players.swap_remove(&id) {
            player.act(&self.feeds, Act::Dropped);
            player.farewell.send(farewell).ok();
        }
    }

    pub fn on_leave(&mut self, id: WatcherId) {
        if let Some(player) = self.players.get_mut(&id).filter(|player| !player.is_leaving) {
            player.is_leaving = true;
            player.repeat(&self.feeds);
        }
    }

    pub fn on_inputs(&mut self, id: WatcherId, inputs: v1::Inputs) {
        let Some(player) = self.players.get_mut(&id) else { return };
        let last = player.own.as_ref().map_or(0, |(own, _)| own.committed) + player.uncommitted.len() as u64;
        if inputs.json.iter().any(|json| json.len() > SMALL_VALUE_BYTES) {
            return self.dismiss(id, Farewell::InputSize);
        }
        let Some(repeated) = (last + 1).checked_sub(inputs.first) else {
            return self.dismiss(id, Farewell::InputOrder);
        };
        let before = player.uncommitted.len();
        player.uncommitted.extend(inputs.json.into_iter().skip(repeated as usize).map(Doc::new));
        if player.uncommitted.len() > PENDING_INPUTS {
            self.dismiss(id, Farewell::InputOrder);
        } else if player.uncommitted.len() > before {
            player.act(&self.feeds, player.inputs_after(last));
        }
    }

    pub(super) fn on_own_news(&mut self, worker: Incarnation, id: WatcherId, news: OwnNews) {
        let Some(player) = self.players.get_mut(&id) else { return };
        match (news, player.own.take()) {
            (OwnNews::Closed(why), _) => self.dismiss(id, why.into()),
            (OwnNews::Event(event), own) => {
                player.own = own;
                player.queue_event(&event);
            }
            (OwnNews::State(state), Some(own))
                if state.hop < own.0.hop || state.committed < own.0.committed =>
            {
                player.own = Some(own)
            }
            (OwnNews::State(mut state), before) => {
                let (committed, private) =
                    before.map_or((state.committed, None), |(own, _)| (own.committed, own.private));
                player
                    .uncommitted
                    .drain(..player.uncommitted.len().min((state.committed - committed) as usize));
                state.private = state.private.or(private);
                let is_fresh = state.is_fresh;
                (player.own, player.is_own_untold) = (Some((state, worker)), true);
                if is_fresh {
                    player.repeat(&self.feeds);
                }
            }
        }
    }

    /// Makes each player's frame for a tick, unless that has been done.
    pub fn send_frames(&mut self, tick: u64, plan: &Plan, table: &Table, now: UtcMillis) {
        if tick <= self.sent_tick {
            return;
        }
        self.sent_tick = tick;
        self.entities.expire(now);
        if self.players.is_empty() {
            return;
        }
        self.scratch.prepare(&self.entities);
        for id in Vec::from_iter(self.players.keys().copied()) {
            let sent =
                self.keep_in_touch(id, table, now).and_then(|()| self.send_frame(id, tick, plan, table, now));
            sent.unwrap_or_else(|farewell| self.dismiss(id, farewell));
        }
    }

    fn keep_in_touch(&mut self, id: WatcherId, table: &Table, now: UtcMillis) -> Result<(), Farewell> {
        let player = &mut self.players[&id];
        if now < player.call_at {
            return Ok(());
        }
        if player.own.is_some() {
            player.call_at = now + TOUCH_INTERVAL;
            player.repeat(&self.feeds);
        } else if now < player.attach.deadline {
            player.call_at = now + LOGIN_RETRY;
            // Any worker can post it, and each try takes another.
            let turn = (id.0 + now.0 / 1000) as usize % table.workers.len().max(1);
            let holder = table.holder(UnitId::Player(PlayerId::of(&player.attach.player)));
            let worker = holder.or(table.workers.get_index(turn).map(|(worker, _)| *worker));
            worker
                .into_iter()
                .for_each(|worker| self.feeds.call(worker, PlayerCall::Attach(player.attach.clone())));
        } else {
            return Err(Farewell::LoginTimedOut);
        }
        Ok(())
    }

    /// Interest follows the avatar, with enough beyond the view that chunks are ready before they are seen.
    fn follow_avatar(&mut self, id: WatcherId, plan: &Plan, table: &Table) {
        let player = &mut self.players[&id];
        let Some((own, _)) = &player.own else { return };
        let mirrored = self.entities.slot_of(own.entity).map(|slot| self.entities.at(slot));
        let mirrored = mirrored.filter(|seen| {
            seen.sighting.hop > own.hop
                || (seen.sighting.hop == own.hop && !self.entities.is_in_limbo(own.entity))
        });
        let (space, position) = match (mirrored, player.interest_at) {
            (Some(seen), _) => (seen.chunk.space, seen.sighting.motion.position),
            // It has gone, and its next worker has not been heard yet.
            (None, Some((space, _))) if !player.is_own_untold => (space, player.position),
            (None, _) => (own.space, own.position),
        };
        player.position = position;
        let slack = INTEREST_SLACK * plan.grid.chunk_size;
        if player.interest_at.is_none_or(|at| at.0 != space || at.1.xz().distance(position.xz()) > slack) {
            player.interest_at = Some((space, position));
            let radius = plan.view_radius.max(plan.ghost_range) + HYSTERESIS + plan.margin() + slack;
            let chunks =
                Set::from_iter(plan.grid.chunks_within(space, position.xz(), radius).unwrap_or_default());
            self.set_interest(id, chunks, table);
        }
    }

    fn send_frame(
        &mut self,
        id: WatcherId,
        tick: u64,
        plan: &Plan,
        table: &Table,
        now: UtcMillis,
    ) -> Result<(), Farewell> {
        self.follow_avatar(id, plan, table);
        let player = &self.players[&id];
        if player.event_bytes > QUEUED_EVENT_BYTES {
            return Err(Farewell::TooSlow);
        }
        if player.own.is_none() || player.frames.capacity() == 0 {
            return Ok(());
        }
        let parts = self.take_parts(id).ok_or(Farewell::TooSlow)?;
        let player = &mut self.players[&id];
        let (own, _) = player.own.as_mut().expect("it was there above");
        let mut frame = v1::PlayerFrame { events: std::mem::take(&mut player.events), ..Default::default() };
        player.event_bytes = 0;
        frame.joined = player.welcome.take().map(|world| v1::Joined {
            world: Some(world),
            avatar: own.entity.0,
            session: player.attach.session.secret,
            player: player.attach.player.to_string(),
            tick_hz: plan.tick_hz,
            view_radius: plan.view_radius,
        });
        frame.own = std::mem::take(&mut player.is_own_untold).then(|| v1::Own {
            applied: own.applied,
            committed: own.committed,
            space: own.space.to_string(),
            private_json: own.private.take().map(|private| private.json().into()),
        });
        let view = Viewpoint {
            player: &player.attach.player,
            avatar: own.entity,
            place: player.position.xz(),
            radius: plan.view_radius,
            tick,
            every_update: player.every_update,
            budget: (plan.player_bytes_per_second / plan.tick_hz) as usize,
        };
        player.sight.update(
            &view,
            self.watchers[&id].chunks.iter().copied(),
            &self.entities,
            &mut self.scratch,
            &mut frame,
        );
        if now >= player.speak_at || !parts.is_empty() || frame != v1::PlayerFrame::default() {
            (player.speak_at, frame.now_ms) = (now + QUIET_LIMIT, now.0);
            player.frames.try_send(leasehold_proto::frame::join(&frame, &parts)).ok();
        }
        Ok(())
    }
}
