//! Runs game code, one atomic step at a time, and finds whom to blame when it panics.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use leasehold_game::{
    erased::{EntityStep, Exit, Rules, Step},
    walkers::Walkers,
};
use leasehold_world::{
    Address, EntityId, Sender, Space, UnitId,
    limits::CAUSE_BYTES,
    parcel::{Happening, Parcel},
};

use crate::{Engine, Running, Write, state::Undo};

/// What panics this often in a row is parked.
pub const STRIKES: u8 = 3;
pub const REASON_CHARS: usize = 300;

/// What a panic said.
pub type Panic = String;

pub fn rules_in(game: &Arc<dyn Rules>, space: Space) -> &dyn Rules {
    if space.is_scratch() { &Walkers } else { &**game }
}

pub fn guarded<T>(running: &Running, me: Sender, game_code: impl FnOnce() -> T) -> Result<T, Panic> {
    running.during(me, || catch_unwind(AssertUnwindSafe(game_code))).map_err(|payload| {
        let text =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let reason: String = text.unwrap_or("no message").chars().take(REASON_CHARS).collect();
        let entity = me.entity.map(tracing::field::display);
        tracing::error!(unit = %me.unit, entity, ?reason, "game code panicked, and what it did was discarded");
        reason
    })
}

impl Engine {
    /// Starts a cause. Catch-up and expiry go first, so that the game has reacted to them by then. Any entity
    /// but an avatar may be gone afterwards.
    pub(crate) fn begin(&mut self, slot: usize) {
        if self.state.units[slot].is_behind(self.state.world_time) {
            self.catch_up(slot);
        }
        self.state.allowance = CAUSE_BYTES;
        self.state.units[slot].visit_at = 0;
        self.state.expire(slot);
        self.tell_game();
        self.state.allowance = CAUSE_BYTES;
    }

    /// Runs a step, and then the hooks that it sets off. Its entity may be gone afterwards.
    pub(crate) fn step(&mut self, me: Sender, step: Step) -> Result<(), Panic> {
        match me.entity.zip(self.bare_step(me, step)?) {
            None => {}
            Some((id, Exit::Appear(spot))) => self.state.stow(id, spot, None),
            Some((id, Exit::Lodge(spot, until))) => self.state.stow(id, spot, Some(until)),
            Some((id, Exit::Despawn)) => {
                self.state.allowance = CAUSE_BYTES;
                match self.bare_step(me, Step::Entity(id, EntityStep::Despawned)) {
                    Ok(_) => self.state.destroy(id),
                    // Its last step may have had to pass on what it holds.
                    Err(reason) => self.state.change_soul(id).parked = Some(reason),
                }
            }
        }
        self.tell_game();
        Ok(())
    }

    /// For a step that is not to be lost to one panic.
    pub(crate) fn step_until_struck(&mut self, me: Sender, step: &Step) -> Result<(), Panic> {
        let mut attempt = || {
            self.state.allowance = CAUSE_BYTES;
            self.step(me, step.clone())
        };
        (1..STRIKES).fold(attempt(), |result, _| result.or_else(|_| attempt()))
    }

    pub(crate) fn entity_step(&mut self, id: EntityId, step: EntityStep) -> Result<(), Panic> {
        self.state.allowance = CAUSE_BYTES;
        self.step(self.sender_of(id), Step::Entity(id, step))
    }

    /// The thing has happened, whatever the hook does.
    pub(crate) fn notify(&mut self, id: EntityId, happening: Happening) {
        match self.state.entities.contains_key(&id) {
            true => self.take(self.sender_of(id), Parcel::Happened(happening)),
            false => self.state.send(id, Parcel::Happened(happening)),
        }
    }

    /// Why no game code may run for this unit or entity, if none may.
    pub(crate) fn bar(&self, me: Sender) -> Option<&'static str> {
        let state = &self.state;
        let is_outdated = |id| {
            let soul: &leasehold_world::entity::Soul = &state.entities[&id].soul;
            soul.state_version != rules_in(&self.rules, soul.space).state_version()
        };
        if state.units[&me.unit].fixtures.is_closed {
            Some("no game code runs in its unit")
        } else if me.entity.is_some_and(|id| state.set_aside.contains(&Address::Entity(id))) {
            Some("its entity is set aside")
        } else {
            me.entity.is_some_and(is_outdated).then_some("its entity's state is of another version")
        }
    }

    pub(crate) fn sender_of(&self, id: EntityId) -> Sender {
        Sender { unit: self.state.entities[&id].unit, entity: Some(id) }
    }

    fn bare_step(&mut self, me: Sender, step: Step) -> Result<Option<Exit>, Panic> {
        if let Some(bar) = self.bar(me) {
            return Err(bar.into());
        }
        let state = &mut self.state;
        let rules = rules_in(&self.rules, me.unit.chunk().map_or(Space::Overworld, |chunk| chunk.space));
        let (start, is_catch_up) = (state.savepoint(), matches!(step, Step::CatchUp(_)));
        guarded(&self.running, me, || rules.run(state, me, step)).inspect_err(|_| state.roll_back(start))?;
        if let Some(reply) = state.reply.take() {
            if reply.is_err() {
                state.roll_back(start);
            }
            self.reply = Some(reply);
        }
        if state.is_durable_since(start) {
            match me.entity {
                Some(id) => state.unsaved.body(id),
                None => state.note_durable_step(me.unit, is_catch_up),
            }
        }
        let changed_desk = state
            .undo
            .iter()
            .find_map(|undo| if let Undo::Desk(_, before) = undo { Some(before) } else { None });
        if changed_desk.is_some_and(|before| before.obstacles != state.units[&me.unit].desk.obstacles) {
            state.gather_obstacles(me.unit);
        }
        state.undo.clear();
        Ok(state.exit.take())
    }

    /// Runs the hook for each new write, and for the writes that those make. The allowance ends any loop.
    pub(crate) fn tell_game(&mut self) {
        while let Some(Write { unit, object, event, previous, .. }) = self.state.writes.get(self.heard) {
            self.heard += 1;
            if let UnitId::Chunk(chunk) = *unit
                && !chunk.space.is_scratch()
                && self.state.units[unit].way_out().is_none()
                && let Some(generated) = self.state.units[unit].loadout.terrain.clone()
            {
                let (object, event, previous) = (*object, event.clone(), previous.clone());
                let step = Step::EntryChanged { chunk, generated, object, event, previous };
                self.bare_step(Sender { unit: *unit, entity: None }, step).ok();
            }
        }
    }
}
