use std::f64::consts::TAU;

use leasehold_plan::Plan;
use leasehold_world::{
    Bounds, ChunkId, DVec3, GridError, Name, Rejection, Space,
    entity::{Audience, Motion, Soul, Standing},
    limits::{COORDINATE, NAME_LIST_BYTES, PRIVATE_STATE_BYTES, PUBLIC_STATE_BYTES},
};

use crate::{Game, value};

/// An entity that is yet to be placed. Start from [`Spawn::new`], and set the other fields as needed.
pub struct Spawn<G: Game> {
    /// The game's own name for its sort, which players are sent.
    pub kind: Name,
    /// `None` is the space of the step that spawns it, or else the overworld.
    pub space: Option<Space>,
    /// If this spot is blocked, up to 64 others near it are tried.
    pub position: DVec3,
    /// Units a second.
    pub velocity: DVec3,
    /// In radians, from the x axis towards the z axis.
    pub heading: f64,
    /// Above zero, it is solid: it stops at obstacles and other solid entities, and they at it.
    pub radius: f64,
    /// What all who are near it see.
    pub public: G::Public,
    /// What only game code and its own player see.
    pub private: G::Private,
    /// The players who are sent it.
    pub audience: Audience,
    /// For zones' entry rules.
    pub groups: Vec<String>,
    /// For a projectile or the like. It appears right at its position on the next tick, is never stored, and
    /// vanishes in a crash or when its chunk is released. What it sends is durable, but nothing can be sent to it.
    pub is_transient: bool,
}

impl<G: Game> Spawn<G> {
    /// `kind` is 1 to 32 of a-z, 0-9, `-` and `_`.
    pub fn new(kind: &str, position: DVec3) -> Self {
        Self {
            kind: name(kind),
            space: None,
            position,
            velocity: DVec3::ZERO,
            heading: 0.0,
            radius: 0.0,
            public: G::Public::default(),
            private: G::Private::default(),
            audience: Audience::Everyone,
            groups: Vec::new(),
            is_transient: false,
        }
    }

    pub(crate) fn build(self, plan: &Plan, home: Space, standing: Standing) -> (Soul, Motion) {
        let (space, largest) = (self.space.unwrap_or(home), plan.largest_radius());
        let motion = Motion {
            position: self.position,
            velocity: self.velocity,
            heading: self.heading.rem_euclid(TAU),
        };
        locate(plan, home, space, self.position);
        check_velocity(plan, self.velocity);
        check_heading(self.heading);
        check_audience(&self.audience);
        check_names(&self.groups);
        assert!(
            (0.0..=largest).contains(&self.radius),
            "the radius is {:?}, and must be from 0 to {largest}, a quarter of ghost_range",
            self.radius
        );
        assert!(!self.is_transient || standing != Standing::Stored, "an avatar cannot be transient");
        let soul = Soul {
            kind: self.kind,
            space,
            radius: self.radius,
            hop: 0,
            standing,
            state_version: G::STATE_VERSION,
            public: value::store::<G, _>("public state", &self.public, PUBLIC_STATE_BYTES),
            private: value::store::<G, _>("private state", &self.private, PRIVATE_STATE_BYTES),
            audience: self.audience,
            groups: self.groups,
            channels: Default::default(),
            viewers: None,
            is_despawned: false,
            late_hooks: 0,
            is_transient: self.is_transient,
            timers: Default::default(),
            zone: None,
            map: None,
            slot: None,
            lodges_until: None,
            carries: None,
            detours: 0,
            is_evicted: false,
            doors: 0,
            ticket: 0,
            teleport: None,
            avatar: None,
            parked: None,
        };
        (soul, motion)
    }

    pub(crate) fn unbuild(soul: &Soul, Motion { position, velocity, heading }: Motion) -> Self {
        Self {
            kind: soul.kind,
            space: Some(soul.space),
            position,
            velocity,
            heading,
            radius: soul.radius,
            public: value::whole_state::<G, _>(&soul.public),
            private: value::whole_state::<G, _>(&soul.private),
            audience: soul.audience.clone(),
            groups: soul.groups.clone(),
            is_transient: soul.is_transient,
        }
    }
}

pub(crate) fn name(text: &str) -> Name {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

/// Scratch spaces have rules of their own, so nothing passes between one of them and the game.
pub(crate) fn require_reachable(plan: &Plan, home: Space, chunk: ChunkId) -> Result<(), Rejection> {
    if chunk.space != home && (chunk.space.is_scratch() || home.is_scratch()) {
        return Err(Rejection::UnknownSpace(name(&chunk.space.to_string())));
    }
    plan.require_chunk(chunk)
}

pub(crate) fn locate(plan: &Plan, home: Space, space: Space, position: DVec3) -> ChunkId {
    check_position(position);
    let chunk = plan.grid.chunk_of(space, position);
    require_reachable(plan, home, chunk).unwrap_or_else(|error| panic!("{error}"));
    chunk
}

pub(crate) fn check_position(position: DVec3) {
    assert!(
        Bounds::around(position, 0.0).is_within_limit(),
        "the position {:?} is not within ±{COORDINATE}",
        position.to_array()
    );
}

pub(crate) fn check_radius(radius: f64, limit: f64) {
    assert!((0.0..=limit).contains(&radius), "{}", GridError::Radius { given: radius, limit });
}

pub(crate) fn check_velocity(plan: &Plan, velocity: DVec3) {
    let limit = plan.reach() * f64::from(plan.tick_hz);
    assert!(
        velocity.length() <= limit,
        "the velocity {:?} is past the limit of {limit}, half of ghost_range a tick",
        velocity.to_array()
    );
}

pub(crate) fn check_heading(heading: f64) {
    assert!(heading.is_finite(), "the heading is {heading}");
}

pub(crate) fn check_names(names: &[impl AsRef<str>]) {
    let bytes: usize = names.iter().map(|name| name.as_ref().len() + 1).sum();
    assert!(bytes <= NAME_LIST_BYTES, "a list of names may have {NAME_LIST_BYTES} bytes at most");
}

pub(crate) fn check_audience(audience: &Audience) {
    if let Audience::Only(names) | Audience::Except(names) = audience {
        check_names(names);
    }
}
