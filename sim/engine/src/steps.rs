//! Runs game code, one atomic step at a time, and finds whom to blame when it panics.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use leasehold_game::{
    erased::{EntityStep, Exit, Rules, Step, Unreadable},
    walkers::Walkers,
};
use leasehold_world::{
    Address, EntityId, Entry, EntryEvent, ObjectId, Sender, Set, Space, UnitId,
    call::CallReply,
    limits::CAUSE_BYTES,
    parcel::{Happening, Parcel},
};

use crate::{
    Engine, Running, Write,
    backlogs::Restraint,
    state::{State, Undo},
};

/// What panics this often in a row is parked.
pub const STRIKES: u8 = 3;
pub const REASON_CHARS: usize = 300;

/// What a panic said.
pub type Panic = String;

/// Why a step was undone.
#[derive(Debug)]
pub enum Undone {
    /// It panicked, or may not run.
    Failed(Panic),
    /// Its cause must be kept for another build, or until an inbox has room.
    Waits,
}

pub const NO_BUILD: &str = "no live build can read its data";

/// A parcel was left untouched, to be taken later or by another build.
pub struct Waits;

pub fn rules_in(game: &Arc<dyn Rules>, space: Space) -> &dyn Rules {
    if space.is_scratch() { &Walkers } else { &**game }
}

/// For code that is not a step, and so cannot wait.
pub fn guarded<T>(running: &Running, me: Sender, game_code: impl FnOnce() -> T) -> Result<T, Panic> {
    caught(running, me, game_code)?.map_err(|Unreadable(cause)| cause)
}

pub fn caught<T>(
    running: &Running,
    me: Sender,
    game_code: impl FnOnce() -> T,
) -> Result<Result<T, Unreadable>, Panic> {
    running.during(me, || catch_unwind(AssertUnwindSafe(game_code))).map(Ok).or_else(|payload| {
        let payload = match payload.downcast::<Unreadable>() {
            Ok(unreadable) => return Ok(Err(*unreadable)),
            Err(payload) => payload,
        };
        let text =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let reason: String = text.unwrap_or("no message").chars().take(REASON_CHARS).collect();
        let entity = me.entity.map(tracing::field::display);
        tracing::error!(unit = %me.unit, entity, ?reason, "game code panicked, and what it did was discarded");
        Err(reason)
    })
}

impl State {
    pub fn bar(&self, me: Sender, state_version: impl FnOnce(Space) -> u32) -> Option<&'static str> {
        if self.units[&me.unit].fixtures.is_closed {
            return Some("no game code runs in its unit");
        }
        let soul = &self.entities[&me.entity?].soul;
        if self.set_aside.contains(&me.address()) {
            Some("its entity is set aside")
        } else if soul.is_despawned {
            Some("its entity has been despawned")
        } else {
            (soul.state_version < state_version(soul.space))
                .then_some("its entity's state could not be migrated")
        }
    }

    /// Does what follows from a durable step's changes, by comparing with the first undo of each thing.
    fn follow_changes(&mut self) {
        let (mut undo, mut seen) = (std::mem::take(&mut self.undo), Set::<Address>::default());
        for change in undo.drain(..) {
            match change {
                Undo::Motion(id, _) => self.unsaved.body(id),
                Undo::Soul(id, before) => {
                    let after = &self.entities[&id].soul;
                    let has_other_channels = before.channels != after.channels;
                    let is_shown = before.viewers.is_some() || after.viewers.is_some();
                    if is_shown
                        && seen.insert(id.into())
                        && (&before.viewers, &before.private) != (&after.viewers, &after.private)
                    {
                        self.publish(id.into(), before.viewers.as_deref().cloned().unwrap_or_default());
                    }
                    // At once, so that the gateway knows before this step's own events come.
                    if has_other_channels {
                        self.entities[&id].told.iter_mut().for_each(|told| told.is_outdated = true);
                        self.tell_owner(id);
                    }
                }
                Undo::Desk(unit, before) if seen.insert(unit.into()) => {
                    let after = self.units[&unit].desk.clone();
                    self.note_durable_step(unit, false);
                    if before.obstacles != after.obstacles {
                        self.gather_obstacles(unit);
                    }
                    if before.viewers != after.viewers
                        || (after.viewers.is_some() && before.state != after.state)
                    {
                        self.publish(unit.into(), before.viewers.as_deref().cloned().unwrap_or_default());
                    }
                }
                Undo::Desk(..) | Undo::EventNear(_) | Undo::Sleep(..) => {}
            }
        }
        self.undo = undo;
    }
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

    /// Runs a step, and then the hooks that it sets off. Any entity but an avatar may be gone afterwards.
    pub(crate) fn step(&mut self, me: Sender, step: Step) -> Result<(), Undone> {
        self.bare_step(me, step)?;
        self.tell_game();
        Ok(())
    }

    /// For a step that can refuse.
    pub(crate) fn ask(&mut self, me: Sender, step: Step) -> Result<Result<CallReply, String>, Waits> {
        match self.step(me, step) {
            Ok(()) => Ok(Ok(self.reply.take().expect("the step replies"))),
            Err(Undone::Failed(panic)) => Ok(Err(format!("the game failed: {panic}"))),
            Err(Undone::Waits) if self.state.waiting.is_in_vain() => Ok(Err(NO_BUILD.into())),
            Err(Undone::Waits) => Err(Waits),
        }
    }

    /// For a step that is not to be lost to one panic.
    pub(crate) fn step_until_struck(&mut self, me: Sender, step: &Step) -> Result<(), Undone> {
        let mut attempt = || {
            self.state.allowance = CAUSE_BYTES;
            self.step(me, step.clone())
        };
        (1..STRIKES).fold(attempt(), |result, _| {
            if matches!(result, Err(Undone::Failed(_))) { attempt() } else { result }
        })
    }

    pub(crate) fn entity_step(&mut self, id: EntityId, step: EntityStep) -> Result<(), Undone> {
        let entity = &self.state.entities[&id];
        if entity.soul.late_hooks > 0 {
            return Err(Undone::Waits);
        }
        let me = Sender { unit: entity.unit, entity: Some(id) };
        self.state.allowance = CAUSE_BYTES;
        self.step(me, Step::Entity(id, step))
    }

    /// The thing has happened, whatever the hook does.
    pub(crate) fn notify(&mut self, id: EntityId, happening: Happening) {
        match self.state.entities.contains_key(&id) {
            true => self.run_hook(id, happening),
            false => self.state.send(id, Parcel::Happened(happening)),
        }
    }

    /// Why no game code may run for this unit or entity, if none may.
    pub(crate) fn bar(&self, me: Sender) -> Option<&'static str> {
        self.state.bar(me, |space| rules_in(&self.rules, space).state_version())
    }

    pub(crate) fn sender_of(&self, id: EntityId) -> Sender {
        Sender { unit: self.state.entities[&id].unit, entity: Some(id) }
    }

    #[inline]
    fn reason_to_wait(&self, id: EntityId) -> Option<Unreadable> {
        let soul = &self.state.entities[&id].soul;
        if soul.state_version > rules_in(&self.rules, soul.space).state_version() {
            Some(Unreadable(format!("it has state version {}", soul.state_version)))
        } else {
            soul.awaits_last_step().then(|| Unreadable("its last step is waiting".into()))
        }
    }

    fn bare_step(&mut self, me: Sender, step: Step) -> Result<(), Undone> {
        if let Some(unreadable) = me.entity.and_then(|id| self.reason_to_wait(id)) {
            self.state.waiting.note(me, &unreadable, self.state.now);
            return Err(Undone::Waits);
        }
        if let Some(bar) = self.bar(me) {
            return Err(Undone::Failed(bar.into()));
        }
        let (space, is_catch_up) =
            (me.unit.chunk().map_or(Space::Overworld, |chunk| chunk.space), matches!(step, Step::CatchUp(_)));
        if self
            .restrained(me, Restraint::of(&step), |game, state| rules_in(game, space).run(state, me, step))?
        {
            match me.entity {
                Some(id) => self.state.unsaved.body(id),
                None => self.state.note_durable_step(me.unit, is_catch_up),
            }
        }
        Ok(())
    }

    /// Says whether the code did more than change plain motion. Call [`tell_game`](Self::tell_game) afterwards.
    #[inline]
    pub(crate) fn atomically(
        &mut self,
        me: Sender,
        code: impl FnOnce(&Arc<dyn Rules>, &mut State),
    ) -> Result<bool, Undone> {
        self.restrained(me, Restraint::None, code)
    }

    #[inline]
    fn restrained(
        &mut self,
        me: Sender,
        restraint: Restraint,
        code: impl FnOnce(&Arc<dyn Rules>, &mut State),
    ) -> Result<bool, Undone> {
        let state = &mut self.state;
        let start = state.savepoint();
        let ran =
            caught(&self.running, me, || code(&self.rules, state)).map_err(Undone::Failed).and_then(|ran| {
                ran.inspect_err(|unreadable| state.waiting.note(me, unreadable, state.now))
                    .map_err(|_| Undone::Waits)
            });
        ran.inspect_err(|_| state.roll_back(start))?;
        if state.lacks_room_since(start, me, restraint) {
            state.roll_back(start);
            state.reply = None;
            state.waiting.note_lack_of_room();
            return Err(Undone::Waits);
        }
        if let Some(reply) = state.reply.take() {
            if reply.is_err() {
                state.roll_back(start);
            }
            self.reply = Some(reply);
        }
        let is_durable = state.is_durable_since(start);
        if is_durable {
            state.follow_changes();
            state.leaving.extend(state.exits.drain(..));
        }
        state.undo.clear();
        Ok(is_durable)
    }

    fn see_off(&mut self, id: EntityId, exit: Exit) {
        match exit {
            _ if !self.state.entities.contains_key(&id) => {}
            Exit::Appear(spot) => self.state.stow(id, spot, None),
            Exit::Lodge(spot, until) => self.state.stow(id, spot, Some(until)),
            Exit::Despawn => {
                self.state.allowance = CAUSE_BYTES;
                if self.state.entities[&id].soul.is_despawned {
                    self.state.change_soul(id).is_despawned = false;
                }
                match self.bare_step(self.sender_of(id), Step::Entity(id, EntityStep::Despawned)) {
                    Ok(()) => self.state.destroy(id),
                    // It is tried again when its unit is next loaded or catches up.
                    Err(Undone::Waits) => self.state.change_soul(id).is_despawned = true,
                    // Its last step may have had to pass on what it holds.
                    Err(Undone::Failed(reason)) => {
                        self.state.change_soul(id).is_despawned = true;
                        self.state.park(id, reason);
                    }
                }
            }
        }
    }

    /// Runs the hook for each exit and each new write, and for what those set off. The allowance ends any loop.
    pub(crate) fn tell_game(&mut self) {
        loop {
            while let Some((id, exit)) = self.state.leaving.pop() {
                self.see_off(id, exit);
            }
            let Some(Write { unit, object, event, previous, .. }) = self.state.writes.get(self.heard) else {
                return;
            };
            self.heard += 1;
            if let Some(step) = self.entry_step(*unit, *object, event, previous.as_ref()) {
                let (unit, write) = (*unit, self.heard - 1);
                if let Err(Undone::Waits) = self.bare_step(Sender { unit, entity: None }, step) {
                    let Write { object, event, previous, .. } = &self.state.writes[write];
                    let (object, event, previous) = (*object, event.clone(), previous.clone());
                    self.state.send(unit, Parcel::EntryChanged { object, event, previous });
                }
            }
        }
    }

    /// `None` if the game does not hear of this unit's entries.
    pub(crate) fn entry_step(
        &self,
        id: UnitId,
        object: ObjectId,
        event: &EntryEvent,
        previous: Option<&Entry>,
    ) -> Option<Step> {
        let chunk = id.chunk().filter(|chunk| !chunk.space.is_scratch())?;
        let unit = &self.state.units[&id];
        let generated = unit.loadout.terrain.clone().filter(|_| unit.way_out().is_none())?;
        Some(Step::EntryChanged {
            chunk,
            generated,
            object,
            event: event.clone(),
            previous: previous.cloned(),
        })
    }
}
