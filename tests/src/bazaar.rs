//! A game that trades, runs jobs, chats and shoots as it is told.

use std::{
    fs,
    ops::RangeInclusive,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use leasehold::{
    Address, ChunkId, Content, Context, DVec3, EntityContext, EntityId, ExchangeId, Failure, Game, Job,
    JobId, Json, Name, ObjectId, Op, Physics, Ray, RecordId, Settlement, Shape, Site, Space, SpaceContext,
    Spawn, Terms, UtcMillis, Wake,
};
use serde::{Deserialize, Serialize};

/// Set it to run this game in place of the demo. It names the folder for [traps](Bazaar::pass).
pub const VARIABLE: &str = "LEASEHOLD_TEST_BAZAAR";
pub const SECRET: ObjectId = ObjectId(1000);
/// It stands across the x axis from x = 5 to 6, in the chunks at z = 2.
pub const WALL_Z: f64 = 40.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    All(Vec<Order>),
    Panic,
    Coins(i64),
    Gems(i64),
    Note(String),
    Spawn {
        kind: String,
        at: DVec3,
        velocity: DVec3,
        radius: f64,
        is_transient: bool,
    },
    Despawn,
    Teleport(DVec3),
    Send(Address, Box<Order>),
    After(u64, Box<Order>),
    With(EntityId, Box<Order>),
    Trade {
        sides: [(EntityId, Box<Order>); 2],
        within_ms: u64,
    },
    Queue {
        work: Box<Order>,
        within_ms: u64,
    },
    /// A job's request. It fails so often, the first time by a panic, and then gives the order.
    Work {
        failures: u32,
        takes_ms: u64,
        reward: Box<Order>,
    },
    Show(Vec<String>),
    Put(ObjectId),
    Join(String),
    Leave(String),
    Say(String, String),
    Reply(String),
    Kick(String),
    Ban(String, Option<u64>),
    Cast {
        from: DVec3,
        to: DVec3,
        radius: f64,
        as_of: Option<UtcMillis>,
    },
}

/// Of an entity or a unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Purse {
    pub coins: i64,
    pub gems: i64,
    pub notes: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Bazaar {
    pub traps: Option<PathBuf>,
    /// Meanwhile the hooks that receive goods and see entities off panic.
    pub is_broken: Arc<AtomicBool>,
    /// What has happened outside the world: jobs' attempts, and the life of the physics.
    pub log: Arc<Mutex<Vec<String>>>,
}

fn edit<T>(cx: &mut Context<'_, Bazaar>, change: impl FnOnce(&mut Purse) -> T) -> T {
    match cx.as_entity() {
        Some(mut entity) => entity.edit_private(change),
        None => cx.edit_state(change),
    }
}

fn note(cx: &mut Context<'_, Bazaar>, text: String) {
    edit(cx, |purse| purse.notes.push(text));
}

fn run(cx: &mut Context<'_, Bazaar>, order: Order) {
    let ms = Duration::from_millis;
    match order {
        Order::All(orders) => orders.into_iter().for_each(|order| run(cx, order)),
        Order::Panic | Order::Work { .. } => panic!("told to"),
        Order::Coins(more) => edit(cx, |purse| purse.coins += more),
        Order::Gems(more) => edit(cx, |purse| purse.gems += more),
        Order::Note(text) => note(cx, text),
        Order::Spawn { kind, at, velocity, radius, is_transient } => {
            cx.spawn(Spawn { velocity, radius, is_transient, ..Spawn::new(&kind, at) });
        }
        Order::Send(to, order) => cx.send(to, &order),
        Order::After(delay, order) => cx.set_timer("after", ms(delay), Wake::Yes, &order),
        Order::With(id, order) => run(&mut cx.entity(id).expect("it is in reach"), *order),
        Order::Trade { sides: [(a, of_a), (b, of_b)], within_ms } => {
            cx.exchange([(a, &of_a), (b, &of_b)], ms(within_ms));
        }
        Order::Queue { work, within_ms } => _ = cx.queue_job(&work, ms(within_ms)),
        Order::Show(players) => cx.show_to(players),
        Order::Put(object) => assert!(cx.apply(Op::set(object, Content::new(1))).is_applied()),
        Order::Say(channel, text) => cx.emit_in(&channel, &text),
        Order::Kick(player) => cx.kick(&player, "out"),
        Order::Ban(player, time) => cx.ban(&player, "cheating", time.map(ms)),
        Order::Cast { from, to, radius, as_of } => {
            let hits = cx.cast(Ray { from, to, radius, as_of }).into_iter().map(|hit| {
                let is_ghost = hit.entity.as_ref().is_some_and(|seen| seen.ghost_age().is_some());
                let kind = hit.entity.as_ref().map_or("wall", |seen| seen.kind());
                format!("{}{kind} at {:.1}", if is_ghost { "ghost " } else { "" }, hit.distance)
            });
            cx.as_entity().expect("an avatar casts").reply(&Vec::from_iter(hits).join(", "));
        }
        own => {
            let mut entity = cx.as_entity().expect("the order is for an entity");
            match own {
                Order::Teleport(target) => entity.teleport(Space::Overworld, target),
                Order::Join(channel) => entity.join_channel(&channel),
                Order::Leave(channel) => entity.leave_channel(&channel),
                Order::Reply(text) => entity.reply(&text),
                _ => entity.despawn(),
            }
        }
    }
}

impl Bazaar {
    /// If there is a file of the stage's name, it is renamed to `sprung` with this process's id in it. The code
    /// then waits for that to go, so that a test can kill a process at just this point.
    fn pass(&self, stage: &str) {
        let Some(folder) = &self.traps else { return };
        let (trap, sprung) = (folder.join(stage), folder.join("sprung"));
        if fs::rename(&trap, &sprung).is_ok() {
            fs::write(&sprung, std::process::id().to_string()).expect("the folder takes files");
            // Not for so long that it would be blamed for a hang.
            (0..80)
                .take_while(|_| sprung.exists())
                .for_each(|_| std::thread::sleep(Duration::from_millis(10)));
        }
    }

    fn fail_if_broken(&self) {
        assert!(!self.is_broken.load(Relaxed), "told to");
    }

    fn record(&self, line: String) {
        self.log.lock().expect("nothing panics with the log").push(line);
    }
}

impl Game for Bazaar {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = "chunk_size = 16\nview_radius = 32\nrecords = [\"guild\"]";
    const SERVER_ONLY: Option<RangeInclusive<u64>> = Some(SECRET.0..=SECRET.0);
    type Terrain = ();
    type Public = ();
    type Private = Purse;
    type Input = Order;
    type Message = Order;
    type Event = String;

    fn generate(&self, site: &mut Site) {
        if site.chunk == ChunkId::overworld(0, 2) {
            site.add_obstacle(
                ObjectId(1),
                Shape::Box {
                    min: DVec3::new(5.0, -1.0, WALL_Z - 2.0),
                    max: DVec3::new(6.0, 1.0, WALL_Z + 2.0),
                },
            );
        }
    }

    fn login(&self, cx: &mut Context<'_, Self>, player: &str) -> Result<(), Failure> {
        match (
            player,
            edit(cx, |logins| {
                logins.coins += 1;
                logins.coins
            }),
        ) {
            ("guest:once", 2..) => Err("once is enough".into()),
            _ => Ok(()),
        }
    }

    /// An arrow takes a coin from the first body that it meets.
    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        if cx.kind() == "arrow" {
            let ahead =
                Ray::new(cx.position(), cx.position() + cx.velocity() * cx.tick_length().as_secs_f64());
            if let Some(target) = cx.cast(ahead).into_iter().find_map(|hit| hit.entity) {
                cx.send(target.id(), &Order::Coins(-1));
                cx.despawn();
            }
        }
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, order: Order) {
        run(cx, order);
    }

    fn despawned(&self, cx: &mut EntityContext<'_, Self>) {
        self.fail_if_broken();
        cx.send(RecordId::new("guild", Name::new("graves")), &Order::Coins(1));
    }

    fn message(&self, cx: &mut Context<'_, Self>, _: Address, order: Order) {
        run(cx, order);
    }

    fn timer(&self, cx: &mut Context<'_, Self>, order: Order) {
        run(cx, order);
    }

    fn call(&self, cx: &mut Context<'_, Self>, request: Json) -> Result<Json, Failure> {
        run(cx, serde_json::from_value(request)?);
        self.pass("call");
        Ok(serde_json::to_value(edit(cx, |purse| purse.clone()))?)
    }

    fn take_goods(&self, cx: &mut EntityContext<'_, Self>, terms: Terms<Self>) -> Result<(), Failure> {
        let (stage, payment) = match terms.gives {
            Order::Coins(count) => ("take coins", Order::Coins(-count)),
            Order::Gems(count) => ("take gems", Order::Gems(-count)),
            other => ("take", other),
        };
        run(cx, payment);
        self.pass(stage);
        if cx.private().coins.min(cx.private().gems) < 0 { Err("too poor".into()) } else { Ok(()) }
    }

    fn receive_goods(&self, cx: &mut Context<'_, Self>, goods: Order, _: Settlement) {
        self.fail_if_broken();
        self.pass(if let Order::Coins(_) = goods { "receive coins" } else { "receive gems" });
        run(cx, goods);
    }

    fn exchanged(&self, cx: &mut Context<'_, Self>, _: ExchangeId, result: Result<(), String>) {
        self.pass("exchanged");
        note(cx, result.err().unwrap_or("traded".into()));
    }

    async fn job(&self, job: Job<Self>) -> Result<Order, Failure> {
        let Order::Work { failures, takes_ms, reward } = job.request else {
            return Err("that is no work".into());
        };
        self.record(format!("job {} attempt {}", job.id, job.attempt));
        self.pass("job");
        tokio::time::sleep(Duration::from_millis(takes_ms)).await;
        match job.attempt {
            1 if failures > 0 => panic!("told to"),
            attempt if attempt <= failures => Err("the service is down".into()),
            _ => Ok(*reward),
        }
    }

    fn job_done(&self, cx: &mut Context<'_, Self>, _: JobId, _: Order, result: Result<Order, String>) {
        self.pass("job done");
        run(cx, result.unwrap_or_else(Order::Note));
    }

    fn physics(&self, _: Space) -> Option<Box<dyn Physics<Self>>> {
        self.record("physics is made".into());
        Some(Box::new(Slope { game: self.clone(), chunks: Vec::new() }))
    }
}

/// Rolls each ball along x, and pays it a coin a step. A ball with a gem makes it panic, after it has done so.
struct Slope {
    game: Bazaar,
    chunks: Vec<ChunkId>,
}

impl Physics<Bazaar> for Slope {
    fn chunk_arrived(&mut self, site: &Site, obstacles: &[Shape]) {
        if self.chunks.contains(&site.chunk) {
            self.game.record("wrong: a chunk arrived twice".into());
        }
        self.chunks.push(site.chunk);
        obstacles.iter().for_each(|_| self.game.record("physics has the wall".into()));
    }

    fn chunk_left(&mut self, chunk: ChunkId) {
        if self.chunks.extract_if(.., |known| *known == chunk).count() != 1 {
            self.game.record("wrong: a chunk left that had not arrived".into());
        }
    }

    fn step(&mut self, cx: &mut SpaceContext<'_, Bazaar>) {
        for ball in cx.bodies().into_iter().filter(|seen| seen.kind() == "ball") {
            if cx.move_to(ball.id(), ball.position + DVec3::X * 0.25) {
                let mut ball = cx.entity(ball.id()).expect("it has just been moved");
                ball.edit_private(|purse| purse.coins += 1);
                assert_eq!(ball.private().gems, 0, "told to");
            }
        }
    }
}
