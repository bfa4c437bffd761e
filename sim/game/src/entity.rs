use std::f64::consts::TAU;

use leasehold_world::{
    DVec3, EntityId, Name, Space,
    door::Spot,
    entity::{Audience, Soul},
    limits::{PRIVATE_STATE_BYTES, PUBLIC_STATE_BYTES},
};

use crate::{Context, Game, context::deref_to_context, erased::Exit, spawn, value};

/// The [`Context`] of an entity's step. Others of its chunk are reached through [`Context::entity`].
pub struct EntityContext<'a, G: Game> {
    pub(crate) context: Context<'a, G>,
    pub(crate) id: EntityId,
}
deref_to_context!(EntityContext);

impl<G: Game> EntityContext<'_, G> {
    /// It stays for the entity's life, and is never reused.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// As it was spawned.
    pub fn kind(&self) -> &str {
        self.soul().kind.as_str()
    }

    /// The player's name, if this is an avatar.
    pub fn player(&self) -> Option<&str> {
        self.soul().player().map(|name| &**name)
    }

    /// False while it is stowed, or its player is away. It then gets only messages, timers and catch-up.
    pub fn is_in_world(&self) -> bool {
        self.soul().is_live()
    }

    /// In its space, with y up.
    pub fn position(&self) -> DVec3 {
        self.host.motion(self.id).position
    }

    /// Units a second.
    pub fn velocity(&self) -> DVec3 {
        self.host.motion(self.id).velocity
    }

    /// From 0 up to a full turn, in radians from the x axis towards the z axis.
    pub fn heading(&self) -> f64 {
        self.host.motion(self.id).heading
    }

    /// Units a second. Plain motion is streamed ahead of the store, and a crash may rewind it by a second.
    pub fn set_velocity(&mut self, velocity: DVec3) {
        spawn::check_velocity(self.plan(), velocity);
        self.context.host.motion_mut(self.id).velocity = velocity;
    }

    /// In radians. It is plain motion, like the velocity.
    pub fn set_heading(&mut self, heading: f64) {
        spawn::check_heading(heading);
        self.context.host.motion_mut(self.id).heading = heading.rem_euclid(TAU);
    }

    /// The state that all who are near it see.
    pub fn public(&self) -> &G::Public {
        value::state::<G, _>(&self.soul().public)
    }

    /// The state that only game code and its own player see.
    pub fn private(&self) -> &G::Private {
        value::state::<G, _>(&self.soul().private)
    }

    /// Storing the same value again costs no commit, here and below.
    pub fn edit_public<T>(&mut self, edit: impl FnOnce(&mut G::Public) -> T) -> T {
        let mut state = self.public().clone();
        let result = edit(&mut state);
        let doc = value::replace::<G, _>("public state", &self.soul().public, &state, PUBLIC_STATE_BYTES);
        if doc != self.soul().public {
            self.soul_mut().public = doc;
        }
        result
    }

    /// As [`edit_public`](Self::edit_public).
    pub fn edit_private<T>(&mut self, edit: impl FnOnce(&mut G::Private) -> T) -> T {
        let mut state = self.private().clone();
        let result = edit(&mut state);
        let doc = value::replace::<G, _>("private state", &self.soul().private, &state, PRIVATE_STATE_BYTES);
        if doc != self.soul().private {
            self.soul_mut().private = doc;
        }
        result
    }

    /// Players outside the audience are sent nothing about this entity.
    pub fn set_audience(&mut self, audience: Audience) {
        spawn::check_audience(&audience);
        if audience != self.soul().audience {
            self.soul_mut().audience = audience;
        }
    }

    /// What zones' entry rules know it by.
    pub fn groups(&self) -> &[String] {
        &self.soul().groups
    }

    /// For zones' entry rules. A teleport that is under way is judged anew.
    pub fn set_groups(&mut self, groups: Vec<String>) {
        spawn::check_names(&groups);
        if groups != self.groups() {
            self.soul_mut().groups = groups;
            self.context.host.reserve_anew(self.id);
        }
    }

    /// The zone that the game has been told this entity is in.
    pub fn zone(&self) -> Option<Name> {
        self.soul().zone
    }

    /// Moves the entity to a free spot at or near `target`, all or nothing. The result comes to
    /// [`Game::teleported`].
    pub fn teleport(&mut self, space: Space, target: DVec3) {
        self.require_lasting();
        spawn::locate(self.plan(), self.space(), space, target);
        self.context.host.teleport(self.id, Spot { space, position: target });
    }

    /// Removes the entity after this step. An avatar cannot be removed.
    pub fn despawn(&mut self) {
        assert!(self.player().is_none(), "an avatar cannot be despawned; teleport it instead");
        self.context.host.exit(self.id, Exit::Despawn);
    }

    pub(crate) fn require_lasting(&self) {
        assert!(!self.soul().is_transient, "a transient entity only moves by its velocity");
    }

    pub(crate) fn soul(&self) -> &Soul {
        self.host.soul(self.id)
    }

    pub(crate) fn soul_mut(&mut self) -> &mut Soul {
        self.context.host.soul_mut(self.id)
    }
}
