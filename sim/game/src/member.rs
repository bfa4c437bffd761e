use std::marker::PhantomData;

use leasehold_world::{
    EntityId, Name, WorldTime,
    door::Spot,
    entity::Presence,
    limits::LOOK_UP_BYTES,
    parcel::{Glimpse, Parcel},
};

use crate::{Context, Game, value};

/// An entity that was looked up, as of its last commit. One that sleeps has not caught up.
pub struct Member<G> {
    glimpse: Glimpse,
    game: PhantomData<G>,
}

impl<G: Game> Context<'_, G> {
    /// Finds an entity wherever it is, without waking it. The result comes once, to [`Game::looked_up`].
    pub fn look_up(&mut self, entity: EntityId) {
        let route = [vec![entity.into()], self.me.way_back()].concat();
        self.post(route, Parcel::LookUp { entity, by: self.me }, LOOK_UP_BYTES);
    }
}

impl<G: Game> Member<G> {
    pub(crate) fn new(glimpse: Glimpse) -> Self {
        Self { glimpse, game: PhantomData }
    }

    /// Whether it is live, hibernated or away.
    pub fn presence(&self) -> Presence {
        self.glimpse.soul.presence(self.glimpse.is_loaded)
    }

    /// As it was spawned.
    pub fn kind(&self) -> &str {
        self.glimpse.soul.kind.as_str()
    }

    /// Its space and position.
    pub fn spot(&self) -> Spot {
        Spot { space: self.glimpse.soul.space, position: self.glimpse.body.motion.position }
    }

    /// The map that it is in.
    pub fn map(&self) -> Option<Name> {
        self.glimpse.soul.map
    }

    /// The player's name, if it is an avatar.
    pub fn player(&self) -> Option<&str> {
        self.glimpse.soul.player().map(|name| &**name)
    }

    /// The world time that it has been simulated or caught up to.
    pub fn time(&self) -> WorldTime {
        self.glimpse.body.time
    }

    /// `None` if it has slept since an earlier [`STATE_VERSION`](Game::STATE_VERSION).
    pub fn public(&self) -> Option<&G::Public> {
        (self.glimpse.soul.state_version >= G::STATE_VERSION)
            .then(|| value::view::<G>(&self.glimpse.soul.public))
    }
}
