//! Moderators kick and ban from inside the game, and nobody else may log in under a name that looks like one.

use std::time::Duration;

use leasehold::{
    Context, EntityContext, Failure, Game, Site,
    limits::{PLAYER_NAME_BYTES, REASON_BYTES},
};
use serde::{Deserialize, Serialize};

pub struct Moderated {
    pub moderators: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Action {
    Kick,
    Ban { hours: Option<u16> },
    Unban,
}

#[derive(Serialize, Deserialize)]
pub struct Ruling {
    pub player: String,
    pub reason: String,
    pub action: Action,
}

impl Moderated {
    fn is_moderator(&self, player: &str) -> bool {
        self.moderators.iter().any(|name| name == player)
    }
}

impl Game for Moderated {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = ();
    type Input = Ruling;
    type Message = ();
    /// Whether a ruling was carried out.
    type Event = bool;

    fn generate(&self, _: &mut Site) {}

    fn login(&self, _: &mut Context<'_, Self>, player: &str) -> Result<(), Failure> {
        if player.to_lowercase().contains("moderator") && !self.is_moderator(player) {
            return Err("that name is kept for staff".into());
        }
        Ok(())
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, Ruling { player, reason, action }: Ruling) {
        let fits = (1..=PLAYER_NAME_BYTES).contains(&player.len()) && reason.len() <= REASON_BYTES;
        if !fits || !cx.player().is_some_and(|own| self.is_moderator(own)) {
            return cx.reply(&false);
        }
        match action {
            Action::Kick => cx.kick(&player, &reason),
            Action::Ban { hours } => cx.ban(&player, &reason, hours.map(u64::from).map(Duration::from_hours)),
            Action::Unban => cx.unban(&player),
        }
        cx.reply(&true);
    }
}
