//! Each tick's frames for all players.

use std::{ops::Range, sync::Arc, time::Duration};

use leasehold_cluster::{
    metrics,
    table::{Table, publish},
};
use leasehold_plan::Plan;
use leasehold_proto::v1;
use leasehold_world::{DVec3, Set, Space, UtcMillis, Vec3Swizzles, player::Vote, prefetch};
use prost::Message;
use tokio::time::Instant;

use super::{
    Farewell, Hub, WatcherId,
    sight::{HYSTERESIS, Viewpoint},
};
use crate::Outlet;

const QUIET_LIMIT: Duration = Duration::from_millis(900);
/// A player's chunks are worked out again after a move of this share of a chunk.
const INTEREST_SLACK: f64 = 1.0 / 8.0;
/// How many players ahead their memory is asked for.
const PLAYERS_AHEAD: usize = 4;

/// Frames that are made under the hub's lock, to be sent without it.
#[derive(Default)]
pub struct Dispatch {
    bytes: Vec<u8>,
    frames: Vec<(Arc<dyn Outlet>, Range<usize>)>,
    /// When the making of these frames began.
    started: Option<Instant>,
}

impl Dispatch {
    pub fn send(&mut self) {
        // A buffer that shrank between ticks would have its pages faulted in again by each.
        if self.frames.is_empty() {
            return;
        }
        metrics::FRAMES.add(self.frames.len() as u64, &[]);
        metrics::FRAME_BYTES.add(self.bytes.len() as u64, &[]);
        let mut frames = self.frames.drain(..);
        while let Some((outlet, range)) = frames.next() {
            if let [(_, range), (after_next, _), ..] = frames.as_slice() {
                prefetch(&self.bytes[range.clone()]);
                prefetch(&**after_next);
            }
            outlet.send(&self.bytes[range]);
        }
        if let Some(started) = self.started {
            metrics::FANOUT_TIME.record(started.elapsed().as_secs_f64(), &[]);
        }
        let used = self.bytes.len();
        self.bytes.clear();
        self.bytes.shrink_to(4 * used.max(1 << 18));
    }
}

pub struct Tick<'a> {
    pub number: u64,
    pub now: UtcMillis,
    pub plan: &'a Plan,
    pub table: &'a Table,
}

impl Hub {
    /// At another tick rate, ticks have other numbers.
    pub fn forget_ticks(&mut self) {
        self.sent_tick = 0;
        self.ticks.clear();
        self.players.values_mut().for_each(|player| player.sight.search_now());
    }

    /// Makes each player's frame, unless this tick has had its frames.
    pub fn make_frames(&mut self, tick: &Tick<'_>, dispatch: &mut Dispatch) {
        if tick.number <= self.sent_tick {
            return;
        }
        self.sent_tick = tick.number;
        self.entities.expire(tick.now);
        publish(&self.ledger.vote, self.vote());
        metrics::PLAYERS.record(self.players.len() as f64, &[]);
        if self.players.is_empty() {
            return;
        }
        dispatch.started = Some(Instant::now());
        let mut leaving = Vec::new();
        // A change of interest can change the mirror, so all of them come before the board is made from it.
        for index in 0..self.players.len() {
            self.players
                .get_index(index + PLAYERS_AHEAD)
                .into_iter()
                .for_each(|(_, player)| prefetch(player));
            let (&id, player) = self.players.get_index_mut(index).expect("it is in range");
            match player.keep_in_touch(&self.feeds, tick.table, tick.now) {
                Ok(()) => self.follow_avatar(index, id, tick),
                Err(farewell) => leaving.push((id, farewell)),
            }
        }
        // One sweep, because looking each player up among the watchers would miss the cache each time.
        for (id, _) in self.watchers.iter().filter(|(_, watcher)| watcher.has_parts()) {
            self.players.entry(*id).and_modify(|player| player.has_parts = true);
        }
        self.board.prepare(&self.entities, tick.plan.view_radius);
        for index in 0..self.players.len() {
            self.prefetch_for_frame(index + PLAYERS_AHEAD);
            let (&id, _) = self.players.get_index(index).expect("it is in range");
            leaving.extend(self.make_frame(index, id, tick, dispatch).err().map(|farewell| (id, farewell)));
        }
        leaving.into_iter().for_each(|(id, farewell)| self.dismiss(id, farewell));
    }

    fn vote(&self) -> Option<Vote> {
        let votes = self.players.values().map(|player| player.vote());
        if votes.clone().any(|vote| vote == Vote::SomebodyAwake) {
            Some(Vote::SomebodyAwake)
        } else {
            votes.reduce(Vote::and)
        }
    }

    fn prefetch_for_frame(&self, index: usize) {
        if let Some((_, player)) = self.players.get_index(index) {
            prefetch(&*player.outlet);
            player.sight.prefetch();
        }
    }

    /// By the latest word, from the mirror or from the avatar's worker.
    fn locate(&self, index: usize) -> Option<(Space, DVec3)> {
        let player = &self.players[index];
        let (own, _) = player.own.as_ref()?;
        let settled_in = player.interest_at.filter(|_| !player.is_own_untold).map(|(space, _)| space);
        if let Some(avatar) = player.sight.avatar(&self.entities)
            && settled_in == Some(avatar.chunk.space)
        {
            return Some((avatar.chunk.space, avatar.sighting.motion.position));
        }
        let mirrored = self.entities.slot_of(own.entity).map(|slot| self.entities.at(slot));
        let is_newer = |hop| hop > own.hop || (hop == own.hop && !self.entities.is_in_limbo(own.entity));
        Some(match (mirrored.filter(|seen| is_newer(seen.sighting.hop)), settled_in) {
            (Some(seen), _) => (seen.chunk.space, seen.sighting.motion.position),
            // It has gone, and its next worker has not been heard yet.
            (None, Some(space)) => (space, player.position),
            (None, None) => (own.space, own.position),
        })
    }

    /// Interest follows the avatar, with enough beyond the view that chunks are ready before they are seen.
    fn follow_avatar(&mut self, index: usize, id: WatcherId, Tick { plan, table, .. }: &Tick<'_>) {
        let Some((space, position)) = self.locate(index) else { return };
        let (player, slack) = (&mut self.players[index], INTEREST_SLACK * plan.grid.chunk_size);
        player.position = position;
        if player
            .interest_at
            .is_none_or(|at| at.0 != space || at.1.xz().distance_squared(position.xz()) > slack * slack)
        {
            player.interest_at = Some((space, position));
            let radius = plan.view_radius.max(plan.ghost_range) + HYSTERESIS + plan.overhang() + slack;
            let near = plan.grid.chunks_within(space, position.xz(), radius).unwrap_or_default();
            let chunks = Set::from_iter(near.into_iter().filter(|chunk| !plan.is_past_edge(*chunk)));
            self.set_interest(id, chunks, table);
        }
    }

    fn make_frame(
        &mut self,
        index: usize,
        id: WatcherId,
        tick: &Tick<'_>,
        dispatch: &mut Dispatch,
    ) -> Result<(), Farewell> {
        if self.players[index].own.is_none() || !self.players[index].outlet.has_room() {
            self.players[index].sight.skip(&self.board);
            return if self.players[index].has_too_many_events() { Err(Farewell::TooSlow) } else { Ok(()) };
        }
        let parts = match std::mem::take(&mut self.players[index].has_parts) {
            true => self.take_parts(id).ok_or(Farewell::TooSlow)?,
            false => Vec::new(),
        };
        let (player, plan) = (&mut self.players[index], tick.plan);
        let mut frame = v1::PlayerFrame::default();
        player.tell_own_part(plan, &mut frame)?;
        let clock = (self.calendar.revision, self.calendar.is_at_speed(tick.now));
        if std::mem::replace(&mut player.told_clock, clock) != clock {
            frame.clock = Some(v1::Clock::of(&self.calendar, tick.now));
        }
        let view = Viewpoint {
            player: &player.attach.player,
            avatar: player.own.as_ref().expect("it was there above").0.entity,
            space: player.interest_at.expect("it follows the avatar").0,
            position: player.position,
            radius: plan.view_radius,
            tick: tick.number,
            every_update: player.every_update,
            budget: plan.player_bytes_per_second / plan.tick_hz,
            mirror: &self.entities,
            board: &self.board,
        };
        player.sight.update(&view, &mut self.scratch, &mut frame);
        let start = dispatch.bytes.len();
        self.scratch.moves.write_to(&mut dispatch.bytes);
        parts.iter().for_each(|part| dispatch.bytes.extend_from_slice(part));
        if dispatch.bytes.len() > start || tick.now >= player.speak_at || frame != v1::PlayerFrame::default()
        {
            (player.speak_at, frame.now_ms) = (tick.now + QUIET_LIMIT, tick.now.0);
            frame.encode_raw(&mut dispatch.bytes);
            dispatch.frames.push((player.outlet.clone(), start..dispatch.bytes.len()));
        }
        Ok(())
    }
}
