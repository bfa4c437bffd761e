//! A game that plays itself, for the seeded simulation and the chaos task. Its peddlers keep books, in which
//! anything that is lost, repeated or out of order shows.

mod acts;
mod books;
mod rules;
mod views;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

pub use books::{Books, clear_grounds, close, open, require_no_ended_records};
use leasehold::{ChunkId, DVec3, EntityId, Game, Name, ObjectId, Plan};
use serde::{Deserialize, Serialize};
pub use views::views_agree;

/// Set it to run this game in place of the demo.
pub const VARIABLE: &str = "LEASEHOLD_TEST_FAIR";
/// They tick from [`open`] until [`clear_grounds`]. The first runs the fair.
pub const GROUNDS: [ChunkId; 3] =
    [ChunkId::overworld(0, 0), ChunkId::overworld(1, 0), ChunkId::overworld(2, 0)];
const CENTRE: DVec3 = DVec3::new(24.0, 0.0, 8.0);
/// It has one entry for each miner, which counts the coins that the miner took.
const QUARRY: ChunkId = ChunkId::overworld(-9, 0);
/// Entries of the first chunk. Each is set once.
const OPENED: ObjectId = ObjectId(1);
const CLOSED: ObjectId = ObjectId(2);
const CLEARED: ObjectId = ObjectId(3);
/// How many coins and how many gems each peddler and player starts with.
const ENDOWMENT: u32 = 10;

pub struct Fair;

fn plan() -> &'static Plan {
    static PLAN: LazyLock<Plan> = LazyLock::new(|| Fair::WORLD.parse().expect("it has no faults"));
    &PLAN
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Act {
    /// Over chunk borders and through zones.
    Walk,
    Leap,
    /// Sends a numbered coin.
    Give,
    /// Exchanges a coin for a gem.
    Trade,
    /// Takes a coin from the quarry, by a remote CAS.
    Mine,
    /// Spawns a crate with a coin, which despawns while another is on its way to it.
    Pack,
    /// Goes into a tent or out of it. Its own tents it frees.
    Camp,
    /// Has a far chunk loaded.
    Demand,
    /// Agrees to a skip, if it is an avatar.
    Sleep,
    Rest,
}

impl Act {
    pub const BUSY: [Self; 9] = {
        use Act::*;
        [Walk, Leap, Give, Trade, Mine, Pack, Camp, Demand, Sleep]
    };
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Programme {
    pub peddlers: u32,
    /// What peddlers choose from.
    pub acts: Vec<Act>,
    /// The longest pause between two acts of one peddler.
    pub pause_ms: u64,
}

/// A player's input. `session` differs for each login, and `number` counts its inputs from 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Errand {
    pub session: u32,
    pub number: u64,
    pub act: Act,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Word {
    /// From a new avatar, which is then told whom to [`Meet`](Self::Meet).
    Greet,
    Meet(Vec<EntityId>),
    /// The timer of the turn with this number.
    Turn(u32),
    /// The sender's gift of this number to this receiver.
    Gift(u32),
    Coins(u32),
    Gem,
    Close,
}

/// An entity's private state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Purse {
    coins: u32,
    gems: u32,
    mined: u32,
    /// A peddler has one until the fair closes.
    programme: Option<Programme>,
    pub turns: u32,
    /// A crate's only friend is its owner.
    friends: BTreeSet<EntityId>,
    given: BTreeMap<EntityId, u32>,
    received: BTreeMap<EntityId, u32>,
    /// The acts whose one result is yet to come.
    awaited: BTreeSet<Act>,
    /// Such an avatar is teleported out, and hears of each try.
    is_evicted: bool,
    zone: Option<Name>,
    next_hour: Option<u64>,
    /// How many errands of each session it has run.
    pub errands: BTreeMap<u32, u64>,
    /// The first thing that should never have happened.
    breach: Option<String>,
}

impl Purse {
    fn endowed() -> Self {
        Self { coins: ENDOWMENT, gems: ENDOWMENT, ..Self::default() }
    }

    fn require(&mut self, holds: bool, breach: impl FnOnce() -> String) {
        if !holds {
            self.breach.get_or_insert_with(breach);
        }
    }

    fn take_result(&mut self, act: Act) {
        let was_awaited = self.awaited.remove(&act);
        self.require(was_awaited, || format!("{act:?} had a result too many"));
    }
}
