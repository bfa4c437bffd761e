mod entries;
mod loading;
mod placement;

use leasehold_game::{ChunkContext, Context, Game, NotHeld, Site, StoredState, erased::Loadout};
use leasehold_world::{Capabilities, ChunkId, Entry, EntryEvent, ObjectId, Op, Outcome};
use rand::SeedableRng;

use super::*;

const HOME: ChunkId = ChunkId::overworld(0, 0);
const NEXT_DOOR: ChunkId = ChunkId::overworld(1, 0);
const FAR: ChunkId = ChunkId::overworld(9, 9);

const PLAIN: ObjectId = ObjectId(1);
const EXPIRIES_HEARD: ObjectId = ObjectId(1_000_000);
const PANICS: ObjectId = ObjectId(1_000_001);
const LOOPS: ObjectId = ObjectId(1_000_002);
const SPREADS: ObjectId = ObjectId(1_000_003);
const PANICS_ON_TICK: ObjectId = ObjectId(1_000_004);

struct Probe;

impl Game for Probe {
    const GENERATOR_VERSION: u32 = 1;
    const STATE_VERSION: u32 = 2;
    type Terrain = ();
    type Public = ();
    type Private = u32;
    type Input = ();
    type Message = u64;
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    /// Version 1 kept the number as text.
    fn migrate(&self, stored: &mut StoredState) {
        stored.private = stored.private.as_str().unwrap().parse::<u32>().unwrap().into();
    }

    fn tick(&self, cx: &mut ChunkContext<'_, Self>) {
        assert!(cx.entry(PANICS_ON_TICK).is_none(), "told to");
    }

    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        event: &EntryEvent,
        _: Option<&Entry>,
    ) {
        match (object, event) {
            (_, EntryEvent::Expired) => {
                let heard = cx.entry(EXPIRIES_HEARD).map_or(0, |entry| entry.value);
                assert!(cx.apply(Op::set(EXPIRIES_HEARD, heard + 1)).is_applied());
            }
            (LOOPS, _) => drop(cx.apply(Op::set(LOOPS, 0))),
            (PANICS | SPREADS, _) => {
                assert!(cx.try_apply(NEXT_DOOR, Op::set(PLAIN, 7)).unwrap().is_applied());
                assert_eq!(cx.try_apply(FAR, Op::set(PLAIN, 7)), Err(NotHeld(FAR)));
                cx.request(FAR, Op::set(PLAIN, 8), &42);
                assert_ne!(object, PANICS);
            }
            _ => {}
        }
    }

    fn answered(&self, cx: &mut Context<'_, Self>, note: u64, outcome: Outcome) {
        assert!(cx.apply(Op::set(ObjectId(note), outcome.entry().unwrap().value)).is_applied());
    }
}

fn full(engine: &Engine, chunk: ChunkId) -> Loadout {
    Loadout {
        capabilities: Capabilities::FULL,
        terrain: Some(Probe.make_chunk(Site::new(engine.plan(), chunk)).into()),
        has_collision: true,
        pace: Some(1),
        is_replicated: true,
        ..Loadout::default()
    }
}

fn load(engine: &mut Engine, chunk: ChunkId) {
    engine.load(chunk.into(), UnitImage::default(), Version(100), full(engine, chunk));
}

fn engine() -> Engine {
    let plan = Arc::new("".parse().unwrap());
    let mut engine =
        Engine::new(Arc::new(Probe), plan, Random::seed_from_u64(0), EntityId(0), Arc::default());
    load(&mut engine, HOME);
    load(&mut engine, NEXT_DOOR);
    engine
}

fn run(engine: &mut Engine, op: Op) -> Outcome {
    engine.decide(engine.slot(HOME.into()).unwrap(), op.clone()).into_outcome(op)
}
