//! Two builds on either side of a border. A barrier keeps the pen with the old one, and its neighbour goes to the new.

use leasehold::{Capabilities, Physics, Plan, PlayerDemand, Seen, Space, SpaceContext, StoredState};
use leasehold_proto::scope::{Barrier, Scope};

use super::*;

const FIELD: ChunkId = ChunkId::overworld(0, 0);
const PEN: ChunkId = ChunkId::overworld(1, 0);
const OLD: usize = 0;
const NEW: usize = 1;

/// A build's public state.
trait Coat: State {
    const STATE_VERSION: u32;
    const RELEASE: u32;
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Wool<T> {
    size: u32,
    marks: Vec<T>,
}

impl Coat for Wool<Egg> {
    const STATE_VERSION: u32 = 1;
    const RELEASE: u32 = 1;
}

/// It adds an inner field.
impl Coat for Wool<SpeckledEgg> {
    const STATE_VERSION: u32 = 1;
    const RELEASE: u32 = 2;
}

/// It needs a migration.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Fleece {
    girth: u32,
    was_migrated_alone: bool,
}

impl Coat for Fleece {
    const STATE_VERSION: u32 = 2;
    const RELEASE: u32 = 2;
}

#[derive(Serialize, Deserialize)]
enum Order<C> {
    Wear(C),
    Look,
    Go(DVec3),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Memory {
    /// Each coat that it has looked at, and whether that was a ghost's.
    seen: Vec<(serde_json::Value, bool)>,
    physics_steps: u64,
}

struct Flock<C> {
    has_physics: bool,
    coat: PhantomData<C>,
}

fn flock<C>(has_physics: bool) -> Flock<C> {
    Flock { has_physics, coat: PhantomData }
}

impl<C: Coat> Game for Flock<C> {
    const GENERATOR_VERSION: u32 = 1;
    const STATE_VERSION: u32 = C::STATE_VERSION;
    const RELEASE: u32 = C::RELEASE;
    const WORLD: &'static str = "region = [{ name = 'pen', areas = [{ from = [1, 0], to = [1, 0] }] }]";
    type Terrain = ();
    type Public = C;
    type Private = Memory;
    type Input = Order<C>;
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn migrate(&self, stored: &mut StoredState) {
        let girth = 10 * stored.public["size"].as_u64().unwrap();
        stored.public = json!({ "girth": girth, "was_migrated_alone": stored.private.is_null() });
    }

    fn new_player(&self, player: &str) -> Spawn<Self> {
        Spawn::new("player", at(if player == "guest:penned" { 68.0 } else { 60.0 }, 32.0))
    }

    /// So few units that none is moved for balance.
    fn player_demand(&self, plan: &Plan, space: Space, avatar: &Seen<Self>) -> PlayerDemand {
        let chunks = vec![(plan.grid.chunk_of(space, avatar.position), Capabilities::FULL)];
        PlayerDemand { chunks, ..PlayerDemand::default() }
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, order: Order<C>) {
        match order {
            Order::Wear(coat) => cx.edit_public(|public| *public = coat),
            Order::Go(target) => cx.teleport(Space::Overworld, target),
            Order::Look => {
                let other = cx.within(cx.position(), 12.0).remove(1);
                cx.edit_private(|memory| {
                    memory.seen.push((json!(other.public()), other.ghost_age().is_some()))
                });
            }
        }
    }

    fn physics(&self, _: Space) -> Option<Box<dyn Physics<Self>>> {
        self.has_physics.then(|| Box::new(Jostling) as _)
    }
}

/// It reads every coat, and counts itself in each body that it may change.
struct Jostling;

impl<C: Coat> Physics<Flock<C>> for Jostling {
    fn step(&mut self, cx: &mut SpaceContext<'_, Flock<C>>) {
        for body in cx.bodies() {
            body.public();
            if let Some(mut own) = cx.entity(body.id()) {
                own.edit_public(|_| ());
                own.edit_private(|memory| memory.physics_steps += 1);
            }
        }
    }
}

fn memory(player: &Player) -> Memory {
    serde_json::from_str(player.scene.private_json.as_deref().unwrap()).unwrap()
}

fn wear_wool(size: u32) -> Order<Wool<Egg>> {
    Order::Wear(Wool { size, marks: Vec::new() })
}

struct Border {
    /// The one in the field, and the one in the pen.
    players: [Player; 2],
    barrier: Barrier,
    _scope: Scope,
}

/// `coat` is one that only the new build can read, so wearing it takes the field there.
fn across_a_border<C: Coat>(has_physics: bool, coat: C, test: impl AsyncFn(&World<'_>, Border)) {
    for seed in seeds() {
        simulate(flock::<Wool<Egg>>(has_physics), seed, async |cluster| {
            let play = async {
                let mut world = World::start(cluster, 1).await;
                let mut players = [world.join("free").await, world.join("penned").await];
                players[1].send(&wear_wool(3));
                pass_all(&mut players, 20).await;
                let scope = cluster.scope(&world.gateway, "a test");
                let barrier = scope.barrier("pen").await.unwrap();
                world.add_worker_of(flock::<C>(has_physics)).await;
                players[0].send(&Order::Wear(coat.clone()));
                await_commits(&mut players).await;
                pass_all(&mut players, 2).await;
                assert_eq!((world.holder(FIELD).await, world.holder(PEN).await), (NEW, OLD));
                test(&world, Border { players, barrier, _scope: scope }).await;
                let audit = world.audit().await;
                assert_eq!((audit.problems, audit.parked), (Vec::new(), 0));
            };
            timeout(LONGEST_TEST, play).await.expect("the test ends");
        });
    }
}

/// How many steps of physics each has in the next seconds.
async fn physics_steps(players: &mut [Player; 2], seconds: u64) -> [u64; 2] {
    let before = players.each_ref().map(|player| memory(player).physics_steps);
    pass_all(players, seconds).await;
    [0, 1].map(|index| memory(&players[index]).physics_steps - before[index])
}

const FLEECE: Fleece = Fleece { girth: 7, was_migrated_alone: false };

#[test]
fn a_new_build_migrates_its_copies_of_ghosts_and_an_old_one_that_looks_back_hands_its_chunk_over() {
    across_a_border(false, FLEECE, async |world, Border { mut players, barrier, _scope }| {
        players[0].send(&Order::<Fleece>::Look);
        await_commits(&mut players).await;
        players[1].send(&wear_wool(4));
        pass_all(&mut players, 2).await;
        players[0].send(&Order::<Fleece>::Look);
        pass_all(&mut players, 2).await;
        let ghost = |girth: u32| (json!({ "girth": girth, "was_migrated_alone": true }), true);
        assert_eq!(memory(&players[0]).seen, [ghost(30), ghost(40)]);
        let penned = v1::ListEntitiesRequest { player: Some("guest:penned".into()), ..Default::default() };
        assert_eq!(world.find(&penned).await[0].public_json, r#"{"size":4,"marks":[]}"#);

        players[1].send(&Order::<Fleece>::Look);
        pass_all(&mut players, 10).await;
        assert_eq!((memory(&players[1]).seen, world.holder(PEN).await), (Vec::new(), OLD));
        drop(barrier);
        pass_all(&mut players, 10).await;
        assert_eq!((memory(&players[1]).seen, world.holder(PEN).await), (vec![(json!(FLEECE), false)], NEW));
        assert_eq!(world.find(&penned).await[0].public_json, r#"{"girth":40,"was_migrated_alone":false}"#);
    });
}

#[test]
fn physics_that_meets_a_newer_ghost_waits_until_the_chunk_beside_it_has_moved() {
    across_a_border(true, FLEECE, async |world, Border { mut players, barrier, _scope }| {
        let [free, penned] = physics_steps(&mut players, 10).await;
        assert!(free > 100 && penned == 0, "{free} and {penned}");
        drop(barrier);
        pass_all(&mut players, 10).await;
        assert_eq!(world.holder(PEN).await, NEW);
        assert!(physics_steps(&mut players, 2).await.iter().all(|steps| *steps > 20));
    });
}

#[test]
fn physics_that_meets_a_newer_body_is_undone_whole_and_waits_until_its_chunk_has_moved() {
    let coat = Wool { size: 7, marks: vec![SpeckledEgg { speckles: 9 }] };
    across_a_border(true, coat.clone(), async |world, Border { mut players, barrier, _scope }| {
        // To look at it as a ghost loses nothing.
        assert!(physics_steps(&mut players, 2).await.iter().all(|steps| *steps > 20));
        players[0].send(&Order::<Fleece>::Go(at(100.0, 32.0)));
        pass_all(&mut players, 3).await;
        assert_eq!((position(&players[0]).x, physics_steps(&mut players, 10).await), (100.0, [0, 0]));
        drop(barrier);
        pass_all(&mut players, 10).await;
        assert_eq!(world.holder(PEN).await, NEW);
        assert!(physics_steps(&mut players, 2).await.iter().all(|steps| *steps > 20));
        assert_eq!(players[0].scene.avatar().unwrap().public_json, serde_json::to_string(&coat).unwrap());
    });
}
