//! Moves an entity by its velocity. It slides along what is in its way, and waits at the edge of a chunk
//! that is not ready.

use std::sync::Arc;

use leasehold_world::{
    Bounds, ChunkId, DVec2, DVec3, EntityId, Name, Shape, UnitId, Vec3Swizzles, entity::Soul,
};

use crate::state::State;

/// The turns that are tried when the way is blocked, in radians.
const SLIDES: [f64; 7] = [0.0, 0.5, -0.5, 1.0, -1.0, 1.4, -1.4];
/// A fast or small body goes in parts, so that it does not jump over things.
const MOST_PARTS: f64 = 32.0;
/// The length of a part for an entity that is not solid, which matters only at guarded zones.
const POINT_STRIDE: f64 = 0.5;

impl State {
    pub fn move_to(&mut self, id: EntityId, position: DVec3) {
        let before = std::mem::replace(&mut self.change_motion(id).position, position);
        if before != position && self.entities[&id].soul.radius > 0.0 {
            self.trails.record(id, self.tick, before, position);
        }
        self.reindex(id);
    }

    /// It stops early where it is due to change chunk.
    pub fn advance(&mut self, id: EntityId, ticks: u32) {
        if self.entities[&id].displaced_in == self.tick {
            return;
        }
        for left in (0..ticks).rev() {
            self.advance_once(id);
            let entity = &self.entities[&id];
            if left > 0
                && self.plan.grid.distance(entity.chunk(), entity.body.motion.position) > self.plan.overhang()
            {
                break;
            }
        }
    }

    fn advance_once(&mut self, id: EntityId) {
        let entity = &self.entities[&id];
        let travel = entity.body.motion.velocity / f64::from(self.plan.tick_hz);
        if travel == DVec3::ZERO {
            return;
        }
        let (home, soul, start) = (entity.chunk(), &*entity.soul, entity.body.motion.position);
        let stride = if soul.radius > 0.0 { soul.radius } else { POINT_STRIDE };
        let parts = (travel.length() / stride).ceil().clamp(1.0, MOST_PARTS);
        let mut position = start;
        for _ in 0..parts as u32 {
            let mut tries = SLIDES.iter().map(|turn| position + slide(travel / parts, *turn));
            match tries.find(|next| self.can_step(id, soul, home, position, *next)) {
                Some(next) => position = next,
                None => break,
            }
        }
        if position != start {
            self.move_to(id, position);
        }
    }

    /// For physics, which answers for obstacles and bodies itself.
    pub fn may_be_put_at(&self, id: EntityId, to: DVec3) -> bool {
        let (entity, farthest) = (&self.entities[&id], self.plan.ghost_range / 2.0);
        let (home, from) = (entity.chunk(), entity.body.motion.position);
        from.distance(to) <= farthest
            && self.plan.grid.distance(home, to) <= farthest + self.plan.overhang()
            && self.may_enter(&entity.soul, home, from, to)
    }

    fn may_enter(&self, soul: &Soul, home: ChunkId, from: DVec3, to: DVec3) -> bool {
        let grid = self.plan.grid;
        let chunk = grid.chunk_of(home.space, to);
        let is_leaving = chunk != home && grid.distance(home, to) > grid.distance(home, from);
        let player = soul.player().map(|name| &**name);
        Bounds::around(to, 0.0).is_within_limit()
            && (!is_leaving || self.is_open(chunk))
            && self.forbidding_zones(home, player, &soul.groups, to).all(|(_, shape)| shape.contains(from))
    }

    /// What a body already overlaps never holds it, so long as it goes no deeper.
    fn can_step(&self, id: EntityId, soul: &Soul, home: ChunkId, from: DVec3, to: DVec3) -> bool {
        let is_blocked = || {
            self.obstacles_near(home, to, soul.radius).any(|shape| shape.distance(to) < shape.distance(from))
                || self.has_body_near(id, home, to, soul.radius, |other| {
                    other.distance(to) < other.distance(from)
                })
        };
        self.may_enter(soul, home, from, to) && (soul.radius == 0.0 || !is_blocked())
    }

    /// The zones at `point` that do not admit this entity. `home` must be held, and near.
    pub fn forbidding_zones<'a>(
        &'a self,
        home: ChunkId,
        player: Option<&'a str>,
        groups: &'a [String],
        point: DVec3,
    ) -> impl Iterator<Item = (Name, &'a Shape)> {
        let zones = self.units[&UnitId::Chunk(home)].zones.iter();
        zones
            .filter(move |(_, zone)| !zone.admits(player, groups) && zone.shape.contains(point))
            .map(|(name, zone)| (*name, &zone.shape))
    }

    /// The chunks whose obstacles and bodies a body here could touch.
    pub fn chunks_around(
        &self,
        home: ChunkId,
        centre: DVec3,
        radius: f64,
    ) -> impl Iterator<Item = ChunkId> + use<> {
        let reach =
            if radius > 0.0 { radius + self.plan.largest_radius() + self.plan.overhang() } else { 0.0 };
        self.plan.grid.chunks_in(home.space, Bounds::around(centre, reach))
    }

    pub fn obstacles_near(&self, home: ChunkId, centre: DVec3, radius: f64) -> impl Iterator<Item = &Shape> {
        let obstacles =
            self.chunks_around(home, centre, radius).flat_map(|chunk| self.known_obstacles(chunk));
        obstacles.filter(move |shape| shape.distance(centre) < radius)
    }

    /// Whether a body here overlaps a solid entity, ghost or reserved spot whose centre `counts`.
    pub fn has_body_near(
        &self,
        id: EntityId,
        home: ChunkId,
        centre: DVec3,
        radius: f64,
        counts: impl Fn(DVec3) -> bool,
    ) -> bool {
        let bounds = Bounds::around(centre, radius + self.plan.largest_radius());
        let mut found = false;
        let mut offer = |other: EntityId, position: DVec3, other_radius: f64| {
            found |= other != id
                && other_radius > 0.0
                && position.distance(centre) < radius + other_radius
                && counts(position);
        };
        self.each_local(home.space, bounds, |other, entity| {
            offer(other, entity.body.motion.position, entity.soul.radius)
        });
        self.each_ghost(home.space, bounds, |ghost| {
            offer(ghost.sighting.id, ghost.sighting.motion.position, ghost.sighting.radius)
        });
        self.reserved_spots(home.space).for_each(|(other, position, radius)| offer(other, position, radius));
        found
    }

    /// Call it when the terrain or the collision has changed, or the game has changed an obstacle.
    pub fn gather_obstacles(&mut self, id: UnitId) {
        let revision = self.new_revision();
        self.changed_chunks.extend(id.chunk());
        let unit = &mut self.units[&id];
        let generated = unit.loadout.terrain.iter().flat_map(|generated| &generated.obstacles);
        let kept =
            generated.filter(|(object, _)| !unit.desk.obstacles.contains_key(object)).map(|(_, shape)| shape);
        let all = unit.loadout.has_collision.then(|| kept.chain(unit.desk.obstacles.values().flatten()));
        unit.fixtures.obstacles = Arc::from_iter(all.into_iter().flatten().cloned());
        (unit.revisions.collision, unit.untold_fixtures) = (revision, true);
    }
}

/// What is left of `step` along a direction that is turned about the y axis.
fn slide(step: DVec3, turn: f64) -> DVec3 {
    if turn == 0.0 {
        return step;
    }
    let turned = DVec2::from_angle(turn).rotate(step.xz()) * turn.cos();
    DVec3::new(turned.x, 0.0, turned.y)
}
