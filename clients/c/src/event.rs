//! What a poll hands out. `clients/csharp/Runtime/Native.cs` has the same layouts.

use std::ffi::c_char;

/// UTF-8, except in an entry's payload. `data` is never null, and a zero byte follows its `length` bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Text {
    pub data: *const c_char,
    pub length: usize,
}

/// A position within a space, where y is up.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    /// In radians, from the x axis towards the z axis.
    pub heading: f64,
}

/// A thing that moves or thinks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Entity {
    pub id: u64,
    pub pose: Pose,
    pub kind: Text,
    /// The player's name if it is an avatar, and otherwise empty.
    pub player: Text,
    /// The game's `Public` state.
    pub public_json: Text,
}

/// One cell of a space's grid.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Chunk {
    /// Such as "overworld/3,-2", which is also its form in JSON.
    pub name: Text,
    pub x: i32,
    pub z: i32,
}

/// Why a session is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Cause {
    /// By leasehold_leave.
    Left,
    /// A bad token, name or input, a login that the game refused, a kick or a ban. Do not retry unasked.
    Refused,
    /// The player has logged in elsewhere. Do not retry unasked.
    Replaced,
    /// The server gave the session up while the player was away. A new login may follow.
    Ended,
    /// No gateway took the login, or none took the player back in time. A new login may follow.
    Unreachable,
    /// The gateway broke the protocol, or the library has a bug.
    Failed,
}

/// One thing that has happened. `tag` says which member of the union holds it.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum Event {
    /// The player is in the world. It comes first, and again after each `Reconnecting`.
    Joined {
        /// The id of the player's own entity, which enters the view like any other.
        avatar: u64,
        seed: u64,
        chunk_size: f64,
        view_radius: f64,
        /// A guest's name starts with "guest:".
        player: Text,
        tick_hz: u32,
    },
    /// The connection is lost, and the gateways are tried in turn. The view and the inputs are kept.
    Reconnecting { reason: Text },
    /// The last event. Inputs that were not committed have applied once or not at all.
    Closed { reason: Text, cause: Cause },
    /// An entity came into view. `Entered` and `Left` alternate for each id, also across a reconnect.
    Entered { entity: Entity },
    /// An entity in view has a new pose.
    Moved { id: u64, pose: Pose },
    /// An entity in view has a new public state.
    Changed { id: u64, public_json: Text },
    /// An entity left the view.
    Left { id: u64 },
    /// A chunk came into view, or its scenery is new. Its entries follow.
    ChunkSeen {
        chunk: Chunk,
        /// What the game's generator chose to show. Empty if nothing.
        scenery_json: Text,
    },
    /// A chunk left the view, with all its entries.
    ChunkForgotten { chunk: Chunk },
    /// An object of a chunk in view differs from what the generator made.
    EntrySet {
        chunk: Chunk,
        object: u64,
        version: u64,
        /// On the server's clock. 0 if never.
        expires_at_ms: u64,
        /// Any bytes.
        payload: Text,
        value: u32,
    },
    /// An object's entry was cleared or has expired, so it is as generated again.
    EntryCleared { chunk: Chunk, object: u64 },
    /// The avatar's `Private` state is new.
    PrivateState { json: Text },
    /// State that the game shows to this player is new.
    Shown {
        /// "entity/ID", or a unit such as "record/guild/ravens".
        address: Text,
        /// Empty once it is no longer shown.
        json: Text,
    },
    /// Where or how the avatar is has changed.
    Place {
        /// Where an engine that has one scene should put the space's zero. Poses never include it.
        origin_x: f64,
        origin_z: f64,
        space: Text,
        region: Text,
        /// Empty outside any map.
        map: Text,
        is_asleep: bool,
    },
    /// The avatar has started through a door: fade out. `DoorClosed` follows, perhaps in the same poll.
    DoorOpened,
    /// The avatar has come out, or was turned back: fade in.
    DoorClosed,
    /// One of the game's `Event`s. It was committed, and comes at most once.
    Game { json: Text },
    /// The game's reply to the input of this number. It comes at most once, and never after a poll whose
    /// `committed` has reached that number.
    Reply { input: u64, json: Text },
    /// So many `Game` and `Reply` events were dropped, because 4 MiB of them were waiting for a poll.
    Lost { count: u64 },
}

/// What one poll found. The numbers are as of its last event, and 0 before `Joined`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Update {
    /// The last input that the avatar's pose reflects. A crash can make it fall.
    pub applied: u64,
    /// The last input that no crash can undo.
    pub committed: u64,
    /// The server's clock at its last frame, in UTC milliseconds.
    pub server_time_ms: u64,
    /// Game milliseconds since the start of day 0, at that frame.
    pub world_time_ms: u64,
    /// `event_count` events, in order.
    pub events: *const Event,
    pub event_count: usize,
}
