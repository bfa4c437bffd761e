//! The mirrored entities as every player's frame reads them: small, close together, and made once a tick.

use leasehold_proto::scene::{Pose, Step};
use leasehold_world::{DVec3, Space, entity::Audience, mirror::Mirror};

/// An entity that moves this far in a tick may have come into anybody's view.
const LEAP: f64 = 4.0;
/// One that moves this far leaves every view and enters again, so that differences fit in 32 bits.
const LONGEST_MOVE: f64 = 1e5;

/// The low 32 bits of a [`Pose`]: x, y, z and heading. Differences between near ones are exact.
pub type ShortPose = [i32; 4];

pub fn shorten(pose: Pose) -> ShortPose {
    [pose.at[0] as i32, pose.at[1] as i32, pose.at[2] as i32, pose.heading as i32]
}

/// All that most frames need of an entity.
#[derive(Clone, Copy, Default)]
pub struct Shown {
    pub pose: ShortPose,
    /// Rises by one in each tick in which anything about the slot changes.
    pub version: u32,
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
    pub position: DVec3,
}

/// By slot of the mirror.
#[derive(Default)]
pub struct Board {
    pub shown: Vec<Shown>,
    pub tenants: Vec<Tenant>,
    /// The slots whose entities have appeared or leapt in this tick.
    pub arrivals: Vec<usize>,
    last_generation: u32,
}

impl Board {
    pub fn prepare(&mut self, mirror: &Mirror) {
        self.shown.resize(mirror.slot_limit(), Shown::default());
        self.tenants.resize(mirror.slot_limit(), Tenant::default());
        self.arrivals.clear();
        for (slot, (shown, tenant)) in self.shown.iter_mut().zip(&mut self.tenants).enumerate() {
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
                    (tenant.position, tenant.revision, pose) =
                        (motion.position, entity.revision, shorten(Pose::of(motion)));
                    shown.is_restricted = entity.sighting.audience != Audience::Everyone;
                }
            }
            let is_only_motion = (tenant.generation, tenant.revision) == before;
            if !is_only_motion || pose != shown.pose {
                shown.step = Step::new(slot as u32, shown.pose, pose).filter(|_| is_only_motion);
                tenant.earlier_pose = std::mem::replace(&mut shown.pose, pose);
                shown.version = shown.version.wrapping_add(1);
            }
        }
    }
}
