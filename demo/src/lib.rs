//! The demo game: walk, mine ore that grows back, and give it to others. It uses the public API alone.

mod castle;
mod grounds;
mod life;
mod mining;
mod terrain;

pub use castle::TREASURY;
use leasehold::{
    Address, Capabilities, ChunkContext, ChunkId, Content, Context, DVec3, EntityContext, EntityId, Entry,
    EntryEvent, Game, Name, ObjectId, Op, Outcome, Registry, Site, Spawn, UnitId, UtcMillis, ZoneEvent,
};
pub use mining::{FULL_NODE, REGROWTH};
use serde::{Deserialize, Serialize};
pub use terrain::FIRST_NODE;
use terrain::{Terrain, VILLAGE};

const WALKING_SPEED: f64 = 8.0;

pub struct Demo;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Looks {
    /// A bot's. A player's name comes with the avatar.
    name: String,
    hue: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pack {
    pub ore: u64,
    swung_at: UtcMillis,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Move { x: f64, z: f64 },
    Mine { chunk: ChunkId, object: ObjectId },
    Give { to: EntityId, ore: u64 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Swing { chunk: ChunkId, object: ObjectId },
    Ore(u64),
    MakeBots,
    KeepCompany,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Mined { by: EntityId, x: f64, z: f64 },
    Gave { from: EntityId, to: EntityId, ore: u64 },
    Notice(String),
}

fn walk(cx: &mut EntityContext<'_, Demo>, velocity: DVec3) {
    cx.set_velocity(velocity);
    if velocity != DVec3::ZERO {
        cx.set_heading(velocity.z.atan2(velocity.x));
    }
}

impl Game for Demo {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = include_str!("../world.toml");
    const PAGE: &'static [(&'static str, &'static [u8])] = &[
        ("index.html", include_bytes!("../web/dist/index.html")),
        ("game.js", include_bytes!("../web/dist/game.js")),
        ("style.css", include_bytes!("../web/dist/style.css")),
    ];

    type Terrain = Terrain;
    type Public = Looks;
    type Private = Pack;
    type Input = Input;
    type Message = Message;
    type Event = Event;

    fn register(&self, registry: &mut Registry) {
        grounds::register(registry);
    }

    fn generate(&self, site: &mut Site) -> Terrain {
        Terrain::build(site)
    }

    fn new_player(&self, player: &str) -> Spawn<Self> {
        let hue = player.bytes().fold(0, |hue, byte| (hue * 131 + u32::from(byte) * 47) % 360);
        Spawn { radius: 0.5, public: Looks { hue, ..Looks::default() }, ..Spawn::new("player", VILLAGE) }
    }

    fn joined(&self, cx: &mut EntityContext<'_, Self>) {
        let region = cx.plan().region_of(ChunkId::overworld(0, 0));
        cx.send(UnitId::Region(region), &Message::MakeBots);
        life::keep_company(cx);
    }

    fn left(&self, cx: &mut EntityContext<'_, Self>) {
        cx.cancel_timer("company");
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Move { x, z } => {
                let direction = DVec3::new(x.clamp(-1.0, 1.0), 0.0, z.clamp(-1.0, 1.0)).clamp_length_max(1.0);
                walk(cx, direction * WALKING_SPEED);
            }
            Input::Mine { chunk, object } => mining::swing(cx, chunk, object),
            Input::Give { to, ore } => mining::give(cx, to, ore),
        }
    }

    fn tick(&self, cx: &mut ChunkContext<'_, Self>) {
        if cx.plan().region_of(cx.chunk()) == castle::MINE {
            castle::dig(cx);
        }
    }

    fn tick_region(&self, cx: &mut Context<'_, Self>, region: Name) {
        if region == castle::CASTLE && cx.capabilities().contains(&Capabilities::ENTERABLE) {
            castle::post_guards(cx);
        }
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        match cx.kind() {
            life::BOT => life::tick_bot(cx),
            life::CREATURE => life::tick_creature(cx),
            castle::GUARD => castle::tick_guard(cx),
            _ => {}
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, _: Address, message: Message) {
        match (message, cx.as_entity()) {
            (Message::Ore(ore), Some(mut avatar)) => avatar.edit_private(|pack| pack.ore += ore),
            (Message::Ore(ore), None) => castle::store_ore(cx, ore),
            (Message::KeepCompany, Some(mut avatar)) => life::keep_company(&mut avatar),
            (Message::MakeBots, _) => life::make_bots(cx),
            _ => {}
        }
    }

    fn timer(&self, cx: &mut Context<'_, Self>, message: Message) {
        self.message(cx, cx.address(), message);
    }

    fn answered(&self, cx: &mut Context<'_, Self>, note: Message, outcome: Outcome) {
        if let (Message::Swing { chunk, object }, Some(mut miner)) = (note, cx.as_entity()) {
            mining::on_answer(&mut miner, chunk, object, outcome);
        }
    }

    fn zone(&self, cx: &mut EntityContext<'_, Self>, zone: Name, event: ZoneEvent) {
        if event == ZoneEvent::Enter && cx.player().is_some() {
            let me = cx.id();
            cx.emit_to(me, &Event::Notice(format!("You are in the {zone}.")));
        }
    }

    /// Ore that a service took through the API grows back too.
    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        _: &EntryEvent,
        _: Option<&Entry>,
    ) {
        let is_mined = |entry: &&Entry| entry.value < FULL_NODE && entry.expires_at.is_none();
        if let Some(entry) = cx.terrain().node(object).and(cx.entry(object)).filter(is_mined) {
            let regrowing = Content::clone(entry).expiring_at(cx.now() + REGROWTH);
            assert!(cx.apply(Op::set(object, regrowing)).is_applied());
        }
    }
}
