//! What the game has yet to be told. It does no I/O.
//!
//! State is told as the difference between the scene and what was told last, so it takes no more room however
//! long the game does not poll.

#[cfg(test)]
mod tests;
mod view;

use std::mem::take;

use leasehold_client::{Progress, Scene, SceneEvent};
use view::ToldView;

use crate::{Event, Update, batch::Batch};

/// Past this, the game's events and replies are counted and dropped.
const WAITING_BYTES: usize = 4 << 20;
/// A new connection fills its view over several frames. What it has not named by then is gone.
const CARRY_OVER_MS: u64 = 2000;

#[derive(Default)]
pub(crate) struct News {
    pub is_connected: bool,
    pub is_waiting: bool,
    told: ToldView,
    was_told_connected: bool,
    /// Why the connection that the game knows of has ended.
    interruption: Option<String>,
    carries_over_until_ms: Option<u64>,
    has_opened_door: bool,
    is_in_doorway: bool,
    was_told_in_doorway: bool,
    messages: Batch,
    message_bytes: usize,
    lost: u64,
    committed: u64,
}

impl News {
    /// The last input that is committed. The scene forgets it for a moment on each new connection.
    pub fn committed(&self) -> u64 {
        self.committed
    }

    pub fn note(&mut self, progress: Progress, scene: &Scene) {
        self.is_waiting = true;
        match progress {
            Progress::Interrupted(error) => {
                self.is_connected = false;
                if take(&mut self.was_told_connected) {
                    self.interruption = Some(error.to_string());
                }
            }
            Progress::Frame { events, chunks } => {
                if !self.is_connected {
                    let is_resuming = self.carries_over_until_ms.is_some();
                    self.carries_over_until_ms =
                        Some(if is_resuming { scene.now_ms.saturating_add(CARRY_OVER_MS) } else { 0 });
                }
                (self.is_connected, self.committed) = (true, self.committed.max(scene.committed));
                self.told.suspect(chunks, scene);
                events.into_iter().for_each(|event| self.note_event(event));
            }
        }
    }

    fn note_event(&mut self, event: SceneEvent) {
        let (input, json) = match event {
            SceneEvent::Game(json) => (None, json),
            SceneEvent::Reply(input, json) => (Some(input), json),
            SceneEvent::DoorOpened => return (self.has_opened_door, self.is_in_doorway) = (true, true),
            SceneEvent::DoorClosed => return self.is_in_doorway = false,
            _ => return,
        };
        self.message_bytes = self.message_bytes.saturating_add(json.len() + size_of::<Event>());
        if self.message_bytes > WAITING_BYTES {
            return self.lost += 1;
        }
        self.messages.push(|batch| match input {
            Some(input) => Event::Reply { input, json: batch.text(json) },
            None => Event::Game { json: batch.text(json) },
        });
    }

    pub fn tell(&mut self, scene: &Scene) -> Batch {
        let mut batch = Batch::default();
        if let Some(reason) = self.interruption.take() {
            batch.push(|batch| Event::Reconnecting { reason: batch.text(reason) });
        }
        if let Some(joined) = scene.joined.as_ref().filter(|_| self.is_connected && !self.was_told_connected)
        {
            self.was_told_connected = true;
            let world = joined.world.unwrap_or_default();
            batch.push(|batch| Event::Joined {
                avatar: joined.avatar,
                seed: world.seed,
                chunk_size: world.chunk_size,
                view_radius: joined.view_radius,
                player: batch.text(&joined.player),
                tick_hz: joined.tick_hz,
            });
        }
        if take(&mut self.has_opened_door) && !self.was_told_in_doorway {
            self.was_told_in_doorway = true;
            batch.events.push(Event::DoorOpened);
        }
        if Some(scene.now_ms) >= self.carries_over_until_ms {
            self.told.tell_losses(scene, &mut batch);
        }
        self.told.tell_gains(scene, &mut batch);
        if !self.is_in_doorway && take(&mut self.was_told_in_doorway) {
            batch.events.push(Event::DoorClosed);
        }
        batch.append(take(&mut self.messages));
        if self.lost > 0 {
            batch.events.push(Event::Lost { count: take(&mut self.lost) });
        }
        (self.is_waiting, self.message_bytes) = (false, 0);
        batch.numbers = Update {
            applied: scene.applied.max(self.committed),
            committed: self.committed,
            server_time_ms: scene.now_ms,
            world_time_ms: scene.world_time().0,
            ..Update::default()
        };
        batch
    }
}
