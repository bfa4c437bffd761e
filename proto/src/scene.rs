//! What a player sees, put together from frames. It does no I/O.

use std::f64::consts::TAU;

use leasehold_world::{ChunkId, ChunkView, DVec2, DVec3, EntityId, Map, WorldTime, entity::Motion};
use prost::encoding::{WireType, encode_key, encode_varint};

use crate::{
    BadMessage,
    frame::{ChunkUpdate, News},
    v1,
};

const MOVES_FIELD: u32 = 8;
pub const STEPS_PER_UNIT: f64 = 100.0;
const STEPS_PER_TURN: i64 = 1024;

/// A position in hundredths of a unit, and a heading in 1024ths of a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pose {
    pub at: [i64; 3],
    pub heading: i64,
}

impl Pose {
    pub fn of(motion: &Motion) -> Self {
        let heading = (motion.heading / TAU * STEPS_PER_TURN as f64).round() as i64;
        Self {
            at: (motion.position * STEPS_PER_UNIT).round().as_i64vec3().into(),
            heading: heading.rem_euclid(STEPS_PER_TURN),
        }
    }

    pub fn position(&self) -> DVec3 {
        DVec3::from(self.at.map(|steps| steps as f64)) / STEPS_PER_UNIT
    }

    pub fn heading_radians(&self) -> f64 {
        self.heading as f64 / STEPS_PER_TURN as f64 * TAU
    }

    fn add(&mut self, [x, y, z, turn]: [i64; 4]) {
        self.at = [self.at[0].wrapping_add(x), self.at[1].wrapping_add(y), self.at[2].wrapping_add(z)];
        self.heading = self.heading.wrapping_add(turn).rem_euclid(STEPS_PER_TURN);
    }
}

/// The varints of one move. Poses are x, y, z and heading, cut to 32 bits, and the turn goes the short way.
fn zigzag_move(handle: u32, from: [i32; 4], to: [i32; 4]) -> [u64; 5] {
    let [x, y, z, turn]: [i64; 4] = std::array::from_fn(|index| to[index].wrapping_sub(from[index]).into());
    let turn = (turn + STEPS_PER_TURN / 2).rem_euclid(STEPS_PER_TURN) - STEPS_PER_TURN / 2;
    [handle.into(), x, y, z, turn].map(|number: i64| ((number << 1) ^ (number >> 63)).cast_unsigned())
}

/// A short move, encoded. A varint may be longer than it need be, so all of these have one length.
#[derive(Clone, Copy, Debug)]
pub struct Step([u8; 6]);

impl Step {
    #[inline]
    pub fn new(handle: u32, from: [i32; 4], to: [i32; 4]) -> Option<Self> {
        let [handle, x, y, z, turn] = zigzag_move(handle, from, to);
        (handle < 1 << 14 && x | y | z | turn < 1 << 7)
            .then(|| Self([handle | 0x80, handle >> 7, x, y, z, turn].map(|byte| byte as u8)))
    }
}

/// Writes `PlayerFrame.moves`, which is most of all that a gateway sends, without prost's list between.
#[derive(Debug, Default)]
pub struct Moves(Vec<u8>);

impl Moves {
    #[inline]
    pub fn push_step(&mut self, step: &Step) {
        self.0.extend_from_slice(&step.0);
    }

    pub fn push(&mut self, handle: u32, from: [i32; 4], to: [i32; 4]) {
        zigzag_move(handle, from, to).into_iter().for_each(|number| encode_varint(number, &mut self.0));
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// Appends the field to an encoded frame, and starts again.
    pub fn write_to(&mut self, frame: &mut Vec<u8>) {
        if !self.0.is_empty() {
            encode_key(MOVES_FIELD, WireType::LengthDelimited, frame);
            encode_varint(self.0.len() as u64, frame);
            frame.append(&mut self.0);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenEntity {
    pub id: EntityId,
    pub kind: String,
    pub pose: Pose,
    pub public_json: String,
    /// The player's name, if it is an avatar.
    pub player: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeenChunk {
    pub entries: ChunkView,
    /// What the game's generator chose to show, or nothing.
    pub scenery_json: String,
    /// Differs between workers.
    pub worker: u32,
    /// Those that reach into it.
    pub maps: Vec<v1::Map>,
}

/// For each entity, `Entered` and `Left` strictly alternate, and the others come only between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SceneEvent {
    Entered(EntityId),
    Moved(EntityId),
    Changed(EntityId),
    Left(EntityId),
    /// One of the game's events, as JSON.
    Game(String),
    /// The reply to the input of this number, as JSON.
    Reply(u64, String),
    /// The avatar has started through a door. `DoorClosed` follows, perhaps in the same frame.
    DoorOpened,
    DoorClosed,
}

/// A view for display. It may lag.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub joined: Option<v1::Joined>,
    pub entities: Map<EntityId, SeenEntity>,
    pub chunks: Map<ChunkId, SeenChunk>,
    /// The last input that the avatar's pose reflects.
    pub applied: u64,
    /// The last input that no crash can undo.
    pub committed: u64,
    pub space: String,
    pub region: String,
    pub map: Option<String>,
    /// Where an engine that has one scene should put the space's zero, as (x, z).
    pub origin: DVec2,
    pub is_asleep: bool,
    /// As of its last change. See [`world_time`](Self::world_time).
    pub clock: v1::Clock,
    pub private_json: Option<String>,
    /// The private state of entities and records that the game shows to this player, as JSON, by address.
    pub shown: Map<String, String>,
    /// The server's clock at the last frame.
    pub now_ms: u64,
    handles: Map<u32, EntityId>,
    /// How many doors the avatar had started through, and whether it is in one.
    doorway: Option<(u64, bool)>,
    world_time: WorldTime,
}

impl Scene {
    pub fn avatar(&self) -> Option<&SeenEntity> {
        self.entities.get(&EntityId(self.joined.as_ref()?.avatar))
    }

    /// At the last frame. It never runs backwards.
    pub fn world_time(&self) -> WorldTime {
        self.world_time
    }

    /// A frame with `joined` starts a new connection, so all that was in view leaves first.
    pub fn apply(&mut self, frame: v1::PlayerFrame) -> Result<Vec<SceneEvent>, BadMessage> {
        let mut events = Vec::with_capacity(frame.moves.len() / 5);
        if frame.joined.is_some() {
            events.extend(self.entities.keys().copied().map(SceneEvent::Left));
            *self = Self {
                joined: frame.joined,
                doorway: self.doorway,
                world_time: self.world_time,
                ..Self::default()
            };
        }
        self.now_ms = frame.now_ms;
        self.clock = frame.clock.unwrap_or(self.clock);
        self.world_time = self.world_time.max(WorldTime(self.clock.world_ms_at(self.now_ms)));
        for update in frame.chunks {
            self.apply_entries(update.try_into()?);
        }
        for scenery in frame.scenery {
            if let Some(chunk) = self.chunks.get_mut(&scenery.chunk.parse::<ChunkId>()?) {
                (chunk.scenery_json, chunk.worker, chunk.maps) = (scenery.json, scenery.worker, scenery.maps);
            }
        }
        events.extend(frame.replies.into_iter().map(|reply| SceneEvent::Reply(reply.input, reply.json)));
        for v1::Shown { address, json } in frame.shown {
            match json {
                Some(json) => self.shown.insert(address, json),
                None => self.shown.swap_remove(&address),
            };
        }
        for handle in frame.left {
            let id = self.handles.swap_remove(&handle).ok_or(BadMessage::Handle(handle))?;
            self.entities.swap_remove(&id);
            events.push(SceneEvent::Left(id));
        }
        for v1::Entered { handle, id, kind, x, y, z, heading, public_json, player } in frame.entered {
            let (id, pose) = (EntityId(id), Pose { at: [x, y, z], heading: heading.into() });
            let entity = SeenEntity {
                id,
                kind,
                pose,
                public_json,
                player: Some(player).filter(|name| !name.is_empty()),
            };
            if self.handles.insert(handle, id).is_some() || self.entities.insert(id, entity).is_some() {
                return Err(BadMessage::Handle(handle));
            }
            events.push(SceneEvent::Entered(id));
        }
        for change in frame.changed {
            let entity = self.by_handle(change.handle)?;
            entity.public_json = change.public_json;
            events.push(SceneEvent::Changed(entity.id));
        }
        for [handle, change @ ..] in frame.moves.as_chunks::<5>().0 {
            let entity = self.by_handle(*handle as u32)?;
            entity.pose.add(*change);
            events.push(SceneEvent::Moved(entity.id));
        }
        frame.own.into_iter().for_each(|own| self.apply_own(own, &mut events));
        events.extend(frame.events.into_iter().map(SceneEvent::Game));
        Ok(events)
    }

    fn apply_own(&mut self, own: v1::Own, events: &mut Vec<SceneEvent>) {
        let (doors, was_inside) =
            self.doorway.replace((own.doors, own.in_doorway)).unwrap_or((own.doors, false));
        let opens = !was_inside && (own.in_doorway || own.doors > doors);
        events.extend(opens.then_some(SceneEvent::DoorOpened));
        events.extend(((opens || was_inside) && !own.in_doorway).then_some(SceneEvent::DoorClosed));
        (self.applied, self.committed, self.is_asleep) = (own.applied, own.committed, own.asleep);
        (self.space, self.region, self.map) =
            (own.space, own.region, Some(own.map).filter(|map| !map.is_empty()));
        self.origin = DVec2::new(own.origin_x, own.origin_z);
        self.private_json = own.private_json.or(self.private_json.take());
    }

    fn by_handle(&mut self, handle: u32) -> Result<&mut SeenEntity, BadMessage> {
        self.handles.get(&handle).and_then(|id| self.entities.get_mut(id)).ok_or(BadMessage::Handle(handle))
    }

    fn apply_entries(&mut self, ChunkUpdate { chunk, news, .. }: ChunkUpdate) {
        match news {
            News::Snapshot(entries) => self.chunks.entry(chunk).or_default().entries = entries,
            News::Changes(changes) => {
                let entries = &mut self.chunks.entry(chunk).or_default().entries;
                changes.iter().for_each(|(object, event)| entries.apply(*object, event));
            }
            News::Forgotten => drop(self.chunks.swap_remove(&chunk)),
        }
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[test]
    fn moves_of_any_size_read_back_as_protobuf() {
        let (mut moves, mut frame) = (Moves::default(), Vec::new());
        moves.push_step(&Step::new(3, [0, 0, 0, 1020], [25, -1, -64, 4]).unwrap());
        assert!(Step::new(3, [0; 4], [64, 0, 0, 0]).is_none() && Step::new(9000, [0; 4], [1; 4]).is_none());
        moves.push(9000, [i32::MAX, 0, 0, 4], [i32::MIN, 64, -1_000_000, 1020]);
        moves.write_to(&mut frame);
        let expected = [3, 25, -1, -64, 8, 9000, 1, 64, -1_000_000, -8];
        assert_eq!(v1::PlayerFrame::decode(&*frame).unwrap().moves, expected);
    }
}
