//! A game that does what it is told, and writes down what happens to it.

use std::time::Duration;

use leasehold::{
    Address, Audience, Bounds, ChunkContext, ChunkId, Content, Context, DVec3, EntityContext, EntityId,
    Entry, EntryEvent, Expect, Failure, Game, Json, Member, Name, Need, ObjectId, Op, Outcome, Passage, Plan,
    PlayerDemand, Readiness, Refusal, Registry, Rings, RngExt, Seen, Shape, Site, Space, Spawn, UnitId, Wake,
    Zone, ZoneEvent,
};
use serde::{Deserialize, Serialize};

use crate::{
    gear::Gear,
    sojourn::{self, Age, Sojourn},
};

/// Set it to run this game in place of the demo.
pub const VARIABLE: &str = "LEASEHOLD_TEST_YARD";
/// A chunk runs the command in this entry's payload.
const ORDERS: ObjectId = ObjectId(0);
/// A unit's notes are in this entry's payload.
pub const NOTES: ObjectId = ObjectId(1);
/// In [`MINE`], it counts the ore that was dropped.
pub const DROPPED: ObjectId = ObjectId(10);
/// A region that has this entry counts its ticks in it.
const PULSE: ObjectId = ObjectId(11);
/// The worker then writes this and the count to its log.
pub const PULSE_SAYS: &str = "the region's pulse is ";
/// It has one entry for each shuttle, which counts the ore that the shuttle took.
pub const MINE: ChunkId = ChunkId::overworld(-9, 0);
/// Shuttles turn round at zero and at this x.
pub const TRACK: f64 = 64.0;

pub struct Yard;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    All(Vec<Command>),
    Note(String),
    Spawn {
        at: DVec3,
        radius: f64,
        then: Box<Command>,
    },
    Shuttles(u32),
    Tell(Address, Box<Command>),
    After {
        ms: u64,
        wakes: bool,
        then: Box<Command>,
    },
    SetZone(String, Option<Zone>),
    CountZone(String),
    Shout(DVec3, f64),
    Whisper(EntityId),
    Wall(Option<Shape>),
    Mine,
    Panic,
    Abort,
    Hang,
    Walk(DVec3),
    Teleport(Space, DVec3),
    Despawn,
    Label(String),
    Hide(Audience),
    Groups(Vec<String>),
    Look(f64),
    LookInBox(Bounds),
    PanicOnTick(bool),
    PanicInHooks(bool),
    Stays,
    Flood,
    SinceSimulated,
    Ore(u32),
    Park,
    CountTicks,
    FindGear,
    Demand(Option<Need>),
    Sojourn(Sojourn),
    /// Takes an entry out of this unit, and has that chunk stock its value.
    Ship(ObjectId, ChunkId),
    Stock(ObjectId, u32),
    Drop,
    Pulse,
    /// Walks to and fro along x.
    Pace {
        west: f64,
        east: f64,
        speed: f64,
    },
    Halt,
    /// Adds a note of so many bytes.
    Ballast(usize),
    Forget,
}

impl Command {
    pub fn note(text: impl ToString) -> Self {
        Self::Note(text.to_string())
    }

    pub fn to(self, address: impl Into<Address>) -> Self {
        Self::Tell(address.into(), self.into())
    }

    /// The operation that makes a chunk run this.
    pub fn op(&self) -> Op {
        Op::set(ORDERS, Content::new(0).with_payload(serde_json::to_vec(self).expect("commands are JSON")))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Diary {
    pub notes: Vec<String>,
    pub ore: u32,
    pub mined: u32,
    pub crossings: u32,
    pub is_shuttling: bool,
    is_mining: bool,
    last_chunk: Option<ChunkId>,
    panics_on_tick: bool,
    panics_in_hooks: bool,
    counts_stays: bool,
    pub stays: u32,
    pub ticks: Option<u32>,
    pub age: Option<Age>,
    floods: bool,
    paces_between: Option<(f64, f64)>,
    first_command: Option<Command>,
}

pub(crate) fn note(cx: &mut Context<'_, Yard>, text: String) {
    if let Some(mut entity) = cx.as_entity() {
        return entity.edit_private(|diary| diary.notes.push(text));
    }
    let before = cx.entry(NOTES).map(|entry| entry.payload.to_vec()).unwrap_or_default();
    assert!(
        cx.apply(Op::set(NOTES, Content::new(0).with_payload([&before, text.as_bytes(), b";"].concat())))
            .is_applied()
    );
}

/// Gives the new value.
fn stock(cx: &mut Context<'_, Yard>, object: ObjectId, more: u32) -> u32 {
    let value = cx.entry(object).map_or(0, |entry| entry.value) + more;
    assert!(cx.apply(Op::set(object, value)).is_applied());
    value
}

pub(crate) fn run(cx: &mut Context<'_, Yard>, command: Command) {
    match command {
        Command::All(commands) => commands.into_iter().for_each(|command| run(cx, command)),
        Command::Note(text) => note(cx, text),
        Command::Spawn { at, radius, then } => {
            cx.spawn(Spawn {
                radius,
                private: Diary { first_command: Some(*then), ..Diary::default() },
                ..Spawn::new("thing", at)
            });
        }
        Command::Shuttles(count) => (0..count).for_each(|_| {
            let random = cx.random();
            let at = DVec3::new(random.random_range(1.0..TRACK - 1.0), 0.0, random.random_range(1.0..15.0));
            let velocity = DVec3::X * random.random_range(8.0..16.0);
            cx.spawn(Spawn {
                velocity,
                private: Diary { is_shuttling: true, ..Diary::default() },
                ..Spawn::new("shuttle", at)
            });
        }),
        Command::Tell(to, command) => cx.send(to, &command),
        Command::After { ms, wakes, then } => {
            cx.set_timer(
                &ms.to_string(),
                Duration::from_millis(ms),
                if wakes { Wake::Yes } else { Wake::No },
                &then,
            );
        }
        Command::SetZone(name, zone) => cx.set_zone(&name, zone),
        Command::CountZone(name) => note(
            cx,
            format!("{} present, {} members", cx.zone_presence(&name).len(), cx.zone_members(&name).len()),
        ),
        Command::Shout(point, radius) => cx.emit_near(point, radius, &"shout".into()),
        Command::Whisper(to) => cx.emit_to(to, &"whisper".into()),
        Command::Demand(Some(need)) => {
            cx.set_demand("job", need).unwrap_or_else(|bad| note(cx, bad.to_string()))
        }
        Command::FindGear => note(cx, format!("gear: {}", cx.parts().participant::<Gear>("gear").is_some())),
        Command::Demand(None) => cx.release_demand("job"),
        Command::Sojourn(sojourn) => sojourn::obey(cx, sojourn),
        Command::Mine => cx.request(MINE, Op::set(NOTES, 1), &Command::All(Vec::new())),
        Command::Ship(object, to) => {
            let value = cx.entry(object).expect("it is here").value;
            assert!(cx.apply(Op::clear(object)).is_applied());
            cx.send(to, &Command::Stock(object, value));
        }
        Command::Stock(object, more) => _ = stock(cx, object, more),
        Command::Pulse => _ = stock(cx, PULSE, 0),
        Command::Ballast(bytes) => note(cx, "x".repeat(bytes)),
        Command::Panic => panic!("told to"),
        Command::Abort => std::process::abort(),
        Command::Hang => loop {
            std::thread::park();
        },
        for_entity => run_as_entity(&mut cx.as_entity().expect("only an entity can do that"), for_entity),
    }
}

fn run_as_entity(cx: &mut EntityContext<'_, Yard>, command: Command) {
    match command {
        Command::Walk(velocity) => cx.set_velocity(velocity),
        Command::Teleport(space, target) => cx.teleport(space, target),
        Command::Despawn => cx.despawn(),
        Command::Label(label) => cx.edit_public(|public| *public = label),
        Command::Hide(audience) => cx.set_audience(audience),
        Command::Groups(groups) => cx.set_groups(groups),
        Command::Look(radius) => {
            let seen = cx.within(cx.position(), radius);
            let labels: Vec<_> = seen
                .iter()
                .skip(1)
                .map(|seen| format!("{}{}", seen.public(), if seen.ghost_age().is_some() { "?" } else { "" }))
                .collect();
            note(cx, format!("sees {}", labels.join(",")));
        }
        Command::PanicOnTick(panics) => cx.edit_private(|diary| diary.panics_on_tick = panics),
        Command::LookInBox(bounds) => {
            let count = cx.in_box(bounds).len();
            note(cx, format!("{count} in the box"));
        }
        Command::PanicInHooks(panics) => cx.edit_private(|diary| diary.panics_in_hooks = panics),
        Command::Stays => cx.edit_private(|diary| diary.counts_stays = true),
        Command::CountTicks => cx.edit_private(|diary| diary.ticks = Some(0)),
        Command::Flood => cx.edit_private(|diary| diary.floods = true),
        Command::Ore(ore) => cx.edit_private(|diary| diary.ore += ore),
        Command::Drop => {
            let ore = cx.edit_private(|diary| std::mem::take(&mut diary.ore));
            cx.send(MINE, &Command::Stock(DROPPED, ore));
        }
        Command::Pace { west, east, speed } => {
            cx.edit_private(|diary| diary.paces_between = Some((west, east)));
            cx.set_velocity(DVec3::X * speed);
        }
        Command::Halt => {
            cx.edit_private(|diary| diary.paces_between = None);
            cx.set_velocity(DVec3::ZERO);
        }
        Command::Forget => cx.edit_private(|diary| diary.notes.clear()),
        Command::Park => cx.edit_private(|diary| diary.is_shuttling = false),
        other => panic!("an entity cannot do {other:?}"),
    }
}

fn turn_at(cx: &mut EntityContext<'_, Yard>, (west, east): (f64, f64)) {
    let (x, velocity) = (cx.position().x, cx.velocity());
    if (x < west && velocity.x < 0.0) || (x > east && velocity.x > 0.0) {
        cx.set_velocity(-velocity);
    }
}

/// In each new chunk it mines a unit from afar, and passes one on to whoever is nearest.
fn shuttle(cx: &mut EntityContext<'_, Yard>) {
    let (here, chunk) = (cx.position(), cx.unit().chunk());
    turn_at(cx, (1.0, TRACK - 1.0));
    if cx.private().last_chunk == chunk {
        return;
    }
    let Diary { mined, is_mining, ore, .. } = *cx.private();
    cx.edit_private(|diary| {
        (diary.last_chunk, diary.crossings, diary.is_mining) = (chunk, diary.crossings + 1, true)
    });
    if !is_mining {
        let (object, expect) =
            (ObjectId(cx.id().0), if mined == 0 { Expect::Untouched } else { Expect::Value(mined) });
        cx.request(MINE, Op::cas(object, expect, Some((mined + 1).into())), &Command::Ore(1));
    }
    if let Some(other) = cx.within(here, 1.5).get(1).filter(|_| ore > 0) {
        cx.edit_private(|diary| diary.ore -= 1);
        cx.send(other.id(), &Command::Ore(1));
    }
}

impl Game for Yard {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = include_str!("yard.toml");
    type Terrain = ();
    type Public = String;
    type Private = Diary;
    type Input = Command;
    type Message = Command;
    type Event = String;

    fn generate(&self, _: &mut Site) {}

    fn register(&self, registry: &mut Registry) {
        registry.participant("gear", Gear::new);
    }

    fn player_demand(&self, plan: &Plan, space: Space, avatar: &Seen<Self>) -> PlayerDemand {
        match avatar.public().as_str() {
            "hermit" => PlayerDemand::default(),
            _ => Rings::standard(plan).around(plan, space, avatar.position),
        }
    }

    fn catch_up(&self, cx: &mut Context<'_, Self>, passage: Passage) {
        assert!(!cx.as_entity().is_some_and(|entity| entity.private().panics_in_hooks), "told to, in a hook");
        sojourn::catch_up(cx, passage);
    }

    fn appeared(&self, cx: &mut EntityContext<'_, Self>) {
        note(cx, "appeared".into());
    }

    fn evicted(&self, cx: &mut EntityContext<'_, Self>) {
        note(cx, "evicted".into());
        if cx.public() == "monster" {
            cx.despawn();
        }
    }

    fn woke(&self, cx: &mut EntityContext<'_, Self>) {
        note(cx, "woke".into());
    }

    fn looked_up(&self, cx: &mut Context<'_, Self>, _: EntityId, found: Option<Member<Self>>) {
        let text = found.map(|found| {
            format!(
                "{} {:?} in {}",
                found.public().expect("it is current"),
                found.presence(),
                found.spot().space
            )
        });
        note(cx, text.unwrap_or("nobody".into()));
    }

    /// It replies with the ore that it then has, and refuses to have over 100.
    fn call(&self, cx: &mut Context<'_, Self>, request: Json) -> Result<Json, Failure> {
        run(cx, serde_json::from_value(request)?);
        match cx.as_entity().map(|entity| entity.private().ore) {
            Some(101..) => Err("too much".into()),
            ore => Ok(ore.into()),
        }
    }

    fn readiness(&self, cx: &mut Context<'_, Self>, demand: Name, readiness: Readiness) {
        note(cx, format!("{demand} {readiness}"));
    }

    fn new_player(&self, player: &str) -> Spawn<Self> {
        Spawn { radius: 0.5, public: player.into(), ..Spawn::new("player", DVec3::new(8.0, 0.0, 8.0)) }
    }

    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        event: &EntryEvent,
        _: Option<&Entry>,
    ) {
        match event
            .entry()
            .filter(|_| object == ORDERS)
            .map(|entry| serde_json::from_slice(&entry.payload).expect("a command"))
        {
            Some(Command::Wall(shape)) => cx.set_obstacle(ObjectId(2), shape),
            Some(Command::SinceSimulated) => {
                let since = cx.last_simulated().map(|then| cx.now().since(then).as_secs() / 60);
                note(cx, format!("{since:?} minutes"));
            }
            Some(command) => run(cx, command),
            None => {}
        }
    }

    fn tick_region(&self, cx: &mut Context<'_, Self>, _: Name) {
        if cx.entry(PULSE).is_some() {
            eprintln!("{PULSE_SAYS}{}", stock(cx, PULSE, 1));
        }
        // Passes its notes on, since the API reads only chunks.
        if let Some(notes) = cx.entry(NOTES).map(|entry| String::from_utf8_lossy(&entry.payload).into_owned())
        {
            assert!(cx.apply(Op::clear(NOTES)).is_applied() && matches!(cx.unit(), UnitId::Region(_)));
            cx.send(MINE, &Command::note(format!("region: {notes}")));
        }
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        assert!(!cx.private().panics_on_tick, "told to, on every tick");
        if let Some(ticks) = cx.private().ticks {
            cx.edit_private(|diary| diary.ticks = Some(ticks + 1));
        }
        if cx.private().floods {
            let me = cx.id();
            (0..20).for_each(|_| cx.emit_to(me, &"x".repeat(1000)));
        }
        cx.private().paces_between.into_iter().for_each(|ends| turn_at(cx, ends));
        if cx.private().is_shuttling {
            shuttle(cx);
        } else if cx.kind() == "shuttle" {
            cx.set_velocity(DVec3::ZERO);
        }
    }

    fn joined(&self, cx: &mut EntityContext<'_, Self>) {
        note(cx, "joined".into());
    }

    fn left(&self, cx: &mut EntityContext<'_, Self>) {
        note(cx, "left".into());
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, command: Command) {
        run(cx, command);
    }

    fn spawned(&self, cx: &mut EntityContext<'_, Self>) {
        note(cx, "spawned".into());
        cx.edit_private(|diary| diary.first_command.take()).into_iter().for_each(|command| run(cx, command));
    }

    fn spawn_failed(&self, cx: &mut Context<'_, Self>, spawn: Spawn<Self>, refusal: Refusal) {
        note(cx, format!("spawn {refusal:?} with {:?}", spawn.private.first_command));
    }

    fn despawned(&self, cx: &mut EntityContext<'_, Self>) {
        assert!(!cx.private().panics_in_hooks, "told to, in a hook");
        cx.send(MINE, &Command::note("despawned"));
    }

    fn teleported(&self, cx: &mut EntityContext<'_, Self>, result: Result<DVec3, Refusal>) {
        assert!(!cx.private().panics_in_hooks, "told to, in a hook");
        note(cx, result.map_or_else(|refusal| format!("teleport {refusal:?}"), |_| "teleported".into()));
    }

    fn zone(&self, cx: &mut EntityContext<'_, Self>, zone: Name, event: ZoneEvent) {
        assert_eq!(cx.zone() == Some(zone), event != ZoneEvent::Exit);
        if event != ZoneEvent::Stay {
            note(cx, format!("{event:?} {zone}"));
        } else if cx.private().counts_stays {
            cx.edit_private(|diary| diary.stays += 1);
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, _: Address, command: Command) {
        run(cx, command);
    }

    fn undeliverable(&self, cx: &mut Context<'_, Self>, _: Address, command: Command) {
        note(cx, format!("returned {command:?}"));
    }

    fn timer(&self, cx: &mut Context<'_, Self>, command: Command) {
        run(cx, command);
    }

    fn answered(&self, cx: &mut Context<'_, Self>, _: Command, outcome: Outcome) {
        assert!(outcome.is_applied(), "a request was lost or repeated: {outcome:?}");
        let mut shuttle = cx.as_entity().expect("only shuttles ask");
        shuttle.edit_private(|diary| {
            (diary.ore, diary.mined, diary.is_mining) = (diary.ore + 1, diary.mined + 1, false)
        });
    }
}
