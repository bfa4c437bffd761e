//! The demo game: mine ore, fell trees, build, sail, sleep, trade, chat and throw snowballs, in a world that
//! goes on while nobody is there. It uses the public API alone.

mod blueprint;
mod building;
mod calls;
mod castle;
mod chat;
mod doors;
mod founding;
mod geography;
mod grounds;
mod grove;
mod lake;
mod lands;
mod life;
mod mining;
mod raising;
mod rooms;
mod roster;
mod routine;
mod ship;
mod snowball;
mod state;
mod terrain;
mod thing;
mod trade;
mod village;
mod villager;
mod wood;

pub use blueprint::Blueprint;
pub use castle::TREASURY;
use geography::{VILLAGE, ground};
use leasehold::{
    Address, Capabilities, ChunkContext, Content, Context, DVec3, EntityContext, EntityId, Entry, EntryEvent,
    ExchangeId, Failure, Game, Json, Member, Name, ObjectId, Op, Outcome, Passage, Plan, PlayerDemand,
    Refusal, Registry, Rings, Seen, Settlement, Site, Space, Spawn, Terms, ZoneEvent, living,
};
pub use mining::{FULL_NODE, REGROWTH};
pub use routine::Resident;
pub use state::{Act, Event, Input, Looks, Message, Pack};
use terrain::Terrain;
pub use thing::FIRST_NODE;
pub use trade::{Deal, Dealings, Goods, TradeInput};
pub use villager::Activity;

const WALKING_SPEED: f64 = 8.0;

pub struct Demo;

fn notice(cx: &mut EntityContext<'_, Demo>, text: &str) {
    let me = cx.id();
    cx.emit_to(me, &Event::Notice(text.into()));
}

/// An error is the reason for a refusal, in words for the player.
type Verdict = Result<(), Failure>;

fn reply_if_refused(
    cx: &mut EntityContext<'_, Demo>,
    rule: impl FnOnce(&mut EntityContext<'_, Demo>) -> Verdict,
) {
    if let Err(reason) = rule(cx) {
        cx.reply(&Event::Refused(reason.to_string()));
    }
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

    fn player_demand(&self, plan: &Plan, space: Space, avatar: &Seen<Self>) -> PlayerDemand {
        let mut demand = Rings::standard(plan).around(plan, space, avatar.position);
        demand
            .chunks
            .extend(space.instance().map(|inside| doors::needs_outside(plan, inside)).unwrap_or_default());
        demand
    }

    fn joined(&self, cx: &mut EntityContext<'_, Self>) {
        let region = village::region(cx.plan());
        cx.send(region, &Message::SignIn);
        cx.join_channel(chat::CHANNEL);
        life::keep_company(cx);
    }

    fn left(&self, cx: &mut EntityContext<'_, Self>) {
        cx.cancel_timer("company");
        trade::withdraw(cx);
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Move { x, z } => {
                let direction = DVec3::new(x.clamp(-1.0, 1.0), 0.0, z.clamp(-1.0, 1.0)).clamp_length_max(1.0);
                if direction != DVec3::ZERO && cx.is_asleep() {
                    cx.wake_up();
                }
                walk(cx, direction * WALKING_SPEED);
            }
            Input::Mine { chunk, object } => mining::swing(cx, chunk, object),
            Input::Give { to, ore } => mining::give(cx, to, ore),
            Input::Fell(tree) => grove::chop(cx, tree),
            Input::Plant { x, z } => grove::plant(cx, ground(x, z)),
            Input::Build { x, z } => building::build_cottage(cx, ground(x, z)),
            Input::Act(Act::Enter) => doors::enter(cx),
            Input::Act(Act::Exit) => doors::exit(cx),
            Input::Act(Act::Sleep) => doors::sleep(cx),
            Input::Act(Act::CallRoll) => roster::ask(cx),
            Input::Say(text) => reply_if_refused(cx, |cx| chat::say(cx, &text)),
            Input::Trade(input) => reply_if_refused(cx, |cx| trade::input(cx, input)),
            Input::Throw { x, z, seen_at } => snowball::throw(cx, ground(x, z), seen_at),
        }
    }

    fn tick(&self, cx: &mut ChunkContext<'_, Self>) {
        if cx.plan().region_of(cx.chunk()) == castle::MINE {
            castle::dig(cx);
        }
    }

    /// It leaves out `living::tick_region`, so that the maps cost nothing until the first player signs in.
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
            routine::VILLAGER => routine::tick(cx),
            ship::SHIP => ship::tick(cx),
            snowball::SNOWBALL => snowball::tick(cx),
            _ => living::show_weather(self, cx, |pack| &mut pack.fronts),
        }
    }

    fn spawned(&self, cx: &mut EntityContext<'_, Self>) {
        match cx.kind() {
            ship::SHIP => ship::fit_hold(cx),
            routine::VILLAGER => roster::apply(cx),
            building::BUILDING => building::furnish(cx),
            _ => {}
        }
    }

    fn spawn_failed(&self, cx: &mut Context<'_, Self>, spawn: Spawn<Self>, refusal: Refusal) {
        match (spawn.kind.as_str(), cx.as_entity()) {
            (building::BUILDING | routine::VILLAGER | ship::SHIP, _) if refusal == Refusal::NotReady => {
                _ = cx.spawn(spawn)
            }
            // It is in a record already, so it must stand, even if it cannot be solid.
            (building::BUILDING, _) if spawn.radius > 0.0 => _ = cx.spawn(Spawn { radius: 0.0, ..spawn }),
            (grove::TREE, Some(mut planter)) => wood::take(&mut planter, grove::WOOD_IN_A_SAPLING),
            _ => {}
        }
    }

    fn teleported(&self, cx: &mut EntityContext<'_, Self>, result: Result<DVec3, Refusal>) {
        if let Some(refusal) = result.err().filter(|refusal| *refusal != Refusal::Superseded) {
            notice(cx, &format!("You cannot get through: {refusal}."));
        }
    }

    fn woke(&self, cx: &mut EntityContext<'_, Self>) {
        let now = cx.world_time();
        notice(cx, &format!("You wake on {now}."));
    }

    fn catch_up(&self, cx: &mut Context<'_, Self>, passage: Passage) {
        match cx.as_entity() {
            Some(mut entity) if entity.kind() == routine::VILLAGER => routine::catch_up(&mut entity, passage),
            Some(_) => {}
            None => living::catch_up(self, cx, passage),
        }
    }

    fn looked_up(&self, cx: &mut Context<'_, Self>, entity: EntityId, found: Option<Member<Self>>) {
        if let (Some(mut asker), Some(member)) = (cx.as_entity(), found) {
            roster::show(&mut asker, entity, &member);
        }
    }

    fn call(&self, cx: &mut Context<'_, Self>, request: Json) -> Result<Json, Failure> {
        calls::answer(cx, request)
    }

    fn message(&self, cx: &mut Context<'_, Self>, from: Address, message: Message) {
        match (message, from, cx.as_entity()) {
            (Message::Ore(ore), _, Some(mut avatar)) => {
                avatar.edit_private(|pack| pack.ore = pack.ore.saturating_add(ore))
            }
            (Message::Ore(ore), _, None) => castle::store_ore(cx, ore),
            (Message::Fell, Address::Entity(by), Some(mut tree)) => grove::fall(&mut tree, by),
            (Message::Wood(wood), _, Some(mut avatar)) => wood::take(&mut avatar, wood),
            (Message::Trade(mail), _, Some(mut avatar)) => trade::message(&mut avatar, mail),
            (Message::Hit, _, Some(mut avatar)) => avatar.edit_private(|pack| pack.hits += 1),
            (Message::KeepCompany, _, Some(mut avatar)) => life::keep_company(&mut avatar),
            (Message::SignIn, Address::Entity(visitor), _) => {
                life::make_bots(cx);
                roster::sign_in(cx, visitor);
            }
            (Message::Enrol, Address::Entity(villager), _) => roster::enrol(cx, villager),
            (Message::AskForRoll, Address::Entity(asker), _) => roster::send_roll(cx, asker),
            (Message::Roll(members), _, Some(mut asker)) => roster::call_roll(&mut asker, members),
            (Message::Raise(midnights), ..) => raising::raise(cx, midnights),
            (Message::Demolish(blueprint, centre), ..) => building::demolish(cx, blueprint, centre),
            (Message::Living(mail), ..) => living::message(self, cx, mail),
            _ => {}
        }
    }

    fn take_goods(&self, cx: &mut EntityContext<'_, Self>, terms: Terms<Self>) -> Result<(), Failure> {
        trade::take_goods(cx, terms)
    }

    fn receive_goods(&self, cx: &mut Context<'_, Self>, goods: Message, settlement: Settlement) {
        if let (Message::Goods(goods), Some(mut avatar)) = (goods, cx.as_entity()) {
            trade::receive_goods(&mut avatar, goods, settlement);
        }
    }

    fn exchanged(&self, cx: &mut Context<'_, Self>, _: ExchangeId, result: Result<(), String>) {
        if let Some(mut avatar) = cx.as_entity() {
            trade::exchanged(&mut avatar, result);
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
        // Maps are zones too, but the page announces those by their titles.
        let is_in_world_file = || cx.plan().zones.iter().any(|(name, _)| *name == zone);
        if event == ZoneEvent::Enter && cx.player().is_some() && is_in_world_file() {
            notice(cx, &format!("You are in the {zone}."));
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
