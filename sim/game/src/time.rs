//! The world clock and sleep, as steps see them.

use leasehold_world::{WorldTime, entity::Due, limits::SLEEP_HOURS};

use crate::{Context, EntityContext, Game, Wake};

impl<G: Game> Context<'_, G> {
    /// The world clock. It never runs backwards.
    pub fn world_time(&self) -> WorldTime {
        self.host.world_time()
    }

    /// In [`Game::message`], the world time at which the message was sent. Otherwise the present.
    pub fn sent_at(&self) -> WorldTime {
        self.sent_at.unwrap_or(self.world_time())
    }

    /// As [`set_timer`](Self::set_timer), by the world clock, so it follows skips and changes of speed.
    pub fn set_alarm(&mut self, key: &str, at: WorldTime, wake: Wake, message: &G::Message) {
        self.put_timer(key, Due::World(at), wake, message);
    }
}

impl<G: Game> EntityContext<'_, G> {
    /// Puts this avatar to sleep, and with `hours` asks to skip that many. Once every connected player is
    /// asleep, the smallest request is granted. Sleep is not saved, and does not stop inputs.
    pub fn sleep(&mut self, hours: Option<u32>) {
        assert!(self.player().is_some(), "only an avatar can sleep");
        let is_allowed = hours.is_none_or(|hours| (1..=SLEEP_HOURS).contains(&hours));
        assert!(is_allowed, "a player may ask to skip 1 to {SLEEP_HOURS} hours");
        self.context.host.set_sleep(self.id, Some(hours));
    }

    /// It also withdraws the request.
    pub fn wake_up(&mut self) {
        self.context.host.set_sleep(self.id, None);
    }

    /// Whether the game or a forced skip has put this avatar to sleep.
    pub fn is_asleep(&self) -> bool {
        self.host.is_asleep(self.id)
    }
}
