//! A game whose steps are slow, so that one test process can offer ten times what it takes.

use std::{thread, time::Duration};

use leasehold::{ChunkContext, DVec3, EntityContext, Entry, EntryEvent, Game, ObjectId, Op, Site, Spawn};

/// Set it to run this game in place of the demo.
pub const VARIABLE: &str = "LEASEHOLD_TEST_MILL";
/// Each change of this entry is one step.
pub const GRAIN: ObjectId = ObjectId(1);
/// It counts those steps, as an avatar's private state counts its inputs.
pub const FLOUR: ObjectId = ObjectId(2);
const STEP_TIME: Duration = Duration::from_millis(2);

pub struct Mill;

/// It holds the worker's thread as work would, and leaves the cores to other tests.
fn grind() {
    thread::sleep(STEP_TIME);
}

impl Game for Mill {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = "chunk_size = 16\nview_radius = 16";
    type Terrain = ();
    type Public = ();
    type Private = u64;
    type Input = ();
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn new_player(&self, _: &str) -> Spawn<Self> {
        Spawn { radius: 0.0, ..Spawn::new("player", DVec3::new(8.0, 0.0, 8.0)) }
    }

    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        _: &EntryEvent,
        _: Option<&Entry>,
    ) {
        if object == GRAIN {
            grind();
            let flour = cx.entry(FLOUR).map_or(0, |entry| entry.value);
            assert!(cx.apply(Op::set(FLOUR, flour + 1)).is_applied());
        }
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, (): ()) {
        grind();
        cx.edit_private(|inputs| *inputs += 1);
    }
}
