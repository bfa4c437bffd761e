//! Ticks each live unit that has anything to do, together with all other workers.

use std::time::Duration;

use super::{Effect, Machine};

/// A worker stops ticking while a commit is this late. Motion waits for at most one save interval and two
/// commits, so a crash rewinds it by under a second.
const LEAD_LIMIT: Duration = Duration::from_millis(200);
/// Work is done in turns, so that requests and heartbeats get in between.
pub const TICKS_PER_TURN: usize = 256;

impl Machine {
    pub(super) fn tick_some(&mut self) {
        if self.now >= self.tick_at {
            self.start_tick();
        }
        if !self.to_tick.is_empty() {
            self.charge_tick(None);
        }
        for _ in 0..TICKS_PER_TURN {
            if self.must_pause() {
                break;
            }
            let Some(unit) = self.to_tick.pop_front() else { break };
            if let Some(slot) = self.engine.slot(unit) {
                if self.engine.tick(slot, self.tick) {
                    self.ticked.extend(unit.chunk())
                } else {
                    self.to_tick.push_front(unit)
                }
                self.record_steps();
                self.charge_tick(Some(unit));
            }
            if self.to_tick.is_empty() {
                self.end_tick();
            }
        }
    }

    /// A tick that was missed is dropped, not made up for.
    fn start_tick(&mut self) {
        let (plan, time) = (self.engine.plan(), self.engine.now());
        let tick = plan.tick_at(time);
        self.tick_at = self.now + plan.start_of(tick + 1).since(time);
        let is_ahead =
            self.in_flight.as_ref().is_some_and(|in_flight| self.now - in_flight.since > LEAD_LIMIT);
        if tick != self.tick && self.to_tick.is_empty() && !is_ahead {
            (self.tick, self.tick_began) = (tick, self.now);
            self.choose_whether_to_time_tick();
            self.to_tick.extend(self.engine.start_tick(tick));
            self.record_steps();
            if self.to_tick.is_empty() {
                self.end_tick();
            }
        }
    }

    fn end_tick(&mut self) {
        for index in 0..self.ticked.len() {
            let chunk = self.ticked[index];
            self.replication.flush_chunk(chunk, &mut self.engine, &self.holdings, &mut self.outbox.frames);
            self.charge_tick(Some(chunk.into()));
        }
        self.ticked.clear();
        self.settle_accounts();
        self.effects.push(Effect::Ticked(self.tick_began));
        self.record_steps();
        if self.engine.has_entities() {
            self.replication.mark_tick(self.tick, &mut self.outbox.frames);
        }
    }
}
