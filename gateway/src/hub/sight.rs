//! What one player is told about entities: the difference between the mirror and what they were last sent.
//!
//! A player who was not sent some ticks simply gets a larger difference, so nothing queues for them.

use leasehold_proto::{
    scene::{Moves, Pose, STEPS_PER_UNIT},
    v1,
};
use leasehold_world::{ChunkId, DVec3, EntityId, Set, entity::Motion, mirror::Mirror};

use super::shown::{Board, ShortPose, Tenant, shorten};

/// An entity leaves the view this much further out than it enters, so that one on the rim does not flicker.
pub const HYSTERESIS: f64 = 2.0;
/// All chunks in view are searched this often for entities that have walked into range. Those that appear
/// or leap are found at once.
const TICKS_PER_SEARCH: u64 = 4;
/// With more arrivals than this in a tick, a search is the cheaper way to find them.
const FEW_ARRIVALS: usize = 32;
/// About what these cost in a frame, beside the game's bytes.
const MOVE_BYTES: u32 = 7;
const ENTER_BYTES: u32 = 40;

/// An entity that a player has in view, and the version of it that they have. Its slot is its handle.
#[derive(Clone, Copy)]
struct Known {
    slot: u32,
    version: u32,
}

/// The rest of what the player was last sent. It is apart, because a player who keeps up needs none of it.
#[derive(Clone, Copy)]
struct Detail {
    /// Out of date until [`Sight::remember_pose`] has been called.
    pose: ShortPose,
    generation: u32,
    revision: u64,
}

/// Something that there is to say about one entity.
struct Item {
    distance_squared: f32,
    /// An index into `known`, or the slot of an entity that enters.
    which: u32,
    enters: bool,
    bytes: u32,
}

/// Working space that all players share.
#[derive(Default)]
pub struct Scratch {
    /// By slot: where the present player's `known` has it, if that is still true.
    index: Vec<u32>,
    items: Vec<Item>,
    pub moves: Moves,
}

pub struct Viewpoint<'a> {
    pub player: &'a str,
    pub avatar: EntityId,
    pub position: DVec3,
    pub chunks: &'a Set<ChunkId>,
    pub radius: f64,
    pub tick: u64,
    pub every_update: bool,
    pub budget: u32,
    pub mirror: &'a Mirror,
    pub board: &'a Board,
}

/// Distances on the x,z plane, in the hundredths that poses are in.
struct Ruler {
    centre: ShortPose,
    radius: f32,
}

impl Ruler {
    fn distance_squared(&self, pose: &ShortPose) -> f32 {
        let (x, z) =
            (pose[0].wrapping_sub(self.centre[0]) as f32, pose[2].wrapping_sub(self.centre[2]) as f32);
        x * x + z * z
    }

    /// Beyond half the radius motion goes on every second tick, and beyond three quarters on every fourth.
    fn is_due(&self, turn: u64, distance_squared: f32) -> bool {
        let is_beyond = |share: f32| distance_squared > (share * self.radius).powi(2);
        turn & if is_beyond(0.75) { 3 } else { u64::from(is_beyond(0.5)) } == 0
    }
}

impl Viewpoint<'_> {
    fn may_see(&self, slot: usize) -> bool {
        let sighting = self.mirror.get(slot).map(|entity| &entity.sighting);
        sighting.is_some_and(|sighting| sighting.id == self.avatar || sighting.audience.includes(self.player))
    }

    fn public_bytes(&self, slot: usize) -> u32 {
        self.mirror.at(slot).sighting.public.json().len() as u32
    }
}

#[derive(Default)]
pub struct Sight {
    known: Vec<Known>,
    details: Vec<Detail>,
    /// The avatar's slot and generation.
    avatar: Option<(usize, u32)>,
    search_at: u64,
}

impl Sight {
    /// Where the avatar is, while it is in view.
    pub fn avatar_position(&self, board: &Board) -> Option<DVec3> {
        let (slot, _) =
            self.avatar.filter(|(slot, generation)| board.tenants[*slot].generation == *generation)?;
        Some(board.tenants[slot].position)
    }

    /// The viewpoint has leapt, or has other chunks.
    pub fn look_again(&mut self) {
        self.search_at = 0;
    }

    /// Call it in place of [`update`](Self::update) in a tick in which the player is sent nothing.
    pub fn skip(&mut self, board: &Board) {
        (0..self.known.len()).for_each(|index| self.remember_pose(index, board));
    }

    /// The board has only the last two versions, so this must come before the player falls further behind.
    fn remember_pose(&mut self, index: usize, board: &Board) {
        let Known { slot, version } = self.known[index];
        match board.shown[slot as usize].version.wrapping_sub(version) {
            0 => self.details[index].pose = board.shown[slot as usize].pose,
            1 => self.details[index].pose = board.tenants[slot as usize].earlier_pose,
            _ => {}
        }
    }

    /// Moves go to `scratch.moves`, and all else to `frame`.
    pub fn update(&mut self, view: &Viewpoint<'_>, scratch: &mut Scratch, frame: &mut v1::PlayerFrame) {
        let centre = shorten(Pose::of(&Motion { position: view.position, ..Motion::default() }));
        let ruler = Ruler { centre, radius: view.radius as f32 * STEPS_PER_UNIT as f32 };
        let is_searching = view.tick >= self.search_at || view.board.arrivals.len() > FEW_ARRIVALS;
        scratch.items.clear();
        self.review_known(view, &ruler, scratch, &mut frame.left);
        if is_searching {
            // Players take turns, so that each tick has its share of the searches.
            self.search_at = view.tick + TICKS_PER_SEARCH - (view.tick + view.avatar.0) % TICKS_PER_SEARCH;
            let chunks = view.chunks.iter().filter_map(|chunk| view.mirror.chunk(*chunk));
            self.find_new(chunks.flat_map(|chunk| chunk.slots.iter().copied()), view, &ruler, scratch);
        } else if !view.board.arrivals.is_empty() {
            let arrivals = view
                .board
                .arrivals
                .iter()
                .copied()
                .filter(|slot| view.chunks.contains(&view.mirror.at(*slot).chunk));
            self.find_new(arrivals, view, &ruler, scratch);
        }
        let mut spent = scratch.moves.bytes() as u32;
        if scratch.items.iter().fold(spent, |all, item| all.saturating_add(item.bytes)) > view.budget {
            scratch.items.sort_unstable_by(|a, b| a.distance_squared.total_cmp(&b.distance_squared));
            self.look_again();
        }
        for item in &scratch.items {
            if spent >= view.budget {
                break;
            }
            spent += item.bytes;
            match item.enters {
                true => self.tell_entered(item.which as usize, view, frame),
                false => self.tell_changed(item.which as usize, view, &mut scratch.moves, frame),
            }
        }
    }

    fn review_known(
        &mut self,
        view: &Viewpoint<'_>,
        ruler: &Ruler,
        scratch: &mut Scratch,
        left: &mut Vec<u32>,
    ) {
        let limit = (ruler.radius + HYSTERESIS as f32 * STEPS_PER_UNIT as f32).powi(2);
        // After a leap to another space, or by a multiple of 32 bits, distance alone does not tell.
        let may_have_leapt = self.search_at == 0;
        // With room to spare for all motion, it need not be ranked by distance.
        let has_room = self.known.len() * MOVE_BYTES as usize <= view.budget as usize * 3 / 4;
        let mut index = 0;
        while let Some(known) = self.known.get_mut(index) {
            let (slot, shown) = (known.slot as usize, &view.board.shown[known.slot as usize]);
            let distance_squared = ruler.distance_squared(&shown.pose);
            let is_due = view.every_update || ruler.is_due(view.tick + slot as u64, distance_squared);
            let is_in_sight = distance_squared <= limit
                && (!shown.is_restricted || view.may_see(slot))
                && (!may_have_leapt
                    || view.mirror.get(slot).is_some_and(|entity| view.chunks.contains(&entity.chunk)));
            match (shown.version.wrapping_sub(known.version), &shown.step) {
                (0, _) if is_in_sight => {}
                (1, Some(step)) if is_in_sight && is_due && has_room => {
                    scratch.moves.push_step(step);
                    known.version = shown.version;
                }
                _ if !is_in_sight
                    || view.board.tenants[slot].generation != self.details[index].generation =>
                {
                    left.push(self.known.swap_remove(index).slot);
                    self.details.swap_remove(index);
                    self.avatar.take_if(|(own, _)| *own == slot);
                    continue;
                }
                _ => {
                    self.remember_pose(index, view.board);
                    let has_changed = view.board.tenants[slot].revision != self.details[index].revision;
                    let bytes = MOVE_BYTES + if has_changed { view.public_bytes(slot) } else { 0 };
                    scratch.items.extend((has_changed || is_due).then_some(Item {
                        distance_squared,
                        which: index as u32,
                        enters: false,
                        bytes,
                    }));
                }
            }
            index += 1;
        }
    }

    fn find_new(
        &self,
        slots: impl Iterator<Item = usize>,
        view: &Viewpoint<'_>,
        ruler: &Ruler,
        scratch: &mut Scratch,
    ) {
        scratch.index.resize(view.board.shown.len(), 0);
        (0..).zip(&self.known).for_each(|(index, known)| scratch.index[known.slot as usize] = index);
        slots.for_each(|slot| {
            let shown = &view.board.shown[slot];
            let distance_squared = ruler.distance_squared(&shown.pose);
            let is_known =
                self.known.get(scratch.index[slot] as usize).is_some_and(|known| known.slot as usize == slot);
            if (distance_squared <= ruler.radius.powi(2)) & !is_known
                && (!shown.is_restricted || view.may_see(slot))
            {
                let bytes = ENTER_BYTES + view.public_bytes(slot);
                scratch.items.push(Item { distance_squared, which: slot as u32, enters: true, bytes });
            }
        });
    }

    fn tell_entered(&mut self, slot: usize, view: &Viewpoint<'_>, frame: &mut v1::PlayerFrame) {
        let (shown, sighting) = (&view.board.shown[slot], &view.mirror.at(slot).sighting);
        let Pose { at: [x, y, z], heading } = Pose::of(&sighting.motion);
        frame.entered.push(v1::Entered {
            handle: slot as u32,
            id: sighting.id.0,
            kind: sighting.kind.to_string(),
            x,
            y,
            z,
            heading: heading as u32,
            public_json: sighting.public.json().into(),
            player: sighting.player.as_deref().unwrap_or_default().into(),
        });
        let Tenant { generation, revision, .. } = view.board.tenants[slot];
        self.known.push(Known { slot: slot as u32, version: shown.version });
        self.details.push(Detail { pose: shown.pose, generation, revision });
        if sighting.id == view.avatar {
            self.avatar = Some((slot, generation));
        }
    }

    fn tell_changed(
        &mut self,
        index: usize,
        view: &Viewpoint<'_>,
        moves: &mut Moves,
        frame: &mut v1::PlayerFrame,
    ) {
        let (known, detail) = (&mut self.known[index], &mut self.details[index]);
        let (handle, slot) = (known.slot, known.slot as usize);
        let (shown, revision) = (&view.board.shown[slot], view.board.tenants[slot].revision);
        known.version = shown.version;
        if std::mem::replace(&mut detail.revision, revision) != revision {
            frame.changed.push(v1::StateChange {
                handle,
                public_json: view.mirror.at(slot).sighting.public.json().into(),
            });
        }
        if detail.pose != shown.pose {
            moves.push(handle, detail.pose, shown.pose);
        }
    }
}
