//! A game with the least code that uses each feature, so that the time is Leasehold's.

use std::time::Duration;

use leasehold::{
    Address, ChunkContext, Context, DVec3, EntityContext, EntityId, ExchangeId, Failure, Game, Job, JobId,
    Json, Physics, RecordId, Settlement, Site, Space, Spawn, Terms, UtcMillis,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::motion;

/// With this in its environment, the benchmark's binary is the server.
pub const VARIABLE: &str = "LEASEHOLD_BENCHMARK_SERVES";
pub const STARTING_COINS: u64 = 1_000_000;
/// What a job waits, as it would for a service.
const SERVICE_TIME: Duration = Duration::from_millis(100);
const DEADLINE: Duration = Duration::from_secs(60);
/// Each player sees about 50 others.
const PLAYER_SPACING: f64 = 25.0;

pub struct Sampler;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Private {
    pub coins: u64,
    /// Deliveries, results of jobs, or wounds.
    pub received: u64,
    /// Where a body started, or what a runner circles.
    pub home: DVec3,
    pub vanishes_at: UtcMillis,
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    Echo(usize),
    Join(String),
    Say { channel: String, line: usize },
    Trade(EntityId),
    Queue(usize),
    Tell(RecordId, Message),
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Coins(u64),
    Task(usize),
    ShowTo(Vec<String>),
    Deposit,
    Wound,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Echo(usize),
    Joined,
    Line(usize),
    Traded,
    Done(usize),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    /// Adds to a record's balance, and gives the new one.
    Grant(u64),
    Populate(motion::Population),
    /// So many runners, around the chunk's first corner.
    Ring(usize),
    Fire(bool),
    Tally,
}

/// A guest's name says where on the grid they stand.
pub fn guest_name(column: usize, row: usize) -> String {
    format!("{column}x{row}")
}

fn place_of(player: &str) -> Option<DVec3> {
    let (column, row) = player.strip_prefix("guest:")?.split_once('x')?;
    Some(DVec3::new(column.parse().ok()?, 0.0, row.parse().ok()?) * PLAYER_SPACING)
}

fn add_to_balance(cx: &mut Context<'_, Sampler>, amount: u64) -> u64 {
    cx.edit_state(|balance: &mut u64| {
        *balance += amount;
        *balance
    })
}

fn receive(cx: &mut Context<'_, Sampler>, coins: u64) {
    cx.as_entity().expect("only entities receive").edit_private(|own| {
        own.coins += coins;
        own.received += 1;
    });
}

fn tell_player(cx: &mut Context<'_, Sampler>, outcome: Result<Event, String>) {
    let avatar = cx.as_entity().expect("only avatars start trades and jobs").id();
    cx.emit_to(avatar, &outcome.unwrap_or_else(Event::Failed));
}

impl Game for Sampler {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = r#"records = ["chest", "account"]"#;
    type Terrain = ();
    type Public = ();
    type Private = Private;
    type Input = Input;
    type Message = Message;
    type Event = Event;

    fn generate(&self, _: &mut Site) {}

    fn new_player(&self, player: &str) -> Spawn<Self> {
        let private = Private { coins: STARTING_COINS, ..Private::default() };
        Spawn { private, ..Spawn::new("player", place_of(player).unwrap_or_default()) }
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Echo(number) => cx.reply(&Event::Echo(number)),
            Input::Join(channel) => {
                cx.join_channel(&channel);
                cx.reply(&Event::Joined);
            }
            Input::Say { channel, line } => cx.emit_in(&channel, &Event::Line(line)),
            Input::Trade(partner) => {
                let me = cx.id();
                cx.exchange([(me, &Message::Coins(3)), (partner, &Message::Coins(1))], DEADLINE);
            }
            Input::Queue(task) => _ = cx.queue_job(&Message::Task(task), DEADLINE),
            Input::Tell(record, message) => cx.send(record, &message),
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, _: Address, message: Message) {
        match message {
            Message::ShowTo(players) => cx.show_to(players),
            Message::Deposit => _ = add_to_balance(cx, 1),
            Message::Wound => receive(cx, 0),
            Message::Coins(_) | Message::Task(_) => {}
        }
    }

    fn call(&self, cx: &mut Context<'_, Self>, request: Json) -> Result<Json, Failure> {
        Ok(match serde_json::from_value(request)? {
            Call::Grant(amount) => json!(add_to_balance(cx, amount)),
            Call::Populate(population) => json!(population.spawn(cx)),
            Call::Ring(count) => json!(motion::spawn_ring(cx, count)),
            Call::Fire(is_on) => json!(cx.edit_state(|is_firing: &mut bool| *is_firing = is_on)),
            Call::Tally => json!(motion::Tally::of_this_worker()),
        })
    }

    fn take_goods(&self, cx: &mut EntityContext<'_, Self>, terms: Terms<Self>) -> Result<(), Failure> {
        let Message::Coins(coins) = terms.gives else { return Err("only coins are traded".into()) };
        let left = cx.private().coins.checked_sub(coins).ok_or("too few coins")?;
        cx.edit_private(|own| own.coins = left);
        Ok(())
    }

    fn receive_goods(&self, cx: &mut Context<'_, Self>, goods: Message, _: Settlement) {
        if let Message::Coins(coins) = goods {
            receive(cx, coins);
        }
    }

    fn exchanged(&self, cx: &mut Context<'_, Self>, _: ExchangeId, result: Result<(), String>) {
        tell_player(cx, result.map(|()| Event::Traded));
    }

    async fn job(&self, job: Job<Self>) -> Result<Message, Failure> {
        tokio::time::sleep(SERVICE_TIME).await;
        Ok(job.request)
    }

    fn job_done(&self, cx: &mut Context<'_, Self>, _: JobId, _: Message, result: Result<Message, String>) {
        receive(cx, 0);
        let outcome = result.and_then(|result| match result {
            Message::Task(task) => Ok(Event::Done(task)),
            _ => Err("the result is not a task".into()),
        });
        tell_player(cx, outcome);
    }

    fn tick(&self, cx: &mut ChunkContext<'_, Self>) {
        if cx.state::<bool>() {
            motion::fire(cx);
        }
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        motion::tick_entity(cx);
    }

    fn physics(&self, _: Space) -> Option<Box<dyn Physics<Self>>> {
        motion::has_physics().then(|| Box::new(motion::Drift) as _)
    }
}
