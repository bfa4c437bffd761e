//! Channels, replies and moderation.

use std::{sync::Arc, time::Duration};

use leasehold_world::{
    Digest, UnitId,
    limits::{CHANNEL_NAME_BYTES, CHANNELS, SMALL_VALUE_BYTES},
    moderation::{Sanction, SanctionKind},
    parcel::Parcel,
};

use crate::{Context, EntityContext, Game, value};

fn channel_name(name: &str) -> Arc<str> {
    assert!(name.len() <= CHANNEL_NAME_BYTES, "a channel's name may have {CHANNEL_NAME_BYTES} bytes at most");
    name.into()
}

impl<G: Game> Context<'_, G> {
    /// Sends an event to the connected players who are in a channel, on any gateway, after the commit.
    pub fn emit_in(&mut self, channel: &str, event: &G::Event) {
        self.host.emit_in(channel_name(channel), value::encode("an event", event, SMALL_VALUE_BYTES));
    }

    /// Ends a player's session after this step is committed. They are shown the reason, and may log in again.
    pub fn kick(&mut self, player: &str, reason: &str) {
        self.sanction(player, reason, SanctionKind::Kick);
    }

    /// A kick that also refuses logins and resumes, for a time or for good. It replaces any earlier ban.
    pub fn ban(&mut self, player: &str, reason: &str, time: Option<Duration>) {
        self.sanction(player, reason, SanctionKind::Ban(time));
    }

    /// Lifts a ban, after this step is committed.
    pub fn unban(&mut self, player: &str) {
        self.sanction(player, "", SanctionKind::Unban);
    }

    fn sanction(&mut self, player: &str, reason: &str, kind: SanctionKind) {
        let sanction = Sanction::new(player, reason, kind).unwrap_or_else(|fault| panic!("{fault}"));
        self.post(
            vec![UnitId::Player(Digest::of(player)).into()],
            Parcel::Sanction(sanction.into()),
            reason.len(),
        );
    }
}

impl<G: Game> EntityContext<'_, G> {
    /// Answers the input that this step is for, once, after the commit.
    pub fn reply(&mut self, reply: &G::Event) {
        self.context.host.reply_to_input(self.id, value::encode("a reply", reply, SMALL_VALUE_BYTES));
    }

    /// Those that this avatar is in.
    pub fn channels(&self) -> &[Arc<str>] {
        &self.soul().channels
    }

    /// An avatar stays in a channel through logouts, until it leaves.
    pub fn join_channel(&mut self, channel: &str) {
        assert!(self.player().is_some(), "only an avatar can join a channel");
        if !self.channels().iter().any(|own| **own == *channel) {
            assert!(self.channels().len() < CHANNELS, "the limit is {CHANNELS} channels an avatar");
            self.soul_mut().channels =
                self.channels().iter().cloned().chain([channel_name(channel)]).collect();
        }
    }

    /// Leaving one that it is not in is harmless.
    pub fn leave_channel(&mut self, channel: &str) {
        if self.channels().iter().any(|own| **own == *channel) {
            self.soul_mut().channels =
                self.channels().iter().filter(|own| ***own != *channel).cloned().collect();
        }
    }
}
