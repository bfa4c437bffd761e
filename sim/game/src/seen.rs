use std::{marker::PhantomData, ops::Deref, time::Duration};

use leasehold_world::{DVec3, EntityId, Name, entity::Motion, news::Sighting};

use crate::{Game, value};

/// An entity that a query found, read-only. It derefs to its [`Motion`].
pub struct Seen<G> {
    sighting: Sighting,
    age: Option<Duration>,
    game: PhantomData<G>,
}

impl<G: Game> Seen<G> {
    pub(crate) fn new((sighting, age): (Sighting, Option<Duration>)) -> Self {
        Self { sighting, age, game: PhantomData }
    }

    /// For [`Context::send`](crate::Context::send) and [`Context::entity`](crate::Context::entity).
    pub fn id(&self) -> EntityId {
        self.sighting.id
    }

    /// As it was spawned.
    pub fn kind(&self) -> &str {
        self.sighting.kind.as_str()
    }

    /// Above zero, it is solid.
    pub fn radius(&self) -> f64 {
        self.sighting.radius
    }

    /// The state that all who are near it see.
    pub fn public(&self) -> &G::Public {
        if self.age.is_some() && self.sighting.public.writer().state_version < G::STATE_VERSION {
            value::wait("a ghost's worker has yet to migrate it");
        }
        value::view::<G>(&self.sighting.public)
    }

    /// The player's name, if it is an avatar.
    pub fn player(&self) -> Option<&str> {
        self.sighting.player.as_deref()
    }

    /// The zone that the game has been told it is in.
    pub fn zone(&self) -> Option<Name> {
        self.sighting.zone
    }

    /// For a ghost, which another worker simulates: how long ago that worker was last heard.
    pub fn ghost_age(&self) -> Option<Duration> {
        self.age
    }

    /// From its centre.
    pub fn distance(&self, point: DVec3) -> f64 {
        self.position.distance(point)
    }
}

impl<G> Deref for Seen<G> {
    type Target = Motion;

    fn deref(&self) -> &Motion {
        &self.sighting.motion
    }
}
