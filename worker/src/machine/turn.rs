//! Keeps each stretch of work short, however slow the game's steps are and however many wait. A worker that
//! did it all at once would miss its heartbeats and be evicted, and so would the next one.

use std::time::Duration;

use tokio::time::Instant;

use super::Machine;

const TURN_LIMIT: Duration = Duration::from_millis(50);
/// Reading the clock for each would slow the cheapest steps.
pub const STEPS_PER_LOOK: usize = 8;

#[derive(Default)]
pub struct Turn {
    steps: usize,
    is_over: bool,
}

impl Machine {
    /// Whether the next piece of work must wait, for a commit or for another turn. A turn starts when the machine is
    /// told the time, and always does some work. On the simulation's clock none takes any time.
    pub(super) fn must_pause(&mut self) -> bool {
        self.pause_after(1)
    }

    pub(super) fn pause_after(&mut self, steps: usize) -> bool {
        if self.turn.steps >= STEPS_PER_LOOK {
            self.turn = Turn { steps: 0, is_over: Instant::now() - self.now > TURN_LIMIT };
        }
        self.turn.steps += steps;
        self.turn.is_over || self.is_congested()
    }
}
