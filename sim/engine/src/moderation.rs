//! Kicks and bans, in the player's record. Every login and resume passes through that.

use leasehold_world::{
    UnitId,
    broadcast::Broadcast,
    moderation::{Ban, Sanction, SanctionKind},
    parcel::Parcel,
    player::Dismissal,
};

use crate::state::State;

impl State {
    pub fn sanction(&mut self, record: UnitId, Sanction { player, reason, kind }: Sanction) {
        let why = match kind {
            SanctionKind::Unban => return self.change_desk(record).ban = None,
            SanctionKind::Kick => Dismissal::Kicked(reason),
            SanctionKind::Ban(time) => {
                let ban = Ban {
                    player: player.clone(),
                    reason: reason.clone(),
                    until: time.map(|time| self.now + time),
                };
                self.change_desk(record).ban = Some(ban.into());
                Dismissal::Banned(reason)
            }
        };
        if let Some(avatar) = self.units[&record].desk.avatar {
            self.send(avatar, Parcel::Dismiss(why.clone()));
            // The parcel is sure to come, but waits while the avatar is being placed or its worker is replaced.
            self.broadcasts.push(Broadcast::Dismiss(player, why));
        }
    }

    /// Gives the reason of the ban that is in force, and forgets one that has run out.
    pub fn review_ban(&mut self, record: UnitId) -> Option<String> {
        let ban = self.units[&record].desk.ban.as_ref()?;
        if ban.holds_at(self.now) {
            return Some(ban.reason.clone());
        }
        self.change_desk(record).ban = None;
        None
    }
}
