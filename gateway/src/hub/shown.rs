//! The mirrored entities as every player's frame reads them: small, close together, and made once a tick.

use leasehold_proto::scene::{Pose, STEPS_PER_UNIT, Step};
use leasehold_world::{DVec3, Space, Vec3Swizzles, entity::Audience, mirror::Mirror, prefetch};

use super::atlas::Atlas;

/// An entity that moves this far in a tick may have come into anybody's view.
pub const LEAP: f64 = 4.0;
/// One that moves this far leaves every view and enters again, so that differences fit in 32 bits.
const LONGEST_MOVE: f64 = 1e5;
const SLOTS_AHEAD: usize = 8;

/// The low 32 bits of a [`Pose`]: x, y, z and heading. Differences between near ones are exact.
pub type ShortPose = [i32; 4];

pub fn shorten(pose: Pose) -> ShortPose {
    [pose.at[0] as i32, pose.at[1] as i32, pose.at[2] as i32, pose.heading as i32]
}

/// All that most frames need of an entity. It never straddles two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Shown {
    pub pose: ShortPose,
    /// Rises by one in each tick in which anything about the slot changes.
    pub version: u32,
    /// The last change was a move and nothing else.
    pub is_only_motion: bool,
    /// The last change, encoded once for all players, if it was only a short move.
    pub step: Option<Step>,
    pub is_restricted: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Tenant {
    serial: u64,
    /// Differs for each entity that has had the slot. Zero while it is vacant.
    pub generation: u32,
    pub revision: u64,
    /// As of the version before.
    pub earlier_pose: ShortPose,
    space: Space,
    position: DVec3,
}

impl Tenant {
    /// Whether short poses tell its distance from that place.
    pub fn is_comparable(&self, space: Space, position: DVec3) -> bool {
        self.space == space && (self.position - position).xz().abs().max_element() <= LONGEST_MOVE
    }
}

/// By slot of the mirror.
#[derive(Default)]
pub struct Board {
    pub shown: Vec<Shown>,
    pub tenants: Vec<Tenant>,
    /// The slots whose entities have appeared or leapt in this tick.
    pub arrivals: Vec<usize>,
    pub atlas: Atlas,
    last_generation: u32,
}

impl Board {
    pub fn prepare(&mut self, mirror: &Mirror, view_radius: f64) {
        self.shown.resize(mirror.slot_limit(), Shown::default());
        self.tenants.resize(mirror.slot_limit(), Tenant::default());
        self.arrivals.clear();
        self.atlas.clear((view_radius * STEPS_PER_UNIT).ceil() as i64);
        for (slot, (shown, tenant)) in self.shown.iter_mut().zip(&mut self.tenants).enumerate() {
            mirror.get(slot + SLOTS_AHEAD).into_iter().for_each(prefetch);
            let before = (tenant.generation, tenant.revision);
            let mut pose = shown.pose;
            match mirror.get(slot) {
                None => tenant.generation = 0,
                Some(entity) => {
                    let (motion, space) = (&entity.sighting.motion, entity.chunk.space);
                    let moved = (tenant.position - motion.position).abs().max_element();
                    let is_new =
                        tenant.serial != entity.serial || tenant.space != space || moved > LONGEST_MOVE;
                    if is_new {
                        self.last_generation = self.last_generation.checked_add(1).unwrap_or(1);
                        (tenant.serial, tenant.generation, tenant.space) =
                            (entity.serial, self.last_generation, space);
                    }
                    self.arrivals.extend((is_new || moved > LEAP).then_some(slot));
                    let whole_pose = Pose::of(motion);
                    self.atlas.add(slot, space, whole_pose);
                    (tenant.position, tenant.revision, pose) =
                        (motion.position, entity.revision, shorten(whole_pose));
                    shown.is_restricted = entity.sighting.audience != Audience::Everyone;
                }
            }
            let is_only_motion = (tenant.generation, tenant.revision) == before;
            if !is_only_motion || pose != shown.pose {
                shown.step = Step::new(slot as u32, shown.pose, pose).filter(|_| is_only_motion);
                shown.is_only_motion = is_only_motion;
                tenant.earlier_pose = std::mem::replace(&mut shown.pose, pose);
                shown.version = shown.version.wrapping_add(1);
            }
        }
        self.atlas.sort();
    }
}
