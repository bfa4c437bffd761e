//! The game's unsaved value for each space: which chunks it knows, and its step.

use std::{sync::Arc, time::Duration};

use leasehold_game::{
    Site,
    erased::{AnyPhysics, Unreadable},
};
use leasehold_world::{
    Address, ChunkId, Map, Sender, Shape, Space, UnitId, UtcMillis, entity::Soul, limits::CAUSE_BYTES,
};

use crate::{
    Engine,
    steps::{Panic, Undone, guarded, rules_in},
};

/// After the first of several panics in a row it is made anew at once, and after the others this much later.
const REBUILD_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct SpacePhysics {
    chunks: Map<ChunkId, Arc<[Shape]>>,
    value: Value,
    has_just_failed: bool,
}

enum Value {
    MakeAt(UtcMillis),
    Made(Box<dyn AnyPhysics>),
    Unwanted,
}

impl Default for Value {
    fn default() -> Self {
        Self::MakeAt(UtcMillis::default())
    }
}

fn blamed(space: Space) -> Sender {
    Sender { unit: UnitId::Physics(space), entity: None }
}

impl Engine {
    pub(crate) fn step_physics(&mut self) {
        let mut spaces = std::mem::take(&mut self.physics);
        for chunk in std::mem::take(&mut self.state.changed_chunks) {
            let physics = spaces.entry(chunk.space).or_default();
            if self.follow_chunk(physics, chunk).is_err() {
                self.fail(chunk.space, physics);
            }
        }
        spaces.retain(|space, physics| {
            if physics.chunks.is_empty() {
                self.discard(*space, physics, Value::Unwanted);
            } else if let Err(undone) = self.step_space(*space, physics) {
                // Either way the step was left halfway, and the game's value with it.
                self.fail(*space, physics);
                if matches!(undone, Undone::Waits) {
                    self.blame_newer_bodies(*space);
                }
            }
            !physics.chunks.is_empty()
        });
        self.physics = spaces;
    }

    fn follow_chunk(&self, physics: &mut SpacePhysics, chunk: ChunkId) -> Result<(), Panic> {
        let fixtures = self.state.known_fixtures(chunk).filter(|fixtures| fixtures.is_enterable);
        let obstacles = fixtures.map(|fixtures| &fixtures.obstacles);
        let before = match obstacles {
            Some(obstacles) => physics.chunks.insert(chunk, obstacles.clone()),
            None => physics.chunks.swap_remove(&chunk),
        };
        match &mut physics.value {
            Value::Made(value) if before.as_ref() != obstacles => {
                guarded(&self.running, blamed(chunk.space), || {
                    before.iter().for_each(|_| value.chunk_left(chunk));
                    obstacles.iter().for_each(|obstacles| {
                        value.chunk_arrived(&Site::new(&self.state.plan, chunk), obstacles)
                    });
                })
            }
            _ => Ok(()),
        }
    }

    fn step_space(&mut self, space: Space, physics: &mut SpacePhysics) -> Result<(), Undone> {
        let (me, state) = (blamed(space), &self.state);
        let is_full = |chunk: &ChunkId| {
            state.units.get(&UnitId::Chunk(*chunk)).is_some_and(|unit| unit.loadout.pace == Some(1))
        };
        if matches!(physics.value, Value::Unwanted)
            || state.is_skipping
            || state.set_aside.contains(&Address::Unit(me.unit))
            || !physics.chunks.keys().any(is_full)
        {
            return Ok(());
        }
        if matches!(physics.value, Value::MakeAt(time) if time <= state.now) {
            guarded(&self.running, me, || {
                physics.value =
                    rules_in(&self.rules, space).make_physics(space).map_or(Value::Unwanted, Value::Made);
                if let Value::Made(value) = &mut physics.value {
                    physics.chunks.iter().for_each(|(chunk, obstacles)| {
                        value.chunk_arrived(&Site::new(&state.plan, *chunk), obstacles)
                    });
                }
            })
            .map_err(Undone::Failed)?;
        }
        if let Value::Made(value) = &mut physics.value {
            let chunks = Vec::from_iter(physics.chunks.keys().copied());
            for chunk in &chunks {
                if let Some(slot) = self.state.units.get_index_of(&UnitId::Chunk(*chunk))
                    && self.state.units[slot].is_behind(self.state.world_time)
                {
                    self.begin(slot);
                }
            }
            self.state.allowance = CAUSE_BYTES;
            self.atomically(me, |_, state| value.step(state, space, &chunks))?;
            self.tell_game();
            physics.has_just_failed = false;
        }
        Ok(())
    }

    /// The step belongs to no unit that could be moved. What it may have met is in one, or is a ghost beside one.
    fn blame_newer_bodies(&mut self, space: Space) {
        let (own, state) = (self.rules.build(), &self.state);
        let is_newer =
            |soul: &Soul| soul.space == space && soul.public.writer().max(soul.private.writer()) > own;
        let entities = state.entities.iter().filter(|(_, entity)| is_newer(&entity.soul));
        let ghosts = state.ghosts.mirror.all();
        let beside_ghosts = ghosts
            .filter(|ghost| ghost.chunk.space == space && ghost.sighting.public.writer() > own)
            .flat_map(|ghost| state.chunks_in_range_of(ghost))
            .map(|chunk| Sender { unit: chunk.into(), entity: None });
        let cause = Unreadable("physics has met what a newer build wrote".into());
        for blamed in Vec::from_iter(entities.map(|(id, _)| self.sender_of(*id)).chain(beside_ghosts)) {
            self.state.waiting.note(blamed, &cause, self.state.now);
        }
    }

    fn fail(&self, space: Space, physics: &mut SpacePhysics) {
        let is_repeated = std::mem::replace(&mut physics.has_just_failed, true);
        self.discard(space, physics, Value::MakeAt(self.state.now + REBUILD_PAUSE * u32::from(is_repeated)));
    }

    /// Dropping the game's value runs its code too.
    fn discard(&self, space: Space, physics: &mut SpacePhysics, next: Value) {
        let old = std::mem::replace(&mut physics.value, next);
        guarded(&self.running, blamed(space), || drop(old)).ok();
    }
}
