//! All that the engine holds, and the log that lets a step be undone.

use std::sync::Arc;

use leasehold_game::{
    Random,
    erased::{Exit, Loadout},
};
use leasehold_plan::Plan;
use leasehold_world::{
    Address, ChunkId, DVec2, Doc, EntityId, Map, Name, Seat, Sender, Set, UnitId, UtcMillis, Version,
    WorldTime, Zone,
    broadcast::{Broadcast, Shown},
    calendar::Calendar,
    call::CallReply,
    door::{Spot, Tenancy},
    entity::{Body, Motion, Soul},
    limits::CAUSE_BYTES,
    mirror::Mirror,
    news::{Fixtures, Gone, NearEvent},
    parcel::{Post, Traveller},
    player::{OwnNews, Sleep},
    stored::{Desk, ScriptDemand, UnitTime},
};

use crate::{
    Entries, Want, Write,
    backlogs::{Backlogs, Restraint},
    cells::{CellKey, Cells},
    receipt::{Reservation, Revisions},
    recent::Recent,
    trails::Trails,
    unsaved::Unsaved,
    waiting::Waiting,
};

#[derive(Default)]
pub struct Unit {
    pub entries: Entries,
    /// The version of its latest change of an entry, or one above that.
    pub revision: Version,
    pub(crate) desk: Arc<Desk>,
    pub(crate) members: Set<EntityId>,
    /// Copies of zones that were made at run time. In a zone's record, the zone itself.
    pub(crate) zone_copies: Map<Name, Arc<Zone>>,
    /// All zones that an entity of this chunk can reach, smallest first.
    pub(crate) zones: Vec<(Name, Arc<Zone>)>,
    pub(crate) loadout: Loadout,
    /// Of a demand's record.
    pub(crate) script: Option<Box<ScriptDemand>>,
    /// No game code runs while `fixtures.is_closed`, whatever kind of unit it is.
    pub(crate) fixtures: Fixtures,
    pub(crate) revisions: Revisions,
    pub(crate) ticked: u64,
    /// The last tick in which it was simulated, and the first in which it may have anything to do.
    pub(crate) stepped: u64,
    pub(crate) visit_at: u64,
    /// Panics of its own tick, in a row.
    pub(crate) strikes: u8,
    /// What watchers have not been told yet.
    pub(crate) untold_fixtures: bool,
    pub(crate) untold_gone: Vec<Gone>,
    pub(crate) untold_events: Vec<NearEvent>,
    /// What the store has been told is parked here.
    pub(crate) saved_faults: Vec<String>,
    pub(crate) time: UnitTime,
    /// `None` while the store has no time for it.
    pub(crate) saved_time: Option<WorldTime>,
    /// When it and its entities must next catch up.
    pub(crate) catch_up_at: WorldTime,
    /// The members that are yet to do so. Nobody sees them meanwhile.
    pub(crate) behind: Set<EntityId>,
    /// How many members are stowed.
    pub(crate) stowed: usize,
    /// It has been stepping since it last caught up.
    pub(crate) is_simulated: bool,
    /// Of an instance's chunk, once its record has answered.
    pub(crate) tenancy: Option<Box<Tenancy>>,
    /// An instance's chunk has asked for that, or its record for the way out.
    pub(crate) has_asked: bool,
}

/// What an avatar's player was last told.
#[derive(Clone, PartialEq)]
pub struct Told {
    pub hop: u64,
    pub applied: u64,
    pub committed: u64,
    pub private: Doc,
    pub channels: Arc<[Arc<str>]>,
    /// The avatar has changed since, perhaps in what its player is told.
    pub is_outdated: bool,
}

pub struct Entity {
    pub unit: UnitId,
    pub soul: Arc<Soul>,
    pub body: Body,
    /// Where the index has it, while it is live.
    pub cell: Option<CellKey>,
    pub ticked: u64,
    /// The last tick in which physics moved it.
    pub displaced_in: u64,
    /// Panics of its ticks, in a row.
    pub strikes: u8,
    /// When its player's gateway was last heard, or when it became dormant here.
    pub heard_at: UtcMillis,
    /// Where the store has its cells.
    pub saved_in: Option<UnitId>,
    pub saved_input: u64,
    pub is_body_unsaved: bool,
    /// Its plain motion is saved when this changes.
    pub save_period: u64,
    pub untold_soul: bool,
    pub untold_motion: bool,
    pub told: Option<Told>,
    /// When and where an avatar's demand was last worked out.
    pub demanded: Option<(UtcMillis, DVec2)>,
    pub sleep: Option<Sleep>,
    /// It is stowed, and has been refused its spot since it was loaded.
    pub was_refused: bool,
}

impl Entity {
    pub fn new(unit: UnitId, soul: Arc<Soul>, body: Body, heard_at: UtcMillis) -> Self {
        Self {
            unit,
            soul,
            body,
            cell: None,
            displaced_in: 0,
            ticked: 0,
            strikes: 0,
            heard_at,
            saved_in: None,
            saved_input: body.input,
            is_body_unsaved: false,
            save_period: 0,
            untold_soul: true,
            untold_motion: false,
            told: None,
            demanded: None,
            sleep: None,
            was_refused: false,
        }
    }

    pub fn spot(&self) -> Spot {
        Spot { space: self.soul.space, position: self.body.motion.position }
    }

    pub fn chunk(&self) -> ChunkId {
        self.unit.chunk().expect("only what is stored or stowed is outside the chunks")
    }
}

#[derive(Default)]
pub struct Ghosts {
    pub mirror: Mirror,
    /// When the holder of each mirrored chunk was last heard.
    pub heard_at: Map<ChunkId, UtcMillis>,
}

pub enum Undo {
    Motion(EntityId, Motion),
    Soul(EntityId, Arc<Soul>),
    Desk(UnitId, Arc<Desk>),
    EventNear(ChunkId),
    Sleep(EntityId, Option<Sleep>),
}

/// A place in the logs to go back to. Steps never nest, so all of `undo` belongs to the present one.
#[derive(Clone, Copy, PartialEq)]
pub struct Savepoint {
    writes: usize,
    posts: usize,
    own_news: usize,
    broadcasts: usize,
    newborn: usize,
}

pub struct State {
    pub plan: Arc<Plan>,
    pub now: UtcMillis,
    pub tick: u64,
    pub calendar: Calendar,
    pub world_time: WorldTime,
    pub is_skipping: bool,
    pub random: Random,
    pub next_id: EntityId,
    pub last_version: Version,
    /// Gives each revision of a held chunk a number of its own.
    pub last_revision: u64,
    /// The last revision of any state that is shown to players.
    pub last_shown: u64,
    pub units: Recent<UnitId, Unit>,
    pub entities: Recent<EntityId, Entity>,
    pub cells: Cells,
    pub ghosts: Ghosts,
    pub trails: Trails,
    /// The chunks whose obstacles may have come, gone or changed since the last tick.
    pub changed_chunks: Set<ChunkId>,
    /// Transient entities that appear in held chunks at the next tick.
    pub newborn: Vec<(ChunkId, Traveller)>,
    pub reservations: Map<EntityId, Reservation>,
    pub unsaved: Unsaved,
    pub writes: Vec<Write>,
    pub posts: Vec<Post>,
    pub parked: Vec<(Post, String)>,
    /// Units and entities whose game code may not run.
    pub set_aside: Set<Address>,
    /// What game code has written and sent since the worker last took it.
    pub spent: usize,
    pub own_news: Vec<(Seat, OwnNews)>,
    pub broadcasts: Vec<Broadcast>,
    /// The last state of each, until the next commit.
    pub shown: Map<Address, Shown>,
    /// Units whose shown state some gateway may have missed.
    pub to_show_again: Set<UnitId>,
    pub undo: Vec<Undo>,
    /// The entities that the present step sends out of the world.
    pub exits: Map<EntityId, Exit>,
    /// Those that earlier steps have, and that are still here.
    pub leaving: Map<EntityId, Exit>,
    /// Of a present step that can refuse.
    pub reply: Option<CallReply>,
    /// The avatar whose input is being applied, until that has its reply.
    pub may_reply: Option<EntityId>,
    /// What the present cause may still write and send.
    pub allowance: usize,
    pub wants: Vec<Want>,
    pub changed_scripts: Set<Name>,
    pub wants_mail: bool,
    pub waiting: Waiting,
    pub backlogs: Backlogs,
    /// When a session was last checked, and since when that has gone on without a break.
    pub sessions_checked: (UtcMillis, UtcMillis),
}

impl State {
    pub fn new(plan: Arc<Plan>, random: Random, next_id: EntityId) -> Self {
        Self {
            plan,
            now: UtcMillis::default(),
            tick: 0,
            calendar: Calendar::default(),
            world_time: WorldTime::default(),
            is_skipping: false,
            random,
            next_id,
            last_version: Version::default(),
            last_revision: 0,
            last_shown: 0,
            units: Recent::default(),
            entities: Recent::default(),
            cells: Cells::default(),
            ghosts: Ghosts::default(),
            trails: Trails::default(),
            changed_chunks: Set::default(),
            newborn: Vec::new(),
            reservations: Map::default(),
            unsaved: Unsaved::default(),
            writes: Vec::new(),
            posts: Vec::new(),
            parked: Vec::new(),
            set_aside: Set::default(),
            spent: 0,
            own_news: Vec::new(),
            broadcasts: Vec::new(),
            shown: Map::default(),
            to_show_again: Set::default(),
            undo: Vec::new(),
            exits: Map::default(),
            leaving: Map::default(),
            reply: None,
            may_reply: None,
            allowance: CAUSE_BYTES,
            wants: Vec::new(),
            changed_scripts: Set::default(),
            wants_mail: false,
            waiting: Waiting::default(),
            backlogs: Backlogs::default(),
            sessions_checked: Default::default(),
        }
    }

    pub fn new_revision(&mut self) -> u64 {
        self.last_revision += 1;
        self.last_revision
    }

    /// For the engine's own changes, which are never undone.
    pub fn change_soul(&mut self, id: EntityId) -> &mut Soul {
        let entity = &mut self.entities[&id];
        self.unsaved.soul(id, &entity.soul);
        entity.untold_soul = true;
        Arc::make_mut(&mut entity.soul)
    }

    /// A transient entity is not worth keeping for a mended build.
    pub fn park(&mut self, id: EntityId, reason: String) {
        if self.entities[&id].soul.is_transient {
            self.destroy(id)
        } else {
            self.change_soul(id).parked = Some(reason)
        }
    }

    pub fn change_desk(&mut self, unit: UnitId) -> &mut Desk {
        self.unsaved.desks.insert(unit);
        Arc::make_mut(&mut self.units[&unit].desk)
    }

    pub fn change_motion(&mut self, id: EntityId) -> &mut Motion {
        let entity = &mut self.entities[&id];
        (entity.is_body_unsaved, entity.untold_motion) = (true, true);
        &mut entity.body.motion
    }

    pub fn savepoint(&self) -> Savepoint {
        Savepoint {
            writes: self.writes.len(),
            posts: self.posts.len(),
            own_news: self.own_news.len(),
            broadcasts: self.broadcasts.len(),
            newborn: self.newborn.len(),
        }
    }

    /// Whether the step did more than change plain motion.
    pub fn is_durable_since(&self, start: Savepoint) -> bool {
        self.savepoint() != start
            || !self.exits.is_empty()
            || self.undo.iter().any(|undo| !matches!(undo, Undo::Motion(..)))
    }

    /// Whether the step must wait for room in an inbox.
    pub fn lacks_room_since(&mut self, start: Savepoint, me: Sender, restraint: Restraint) -> bool {
        !self.backlogs.is_empty()
            && self.reply.as_ref().is_none_or(Result::is_ok)
            && self.backlogs.objects(restraint, me, &self.posts[start.posts..], &self.writes[start.writes..])
    }

    /// What was marked unsaved or untold stays so, which is harmless.
    pub fn roll_back(&mut self, to: Savepoint) {
        self.posts.truncate(to.posts);
        self.own_news.truncate(to.own_news);
        self.undo_writes(to.writes);
        self.broadcasts.truncate(to.broadcasts);
        self.newborn.truncate(to.newborn);
        self.exits.clear();
        while let Some(undo) = self.undo.pop() {
            match undo {
                Undo::Motion(id, motion) => {
                    self.entities[&id].body.motion = motion;
                    self.reindex(id);
                }
                Undo::Soul(id, soul) => self.entities[&id].soul = soul,
                Undo::Sleep(id, sleep) => self.entities[&id].sleep = sleep,
                Undo::Desk(unit, desk) => self.units[&unit].desk = desk,
                Undo::EventNear(chunk) => drop(self.units[&UnitId::Chunk(chunk)].untold_events.pop()),
            }
        }
    }
}
