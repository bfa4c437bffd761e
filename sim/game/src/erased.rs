//! The seam between a game and the engine. The game's types end here, so that editing a rule rebuilds
//! only the game's crate.

use std::{any::Any, sync::Arc};

use leasehold_plan::Plan;
use leasehold_world::{
    ChunkId, Entry, EntryEvent, Name, ObjectId, Op, Outcome, Rejection, UnitId, UtcMillis,
};

use crate::{ChunkContext, Context, Game, Site};

pub type Terrain = Arc<dyn Any + Send + Sync>;

/// The engine, as a step sees it.
pub trait Host {
    fn now(&self) -> UtcMillis;
    fn plan(&self) -> &Plan;
    fn entry(&self, unit: UnitId, object: ObjectId) -> Option<&Entry>;
    /// `None` if the unit is not held.
    fn apply(&mut self, unit: UnitId, op: Op) -> Option<Outcome>;
    fn request(&mut self, from: UnitId, chunk: ChunkId, op: Op, token: u64) -> Result<(), Rejection>;
}

/// One call of game code.
pub enum Step {
    Tick(ChunkId, Terrain),
    TickRegion(Name),
    EntryChanged {
        chunk: ChunkId,
        terrain: Terrain,
        object: ObjectId,
        event: EntryEvent,
        previous: Option<Entry>,
    },
    Answered {
        unit: UnitId,
        token: u64,
        outcome: Outcome,
    },
}

/// A game, as the engine sees it.
pub trait Rules: Send + Sync {
    fn generator_version(&self) -> u32;
    fn built_in_world(&self) -> &'static str;
    fn make_terrain(&self, site: &Site) -> Terrain;
    fn run(&self, host: &mut dyn Host, step: Step);
}

fn in_chunk<'a, G: Game>(
    host: &'a mut dyn Host,
    chunk: ChunkId,
    terrain: &'a Terrain,
) -> ChunkContext<'a, G> {
    let terrain = terrain.downcast_ref().expect("this game made the terrain");
    ChunkContext { context: Context { host, unit: chunk.into() }, chunk, terrain }
}

impl<G: Game> Rules for G {
    fn generator_version(&self) -> u32 {
        G::GENERATOR_VERSION
    }

    fn built_in_world(&self) -> &'static str {
        G::WORLD
    }

    fn make_terrain(&self, site: &Site) -> Terrain {
        Arc::new(self.generate(site))
    }

    fn run(&self, host: &mut dyn Host, step: Step) {
        match step {
            Step::Tick(chunk, terrain) => self.tick(&mut in_chunk(host, chunk, &terrain)),
            Step::TickRegion(region) => {
                self.tick_region(&mut Context { host, unit: UnitId::Region(region) }, region)
            }
            Step::EntryChanged { chunk, terrain, object, event, previous } => {
                self.entry_changed(&mut in_chunk(host, chunk, &terrain), object, &event, previous.as_ref());
            }
            Step::Answered { unit, token, outcome } => {
                self.answered(&mut Context { host, unit }, token, outcome)
            }
        }
    }
}
