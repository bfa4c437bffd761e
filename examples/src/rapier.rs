//! Rapier as a game's physics. The balls that this worker may move are dynamic bodies, all other solid
//! entities and ghosts are kinematic, and obstacles are fixed.

use std::collections::BTreeMap;

use leasehold::{ChunkId, DVec2, DVec3, EntityId, Game, Physics, Seen, Shape, Site, SpaceContext};
use rapier3d_f64::prelude::{
    CoefficientCombineRule, ColliderBuilder, ColliderHandle, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle,
    SharedShape, Vector,
};

/// The kind of entity that rapier moves.
pub const BALL: &str = "ball";
/// So that a body with a radius of 0.5 has its centre at a height of zero.
const GROUND: f64 = -0.5;
/// Well under the limit of half of `ghost_range` a tick, past which `set_velocity` panics.
const TOP_SPEED: f64 = 40.0;
const STEPS_PER_TICK: u32 = 3;

pub struct Rapier {
    world: PhysicsWorld,
    obstacles: BTreeMap<ChunkId, Vec<ColliderHandle>>,
    bodies: BTreeMap<EntityId, RigidBodyHandle>,
}

impl Default for Rapier {
    fn default() -> Self {
        let mut world = PhysicsWorld::new();
        let ground = ColliderBuilder::new(SharedShape::halfspace(Vector::Y)).translation(Vector::Y * GROUND);
        world.insert_collider(ground, None);
        Self { world, obstacles: BTreeMap::new(), bodies: BTreeMap::new() }
    }
}

impl<G: Game> Physics<G> for Rapier {
    fn chunk_arrived(&mut self, site: &Site, obstacles: &[Shape]) {
        let colliders = obstacles.iter().map(|shape| self.world.insert_collider(collider(shape), None));
        self.obstacles.insert(site.chunk, colliders.collect());
    }

    fn chunk_left(&mut self, chunk: ChunkId) {
        for collider in self.obstacles.remove(&chunk).into_iter().flatten() {
            self.world.remove_collider(collider);
        }
    }

    fn step(&mut self, cx: &mut SpaceContext<'_, G>) {
        let mut gone = std::mem::take(&mut self.bodies);
        for seen in cx.bodies().iter().filter(|seen| seen.radius() > 0.0) {
            let is_ours = seen.kind() == BALL && cx.entity(seen.id()).is_some();
            let body = self.follow(seen, is_ours, gone.remove(&seen.id()));
            self.bodies.insert(seen.id(), body);
        }
        gone.into_values().for_each(|body| _ = self.world.remove_body(body));

        self.world.integration_parameters.dt = (cx.tick_length() / STEPS_PER_TICK).as_secs_f64();
        (0..STEPS_PER_TICK).for_each(|_| self.world.step());

        for (&id, &handle) in &self.bodies {
            let body = &self.world.bodies[handle];
            if body.is_dynamic() {
                let has_moved = cx.move_to(id, from_rapier(body.translation()));
                let velocity = if has_moved { from_rapier(body.linvel()) } else { DVec3::ZERO };
                cx.entity(id).expect("it is ours").set_velocity(velocity.clamp_length_max(TOP_SPEED));
            }
        }
    }
}

impl Rapier {
    /// The entity is the truth and its body a copy, so a handover, a teleport and a rebuild need no more.
    fn follow<G: Game>(
        &mut self,
        seen: &Seen<G>,
        is_dynamic: bool,
        known: Option<RigidBodyHandle>,
    ) -> RigidBodyHandle {
        let (position, velocity) = (to_rapier(seen.position), to_rapier(seen.velocity));
        if let Some(handle) = known {
            let body = &mut self.world.bodies[handle];
            if body.is_dynamic() == is_dynamic {
                body.set_translation(position, true);
                body.set_linvel(velocity, true);
                return handle;
            }
            self.world.remove_body(handle);
        }
        let body = if is_dynamic {
            // Entities have no spin. A ball that started without any would lose 2/7 of its speed to gain it.
            RigidBodyBuilder::dynamic().angvel(Vector::Y.cross(velocity) / seen.radius()).ccd_enabled(true)
        } else {
            RigidBodyBuilder::kinematic_velocity_based()
        };
        self.world.insert(body.translation(position).linvel(velocity), ColliderBuilder::ball(seen.radius())).0
    }
}

fn collider(shape: &Shape) -> ColliderBuilder {
    let collider = match shape {
        Shape::Box { min, max } => {
            let half = (*max - *min) / 2.0;
            ColliderBuilder::cuboid(half.x, half.y, half.z).translation(to_rapier(*min + half))
        }
        Shape::Sphere { centre, radius } => ColliderBuilder::ball(*radius).translation(to_rapier(*centre)),
        Shape::Polygon { points, bottom, top } => walls(points, *bottom, *top),
    };
    // Without friction a rolling ball does not climb what it hits.
    let slippery = collider.friction(0.0).friction_combine_rule(CoefficientCombineRule::Min);
    slippery.restitution(0.9).restitution_combine_rule(CoefficientCombineRule::Max)
}

/// An outline may be concave, so it is a mesh of its sides, with no lid.
fn walls(outline: &[DVec2], bottom: f64, top: f64) -> ColliderBuilder {
    let corners = outline.iter().flat_map(|point| [bottom, top].map(|y| Vector::new(point.x, y, point.y)));
    let count = 2 * outline.len() as u32;
    let strip = (0..count).map(|first| [first, (first + 1) % count, (first + 2) % count]);
    ColliderBuilder::trimesh(corners.collect(), strip.collect()).expect("a polygon has sides")
}

// Rapier has its own version of glam.
fn to_rapier(vector: DVec3) -> Vector {
    vector.to_array().into()
}

fn from_rapier(vector: Vector) -> DVec3 {
    vector.to_array().into()
}
