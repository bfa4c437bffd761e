//! What one player is told about entities: the difference between the mirror and what they were last sent.
//!
//! A player who was not sent some ticks simply gets a larger difference, so nothing queues for them.

use leasehold_proto::{scene::Pose, v1};
use leasehold_world::{
    ChunkId, DVec2, EntityId, Vec3Swizzles,
    entity::Audience,
    mirror::{Mirror, Mirrored},
};

/// An entity leaves the view this much further out than it enters, so that one on the rim does not flicker.
pub const HYSTERESIS: f64 = 2.0;
/// About what these cost in a frame, beside the game's bytes.
const MOVE_BYTES: usize = 7;
const ENTER_BYTES: usize = 40;

/// The parts of a mirrored entity that every player's frame reads, close together.
#[derive(Clone, Copy, Default)]
struct Shown {
    place: DVec2,
    serial: u64,
    revision: u64,
    pose: Pose,
    is_restricted: bool,
}

/// What a player was last sent about one entity. Its slot in the mirror is its handle.
#[derive(Clone, Copy)]
struct Known {
    slot: usize,
    serial: u64,
    revision: u64,
    pose: Pose,
}

/// Something that there is to say about one entity.
struct Item {
    distance_squared: f64,
    slot: usize,
    /// Its index in `known`, unless it enters.
    known: Option<usize>,
    bytes: usize,
}

/// Working space that all players share.
#[derive(Default)]
pub struct Scratch {
    shown: Vec<Shown>,
    /// By slot: where the present player's `known` has it, if that is still true.
    index: Vec<usize>,
    still_visible: Vec<bool>,
    items: Vec<Item>,
}

impl Scratch {
    /// Call it once a tick, before any frame is made.
    pub fn prepare(&mut self, mirror: &Mirror) {
        self.shown.resize(mirror.slot_limit(), Shown::default());
        self.index.resize(mirror.slot_limit(), 0);
        for (slot, Mirrored { sighting, serial, revision, .. }) in mirror.all() {
            let (place, pose) = (sighting.motion.position.xz(), Pose::of(&sighting.motion));
            let is_restricted = sighting.audience != Audience::Everyone;
            self.shown[slot] = Shown { place, serial: *serial, revision: *revision, pose, is_restricted };
        }
    }
}

pub struct Viewpoint<'a> {
    pub player: &'a str,
    pub avatar: EntityId,
    pub place: DVec2,
    pub radius: f64,
    pub tick: u64,
    pub every_update: bool,
    pub budget: usize,
}

impl Viewpoint<'_> {
    /// Beyond half the radius motion goes on every second tick, and beyond three quarters on every fourth.
    fn is_due(&self, slot: usize, distance_squared: f64) -> bool {
        let is_beyond = |share: f64| !self.every_update && distance_squared > (share * self.radius).powi(2);
        let skipped = if is_beyond(0.75) { 3 } else { u64::from(is_beyond(0.5)) };
        (self.tick + slot as u64) & skipped == 0
    }
}

#[derive(Default)]
pub struct Sight {
    known: Vec<Known>,
}

impl Sight {
    pub fn update(
        &mut self,
        view: &Viewpoint<'_>,
        chunks: impl Iterator<Item = ChunkId>,
        mirror: &Mirror,
        scratch: &mut Scratch,
        frame: &mut v1::PlayerFrame,
    ) {
        self.known.iter().enumerate().for_each(|(index, known)| scratch.index[known.slot] = index);
        scratch.still_visible.clear();
        scratch.still_visible.resize(self.known.len(), false);
        scratch.items.clear();
        for chunk in chunks.filter_map(|chunk| mirror.chunk(chunk)) {
            chunk.slots.iter().for_each(|slot| self.consider(*slot, view, mirror, scratch));
        }
        if scratch.items.iter().map(|item| item.bytes).sum::<usize>() > view.budget {
            scratch.items.sort_unstable_by(|a, b| a.distance_squared.total_cmp(&b.distance_squared));
        }
        let mut spent = 0;
        frame.moves.reserve(5 * scratch.items.len());
        for item in &scratch.items {
            if spent >= view.budget {
                break;
            }
            spent += item.bytes;
            self.tell(item, &scratch.shown[item.slot], mirror, frame);
        }
        // Those that have just entered are at the end, and stay.
        let mut still_visible = scratch.still_visible.iter();
        let gone = self.known.extract_if(.., |_| still_visible.next() == Some(&false));
        frame.left.extend(gone.map(|known| known.slot as u32));
    }

    fn consider(&self, slot: usize, view: &Viewpoint<'_>, mirror: &Mirror, scratch: &mut Scratch) {
        let shown = &scratch.shown[slot];
        let distance_squared = shown.place.distance_squared(view.place);
        if distance_squared > (view.radius + HYSTERESIS).powi(2) {
            return;
        }
        let sighting = || &mirror.at(slot).sighting;
        if shown.is_restricted && sighting().id != view.avatar && !sighting().audience.includes(view.player) {
            return;
        }
        let index = scratch.index[slot];
        let (known, bytes) = match self.known.get(index).filter(|known| known.serial == shown.serial) {
            Some(known) => {
                scratch.still_visible[index] = true;
                if known.revision != shown.revision {
                    (Some(index), MOVE_BYTES + sighting().public.json().len())
                } else if known.pose != shown.pose && view.is_due(slot, distance_squared) {
                    (Some(index), MOVE_BYTES)
                } else {
                    return;
                }
            }
            None if distance_squared <= view.radius.powi(2) => {
                (None, ENTER_BYTES + sighting().public.json().len())
            }
            None => return,
        };
        scratch.items.push(Item { distance_squared, slot, known, bytes });
    }

    fn tell(&mut self, item: &Item, shown: &Shown, mirror: &Mirror, frame: &mut v1::PlayerFrame) {
        let (handle, pose) = (item.slot as u32, shown.pose);
        let now = Known { slot: item.slot, serial: shown.serial, revision: shown.revision, pose };
        let sighting = || &mirror.at(item.slot).sighting;
        let Some(index) = item.known else {
            let (sighting, [x, y, z]) = (sighting(), pose.at);
            frame.entered.push(v1::Entered {
                handle,
                id: sighting.id.0,
                kind: sighting.kind.to_string(),
                x,
                y,
                z,
                heading: pose.heading as u32,
                public_json: sighting.public.json().into(),
                player: sighting.player.as_deref().unwrap_or_default().into(),
            });
            return self.known.push(now);
        };
        let before = std::mem::replace(&mut self.known[index], now);
        if before.revision != now.revision {
            frame.changed.push(v1::StateChange { handle, public_json: sighting().public.json().into() });
        }
        if before.pose != pose {
            frame.moves.push(handle.into());
            frame.moves.extend(pose.since(&before.pose));
        }
    }
}
