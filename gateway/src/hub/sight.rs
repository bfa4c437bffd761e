//! What one player is told about entities: the difference between the mirror and what they were last sent.
//!
//! A player who was not sent some ticks simply gets a larger difference, so nothing queues for them.

use std::hint::select_unpredictable;

use leasehold_proto::{
    scene::{Moves, Pose, STEPS_PER_UNIT},
    v1,
};
use leasehold_world::{
    DVec3, EntityId, Space,
    entity::Motion,
    mirror::{Mirror, Mirrored},
    prefetch,
};

use super::shown::{Board, LEAP, ShortPose, Tenant, shorten};

/// An entity leaves the view this much further out than it enters, so that one on the rim does not flicker.
pub const HYSTERESIS: f64 = 2.0;
/// The view is searched this often for entities that have walked into range. Those that appear or leap
/// are found at once.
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
    /// By slot: whether the player knows it. All are false between searches.
    is_known: Vec<bool>,
    items: Vec<Item>,
    pub moves: Moves,
}

pub struct Viewpoint<'a> {
    pub player: &'a str,
    pub avatar: EntityId,
    pub space: Space,
    pub position: DVec3,
    pub radius: f64,
    pub tick: u64,
    pub every_update: bool,
    pub budget: u32,
    pub mirror: &'a Mirror,
    pub board: &'a Board,
}

/// Distances on the x,z plane, in the hundredths that poses are in.
#[derive(Clone, Copy)]
struct Ruler {
    centre: ShortPose,
    radius: f32,
    /// `None` for a player who is sent every update.
    tick: Option<u64>,
}

impl Ruler {
    fn distance_squared(&self, pose: &ShortPose) -> f32 {
        let (x, z) =
            (pose[0].wrapping_sub(self.centre[0]) as f32, pose[2].wrapping_sub(self.centre[2]) as f32);
        x * x + z * z
    }

    fn keeps_in_view(&self, distance_squared: f32) -> bool {
        distance_squared <= (self.radius + HYSTERESIS as f32 * STEPS_PER_UNIT as f32).powi(2)
    }

    /// Beyond half the radius motion goes on every second tick, and beyond three quarters on every fourth.
    fn is_due(&self, slot: usize, distance_squared: f32) -> bool {
        let is_beyond = |share: f32| distance_squared > (share * self.radius).powi(2);
        let turns = || if is_beyond(0.75) { 3 } else { u64::from(is_beyond(0.5)) };
        self.tick.is_none_or(|tick| (tick + slot as u64) & turns() == 0)
    }
}

/// Deals with entities that need only their last move or nothing, up to the first that needs more, and says
/// how many there were. Nearly every update takes this loop, which is kept apart so that it stays tight.
#[inline(never)]
fn tell_steps(known: &mut [Known], board: &Board, ruler: Ruler, moves: &mut Moves) -> usize {
    let all_shown = board.shown.as_slice();
    for (index, known) in known.iter_mut().enumerate() {
        let (slot, shown) = (known.slot as usize, &all_shown[known.slot as usize]);
        let distance_squared = ruler.distance_squared(&shown.pose);
        match shown.version.wrapping_sub(known.version) {
            _ if shown.is_restricted || !ruler.keeps_in_view(distance_squared) => return index,
            0 => {}
            1 if shown.is_only_motion && ruler.is_due(slot, distance_squared) => {
                known.version = shown.version;
                match &shown.step {
                    Some(step) => moves.push_step(step),
                    None => moves.push(known.slot, board.tenants[slot].earlier_pose, shown.pose),
                }
            }
            _ => return index,
        }
    }
    known.len()
}

impl Viewpoint<'_> {
    fn may_see(&self, slot: usize) -> bool {
        let sighting = self.mirror.get(slot).map(|entity| &entity.sighting);
        sighting.is_some_and(|sighting| sighting.id == self.avatar || sighting.audience.includes(self.player))
    }

    fn is_comparable(&self, slot: usize) -> bool {
        self.board.tenants[slot].is_comparable(self.space, self.position)
    }

    #[cold]
    fn entering(&self, slot: usize, distance_squared: f32) -> Option<Item> {
        let bytes = ENTER_BYTES + self.public_bytes(slot);
        self.may_see(slot).then_some(Item { distance_squared, which: slot as u32, enters: true, bytes })
    }

    fn public_bytes(&self, slot: usize) -> u32 {
        self.mirror.at(slot).sighting.public.json().len() as u32
    }
}

#[derive(Default)]
pub struct Sight {
    known: Vec<Known>,
    details: Vec<Detail>,
    /// The avatar's slot and serial.
    avatar: Option<(usize, u64)>,
    /// The viewpoint of the last update.
    seen_from: (Space, DVec3),
    search_at: u64,
}

impl Sight {
    pub fn search_now(&mut self) {
        self.search_at = 0;
    }

    /// The avatar, while it is in view.
    pub fn avatar<'a>(&self, mirror: &'a Mirror) -> Option<&'a Mirrored> {
        let (slot, serial) = self.avatar?;
        mirror.get(slot).filter(|entity| entity.serial == serial)
    }

    pub fn prefetch(&self) {
        prefetch(self.known.as_slice());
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
        let centre = Pose::of(&Motion { position: view.position, ..Motion::default() });
        let ruler = Ruler {
            centre: shorten(centre),
            radius: view.radius as f32 * STEPS_PER_UNIT as f32,
            tick: (!view.every_update).then_some(view.tick),
        };
        let (space, position) = std::mem::replace(&mut self.seen_from, (view.space, view.position));
        let has_leapt = space != view.space || (position - view.position).abs().max_element() > LEAP;
        scratch.items.clear();
        self.review_known(view, &ruler, has_leapt, scratch, &mut frame.left);
        if has_leapt || view.tick >= self.search_at || view.board.arrivals.len() > FEW_ARRIVALS {
            // Players take turns, so that each tick has its share of the searches.
            self.search_at = view.tick + TICKS_PER_SEARCH - (view.tick + view.avatar.0) % TICKS_PER_SEARCH;
            self.find_new(view.board.atlas.around(view.space, centre), view, &ruler, scratch);
        } else if !view.board.arrivals.is_empty() {
            let arrivals = view.board.arrivals.iter().copied().filter(|slot| view.is_comparable(*slot));
            self.find_new(arrivals, view, &ruler, scratch);
        }
        let mut spent = scratch.moves.bytes() as u32;
        if scratch.items.iter().fold(spent, |all, item| all.saturating_add(item.bytes)) > view.budget {
            scratch.items.sort_unstable_by(|a, b| a.distance_squared.total_cmp(&b.distance_squared));
            // Some of those that were found may not fit.
            self.search_at = view.tick + 1;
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
        has_leapt: bool,
        scratch: &mut Scratch,
        left: &mut Vec<u32>,
    ) {
        // With room to spare for all motion, it need not be ranked by distance.
        let has_room = self.known.len() * MOVE_BYTES as usize <= view.budget as usize * 3 / 4;
        let mut index = 0;
        loop {
            if has_room && !has_leapt {
                index += tell_steps(&mut self.known[index..], view.board, *ruler, &mut scratch.moves);
            }
            let Some(known) = self.known.get(index) else { break };
            let (slot, shown) = (known.slot as usize, &view.board.shown[known.slot as usize]);
            let distance_squared = ruler.distance_squared(&shown.pose);
            let is_in_sight = ruler.keeps_in_view(distance_squared)
                && (!shown.is_restricted || view.may_see(slot))
                // After a leap to another space, or by a multiple of 32 bits, distance alone does not tell.
                && (!has_leapt || view.is_comparable(slot));
            if !is_in_sight || view.board.tenants[slot].generation != self.details[index].generation {
                left.push(self.known.swap_remove(index).slot);
                self.details.swap_remove(index);
                self.avatar.take_if(|(own, _)| *own == slot);
                continue;
            }
            if shown.version != known.version {
                self.remember_pose(index, view.board);
                let has_changed = view.board.tenants[slot].revision != self.details[index].revision;
                let bytes = MOVE_BYTES + if has_changed { view.public_bytes(slot) } else { 0 };
                let item = Item { distance_squared, which: index as u32, enters: false, bytes };
                scratch.items.extend((has_changed || ruler.is_due(slot, distance_squared)).then_some(item));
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
        let Scratch { is_known, items, .. } = scratch;
        is_known.resize(view.board.shown.len(), false);
        let (board, is_known, ruler) = (view.board.shown.as_slice(), is_known.as_mut_slice(), *ruler);
        self.known.iter().for_each(|known| is_known[known.slot as usize] = true);
        slots.for_each(|slot| {
            let distance_squared = ruler.distance_squared(&board[slot].pose);
            // One branch that is seldom taken, in place of two that cannot be predicted.
            if select_unpredictable(is_known[slot], f32::INFINITY, distance_squared) <= ruler.radius.powi(2) {
                items.extend(view.entering(slot, distance_squared));
            }
        });
        self.known.iter().for_each(|known| is_known[known.slot as usize] = false);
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
            self.avatar = Some((slot, view.mirror.at(slot).serial));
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

#[cfg(test)]
mod tests {
    use leasehold_world::{
        ChunkId, Doc, UtcMillis,
        news::{ChunkNews, Sighting},
    };

    use super::*;

    #[test]
    fn a_leap_changes_the_view_at_once_even_to_a_place_with_the_same_short_pose() {
        let wrapped = DVec3::X * 2_f64.powi(32) / STEPS_PER_UNIT;
        let places =
            [(Space::Overworld, DVec3::ZERO), (Space::Scratch(1), DVec3::ZERO), (Space::Overworld, wrapped)];
        let (mut mirror, mut board) = (Mirror::default(), Board::default());
        for (number, (space, position)) in (0..).zip(places) {
            let sighting = Sighting {
                id: EntityId(number),
                hop: 0,
                motion: Motion { position, ..Motion::default() },
                radius: 0.0,
                audience: Default::default(),
                kind: "a".parse().unwrap(),
                public: Doc::new("null".into()),
                player: None,
                zone: None,
            };
            let news = ChunkNews { is_complete: true, shown: vec![sighting], ..ChunkNews::default() };
            mirror.apply(ChunkId { space, x: number as i32, z: 0 }, news, UtcMillis(0));
        }
        let (mut sight, mut scratch) = (Sight::default(), Scratch::default());
        for (tick, place) in (0..).zip([0, 1, 0, 2, 0]) {
            board.prepare(&mirror, 100.0);
            let view = Viewpoint {
                player: "p",
                avatar: EntityId(8),
                space: places[place].0,
                position: places[place].1,
                radius: 100.0,
                tick,
                every_update: false,
                budget: 1000,
                mirror: &mirror,
                board: &board,
            };
            let mut frame = v1::PlayerFrame::default();
            sight.update(&view, &mut scratch, &mut frame);
            assert_eq!(Vec::from_iter(frame.entered.iter().map(|entered| entered.id)), [place as u64]);
            assert_eq!(frame.left.len(), usize::from(tick > 0));
        }
    }
}
