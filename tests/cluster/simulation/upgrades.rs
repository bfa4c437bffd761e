//! Two builds of a game side by side, and players who stay while the cluster changes under them.

mod neighbours;

use std::marker::PhantomData;

use futures::future::join_all;
use leasehold::{
    ChunkContext, Context, EntityContext, Entry, EntryEvent, Game, ObjectId, Passage, Site, Spawn, State,
    Wake,
};
use leasehold_tests::editions::{
    first::First,
    second::{Input, Item, Looks, Pack, Second},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::*;

/// Far enough apart that their chunks go to different workers.
const APART: f64 = 2000.0;

fn on_first_build(test: impl AsyncFn(&mut World<'_>)) {
    for seed in seeds() {
        simulate(First, seed, async |cluster| {
            let mut world = World::start(cluster, 2).await;
            timeout(LONGEST_TEST, test(&mut world)).await.expect("the test ends");
            let audit = world.audit().await;
            assert_eq!((audit.problems, audit.parked), (Vec::new(), 0));
        });
    }
}

fn pack(player: &Player) -> Pack {
    serde_json::from_str(player.scene.private_json.as_deref().unwrap()).unwrap()
}

fn looks(player: &Player) -> Looks {
    serde_json::from_str(&player.scene.avatar().unwrap().public_json).unwrap()
}

async fn pass_all(players: &mut [Player], seconds: u64) {
    join_all(players.iter_mut().map(|player| pass(player, seconds))).await;
}

async fn await_commits(players: &mut [Player]) {
    let has_all = |player: &Player| player.scene.committed == player.last_input;
    join_all(players.iter_mut().map(|player| player.until("its inputs are committed", has_all))).await;
}

impl World<'_> {
    async fn spread(&self, count: u32) -> Vec<Player> {
        let arrive = async |index: u32| {
            let (mut player, target) =
                (self.join(&index.to_string()).await, at(APART * f64::from(index), 9.0));
            player.send(&Input::Go(target));
            player.until("it is there", |player| position(player).distance(target) < 1.0).await;
            player
        };
        join_all((0..count).map(arrive)).await
    }

    async fn add_worker_of(&mut self, game: impl Game) {
        self.workers.push(self.cluster.start_worker_of(game));
        let count = self.workers.len();
        until("it has joined", async || self.gateway.status().await.workers.len() == count).await;
        sleep(Duration::from_millis(200)).await;
    }

    async fn roll_to<G: Game>(&mut self, game: impl Fn() -> G) {
        for _ in 0..self.workers.len() {
            self.add_worker_of(game()).await;
            self.workers.remove(0).drain().await;
        }
    }
}

/// Both old workers stay to the end, so all that the new build writes is also offered to them.
async fn side_by_side<const STATE_VERSION: u32>(world: &mut World<'_>) {
    const ROUNDS: u32 = 8;
    let mut players = world.spread(4).await;
    let avatars = Vec::from_iter(players.iter().map(avatar));
    let mut made = Vec::new();
    for (player, id) in players.iter_mut().zip(1..) {
        player.send(&Input::Forge(id));
        made.push(Item { id, charm: 0 });
    }
    await_commits(&mut players).await;
    world.add_worker_of(Second::<STATE_VERSION>).await;
    for round in 1..=ROUNDS {
        // Only the first player has the new client. What they make reaches the others in every other way.
        players[0].send(&Input::Enchant(100 + round));
        made.push(Item { id: 100 + round, charm: 100 + round });
        players[0].send(&Input::Praise(avatars[3], round));
        for (index, player) in players.iter_mut().enumerate() {
            let next = avatars[(index + 1) % avatars.len()];
            player.send(&Input::Count(round.into()));
            player.send(&if round % 3 == 0 { Input::Sell(next) } else { Input::Pass(next) });
            // To fresh chunks, which any worker may get.
            if round % 2 == 0 {
                player.send(&Input::Go(at(APART * index as f64, APART * f64::from(round))));
            }
        }
        pass_all(&mut players, 1).await;
    }
    await_commits(&mut players).await;
    let in_bags = |players: &[Player]| Vec::from_iter(players.iter().flat_map(|player| pack(player).bag));
    for second in 0.. {
        if in_bags(&players).len() == made.len() - 1 && pack(&players[3]).fame == ROUNDS {
            break;
        }
        assert!(second < 60, "{:?}", Vec::from_iter(players.iter().map(pack)));
        pass_all(&mut players, 1).await;
    }
    // The vault keeps the last item that it was sent, so a spare one frees that.
    players[0].send(&Input::Forge(999));
    players[0].send(&Input::Pass(avatars[0]));
    pass_all(&mut players, 10).await;
    let mut found = in_bags(&players);
    found.sort();
    assert_eq!(found, made);
    assert_eq!((pack(&players[3]).fame, looks(&players[3]).fame), (ROUNDS, ROUNDS));
    for pack in players.iter().map(pack) {
        assert_eq!((pack.count, pack.miscounts, pack.lefts), (ROUNDS.into(), 0, 0));
    }
}

#[test]
fn new_fields_inputs_and_messages_survive_old_workers() {
    on_first_build(side_by_side::<1>);
}

#[test]
fn so_does_a_new_state_version() {
    on_first_build(side_by_side::<2>);
}

#[test]
fn after_a_roll_back_outer_fields_are_kept_and_inner_ones_wait_for_their_build() {
    on_first_build(async |world| {
        let mut players = world.spread(2).await;
        world.roll_to(|| Second::<1>).await;
        let famous = avatar(&players[0]);
        players[0].send(&Input::Praise(famous, 1));
        players[1].send(&Input::Enchant(7));
        players[0].until("it is famous", |player| pack(player).fame == 1).await;
        await_commits(&mut players).await;

        world.roll_to(|| First).await;
        players.iter_mut().for_each(|player| player.send(&Input::Count(1)));
        pass_all(&mut players, 40).await;
        let (kept, shown) = (pack(&players[0]), looks(&players[0]));
        assert_eq!((kept.count, kept.fame, shown.count, shown.fame), (1, 1, 1, 1));
        assert_eq!((pack(&players[1]).count, players[1].scene.applied + 1), (0, players[1].last_input));

        world.roll_to(|| Second::<1>).await;
        await_commits(&mut players).await;
        assert_eq!((pack(&players[1]).count, pack(&players[1]).bag), (1, vec![Item { id: 7, charm: 7 }]));
    });
}

#[test]
fn a_parcel_that_no_live_build_can_read_is_parked_in_the_end_and_blocks_nothing() {
    on_first_build(async |world| {
        let mut players = world.spread(2).await;
        let receiver = avatar(&players[1]);
        world.roll_to(|| Second::<1>).await;
        players[1].send(&Input::Enchant(7));
        await_commits(&mut players).await;
        world.roll_to(|| First).await;
        // The item is the old build's own, but its receiver's bag is not.
        players[0].send(&Input::Forge(1));
        players[0].send(&Input::Sell(receiver));
        for _ in 0..2 {
            pass_all(&mut players, 35).await;
        }
        assert!(world.audit().await.parked > 0);
        let session = players[1].scene.joined.as_ref().unwrap().session;
        players[1] = world.cluster.connect(&world.gateway, "1", Some(session));
        players[1].until("its inbox moves again", |player| player.scene.avatar().is_some()).await;

        world.roll_to(|| Second::<1>).await;
        world.gateway.leader().unwrap().unpark().await.unwrap();
        players[1].until("it has both items", |player| pack(player).bag.len() == 2).await;
        assert_eq!(pack(&players[1]).bag[0].charm, 7);
    });
}

#[test]
fn a_canary_that_is_drained_is_no_longer_waited_for() {
    on_first_build(async |world| {
        let mut players = world.spread(1).await;
        world.add_worker_of(Second::<1>).await;
        let request = v1::DrainWorkerRequest { name: world.workers[2].name().into(), undo: false };
        world.gateway.leader().unwrap().drain(request).await.unwrap();
        pass_all(&mut players, 5).await;
        players[0].send(&json!("Fly"));
        players[0].send(&Input::Count(1));
        await_commits(&mut players).await;
        assert_eq!(pack(&players[0]).count, 1);
    });
}

#[test]
fn guessing_at_a_session_does_not_lock_its_player_out() {
    simulate(First, 0, async |cluster| {
        let world = World::start(cluster, 1).await;
        let session = world.join("a").await.scene.joined.unwrap().session;
        let guesses =
            Vec::from_iter((0..4200).map(|guess| cluster.connect(&world.gateway, "a", Some(guess))));
        sleep(Duration::from_millis(500)).await;
        drop(guesses);
        let mut resumed = cluster.connect(&world.gateway, "a", Some(session));
        timeout(Duration::from_secs(5), resumed.next()).await.unwrap().unwrap();
    });
}

#[test]
fn an_input_that_no_build_can_read_is_dropped_and_holds_up_nobody() {
    on_first_build(async |world| {
        let mut players = vec![world.join("vandal").await, world.join("neighbour").await];
        for count in 1..=2 {
            players[0].send(&json!({ "Fly": count }));
            players.iter_mut().for_each(|player| player.send(&Input::Count(count)));
            await_commits(&mut players).await;
            assert!(players.iter().map(pack).all(|pack| (pack.count, pack.miscounts) == (count, 0)));
            world.add_worker_of(Second::<1>).await;
        }
    });
}

#[test]
fn an_edited_world_file_waits_for_the_last_worker_of_an_older_build() {
    simulate(Second::<1>, 0, async |cluster| {
        let mut world = World::start(cluster, 1).await;
        world.add_worker_of(First).await;
        let edition = world.gateway.status().await.edition;
        world.coordinators = vec![cluster.start_coordinator_with("records = ['vault', 'bank']")];
        let is_held_up = |rollout: String| rollout.contains("runs an older build");
        until("it says why", async || world.gateway.status().await.rollout.is_some_and(is_held_up)).await;
        assert_eq!(world.gateway.status().await.edition, edition);
        world.workers.remove(1).drain().await;
        until("it is in force", async || ![&edition, ""].contains(&&*world.gateway.status().await.edition))
            .await;
    });
}

#[test]
fn players_stay_and_can_resume_through_a_minute_without_the_store() {
    on_first_build(async |world| {
        let mut players = world.spread(3).await;
        world.cluster.store_host().set_away(true);
        // This one loses its gateway, and cannot resume until the store is back.
        let session = players.pop().unwrap().scene.joined.unwrap().session;
        for count in 1..=60 {
            players.iter_mut().for_each(|player| player.send(&Input::Count(count)));
            pass_all(&mut players, 1).await;
        }
        assert!(players.iter().all(|player| pack(player).count == 0));
        world.cluster.store_host().set_away(false);
        await_commits(&mut players).await;
        pass_all(&mut players, 5).await;
        let mut resumed = world.cluster.connect(&world.gateway, "2", Some(session));
        resumed.until("it is back", |player| player.scene.avatar().is_some()).await;
        assert_eq!(pack(&resumed).lefts, 0);
        assert!(players.iter().map(pack).all(|pack| (pack.count, pack.miscounts, pack.lefts) == (60, 0, 0)));
    });
}

/// Each of its hooks reads state that has a `T` inside, and then counts itself in an entry.
struct Den<T, const RELEASE: u32>(PhantomData<T>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Nest<T> {
    eggs: Vec<T>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Egg {}

#[derive(Clone, Default, Serialize, Deserialize)]
struct SpeckledEgg {
    speckles: u8,
}

const DEN: ChunkId = ChunkId::overworld(0, 0);
const BELL: ObjectId = ObjectId(1);
const RINGS: ObjectId = ObjectId(2);
const FAREWELLS: ObjectId = ObjectId(3);
const TIMERS: ObjectId = ObjectId(4);
const HOURS: ObjectId = ObjectId(5);

fn tally<G: Game>(cx: &mut Context<'_, G>, object: ObjectId, more: usize) {
    let count = cx.entry(object).map_or(0, |entry| entry.value);
    assert!(cx.apply(Op::set(object, count + more as u32)).is_applied());
}

impl<T: State, const RELEASE: u32> Game for Den<T, RELEASE> {
    const GENERATOR_VERSION: u32 = 1;
    const RELEASE: u32 = RELEASE;
    /// An hour every five seconds.
    const WORLD: &'static str = "start_speed = 720";
    type Terrain = ();
    type Public = bool;
    type Private = Nest<T>;
    type Input = ();
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn input(&self, cx: &mut EntityContext<'_, Self>, (): ()) {
        for kind in ["counter", "leaver"] {
            cx.spawn(Spawn { private: Nest { eggs: vec![T::default()] }, ..Spawn::new(kind, at(9.0, 9.0)) });
        }
    }

    fn new_player(&self, player: &str) -> Spawn<Self> {
        let home = if player == "guest:visitor" { at(APART, 0.0) } else { at(0.0, 0.0) };
        Spawn { private: Nest { eggs: vec![T::default()] }, ..Spawn::new("player", home) }
    }

    /// The public state says whether the player is there.
    fn joined(&self, cx: &mut EntityContext<'_, Self>) {
        let has_eggs = !cx.private().eggs.is_empty();
        cx.edit_public(|is_there| *is_there = has_eggs);
    }

    fn left(&self, cx: &mut EntityContext<'_, Self>) {
        cx.edit_public(|is_there| *is_there = false);
    }

    fn spawned(&self, cx: &mut EntityContext<'_, Self>) {
        cx.edit_state(|nest: &mut Nest<T>| nest.eggs.push(T::default()));
        cx.set_timer("count", Duration::from_secs(10), Wake::Yes, &());
    }

    /// The hen that counts its eggs stays, and the other goes without looking at them.
    fn timer(&self, cx: &mut Context<'_, Self>, (): ()) {
        let mut hen = cx.as_entity().unwrap();
        if hen.kind() == "counter" {
            let eggs = hen.private().eggs.len();
            tally(&mut hen, TIMERS, eggs);
        } else {
            hen.despawn();
        }
    }

    fn despawned(&self, cx: &mut EntityContext<'_, Self>) {
        let eggs = cx.private().eggs.len();
        tally(cx, FAREWELLS, eggs);
    }

    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        _: &EntryEvent,
        _: Option<&Entry>,
    ) {
        if object == BELL {
            let eggs = cx.state::<Nest<T>>().eggs.len();
            tally(cx, RINGS, eggs.min(1));
        }
    }

    fn catch_up(&self, cx: &mut Context<'_, Self>, passage: Passage) {
        if cx.address() == DEN.into() {
            cx.state::<Nest<T>>();
            tally(cx, HOURS, passage.hours().count());
        }
    }
}

#[test]
fn hooks_that_an_old_build_cannot_run_come_once_when_the_new_one_is_back() {
    let (old, new) = (|| Den::<Egg, 1>(PhantomData), || Den::<SpeckledEgg, 2>(PhantomData));
    for seed in seeds() {
        simulate(new(), seed, async |cluster| {
            let mut world = World::start(cluster, 1).await;
            let tallies = async |world: &World<'_>| {
                let read = async |object| {
                    world.apply(DEN, Op::Get(object)).await.entry().map_or(0, |entry| entry.value)
                };
                join_all([RINGS, FAREWELLS, TIMERS, HOURS].map(read)).await
            };
            let visit = async |world: &World<'_>| {
                let mut visitor = world.join("visitor").await;
                visitor.leave();
                visitor.closed().await;
            };
            visit(&world).await;
            let mut player = world.join("keeper").await;
            player.send(&());
            pass(&mut player, 1).await;
            // Just after an hour has struck, here and below.
            let next_hour = async |player: &mut Player| {
                let hour = player.scene.world_time().hours() + 1;
                player.until("it strikes", |player| player.scene.world_time().hours() >= hour).await;
                pass(player, 1).await;
                hour as u32
            };
            let first_hour = next_hour(&mut player).await;
            world.roll_to(old).await;
            let before = tallies(&world).await;
            assert!(world.apply(DEN, Op::set(BELL, 1)).await.is_applied());
            visit(&world).await;
            pass(&mut player, 30).await;
            assert_eq!((tallies(&world).await, &before[..3]), (before.clone(), &[0; 3][..]));

            world.add_worker_of(new()).await;
            pass(&mut player, 5).await;
            let hours = next_hour(&mut player).await - first_hour;
            assert_eq!(tallies(&world).await, [1, 1, 1, before[3] + hours]);
            let visitor =
                v1::ListEntitiesRequest { player: Some("guest:visitor".into()), ..Default::default() };
            assert_eq!(world.find(&visitor).await[0].public_json, "false", "it left before it joined");
            assert_eq!(world.audit().await.parked, 0);
        });
    }
}
