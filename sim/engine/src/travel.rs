//! An entity's moves between units. Between workers it travels in a parcel, so it is always in one place.

use std::sync::Arc;

use leasehold_world::{
    ChunkId, EntityId, Sender, UnitId,
    entity::Standing,
    news::{Gone, Sighting},
    parcel::{Happening, InstanceMail, Parcel, Traveller, Way},
};

use crate::{
    Engine,
    state::{Entity, State},
    steps::{guarded, rules_in},
};

/// Slower handovers are counted as this.
const LONGEST_COUNTED_MS: u128 = 5000;

impl State {
    pub fn insert(&mut self, id: EntityId, entity: Entity) {
        let slot = self.units.get_index_of(&entity.unit).expect("its unit is held");
        let unit = &mut self.units[slot];
        unit.members.insert(id);
        unit.stowed += usize::from(entity.soul.standing == Standing::Stowed);
        unit.visit_at = 0;
        if unit.saved_time.is_none() {
            self.save_time(slot);
        }
        self.entities.insert(id, entity);
        self.ghosts.mirror.remove(id);
        self.reindex(id);
    }

    /// Takes the entity out of its unit. `to` is where watchers should look for it next.
    fn take_out(&mut self, id: EntityId, to: Option<UnitId>) -> Entity {
        let entity = self.entities.swap_remove(&id).expect("the entity is here");
        self.unindex(id, &entity);
        let unit = &mut self.units[&entity.unit];
        unit.members.swap_remove(&id);
        unit.behind.swap_remove(&id);
        unit.stowed -= usize::from(entity.soul.standing == Standing::Stowed);
        if entity.cell.is_some() {
            let to = to.and_then(UnitId::chunk);
            unit.untold_gone.push(Gone {
                id,
                hop: entity.soul.hop,
                motion: entity.body.motion,
                audience: entity.soul.audience.clone(),
                to,
            });
        }
        Entity { cell: None, ..entity }
    }

    pub fn destroy(&mut self, id: EntityId) {
        if let Some(teleport) = self.entities[&id].soul.teleport {
            self.unreserve(id, teleport);
        }
        let entity = self.take_out(id, None);
        if let Some(carried) = entity.soul.carries {
            self.send(UnitId::Instance(carried), Parcel::Instance(InstanceMail::Free(Some(entity.spot()))));
        }
        self.unsaved.departure(id, entity.saved_in);
        self.unsaved.destroyed.extend((!entity.soul.is_transient).then_some(id));
        if let Some(viewers) = entity.soul.viewers.as_deref() {
            self.publish(id.into(), viewers.clone());
        }
    }

    /// Sends the entity off. `prepare` makes it what it will be on arrival.
    pub fn depart(&mut self, id: EntityId, to: UnitId, way: Way, prepare: impl FnOnce(&mut Entity)) {
        let mut entity = self.take_out(id, Some(to));
        self.unsaved.departure(id, entity.saved_in);
        let before = entity.soul.clone();
        Arc::make_mut(&mut entity.soul).hop += 1;
        prepare(&mut entity);
        if entity.soul.space != before.space || !entity.soul.is_live() {
            self.report_visit(id, &before, false);
        }

        let Entity { soul, body, ticked, heard_at, .. } = entity;
        if let (Way::Walked(_), Some(chunk)) = (way, to.chunk()) {
            self.ghosts.mirror.expect(chunk, Sighting::of(id, &soul, body.motion), self.now);
        } else {
            self.trails.forget(id);
        }
        self.send(to, Parcel::Arrive(Box::new(Traveller { id, soul, body, way, ticked, heard_at })));
    }

    /// Changes chunk once the entity is past the margin, so that one on a border does not flap. A change
    /// of chunk needs a commit, so it waits a little for a tick that has one anyway.
    pub fn cross_if_due(&mut self, id: EntityId, is_save_tick: bool) {
        let entity = &self.entities[&id];
        let (from, position) = (entity.chunk(), entity.body.motion.position);
        if self.plan.grid.distance(from, position)
            <= if is_save_tick { self.plan.margin() } else { self.plan.overhang() }
        {
            return;
        }
        let to = self.plan.grid.chunk_of(from.space, position);
        if !self.is_open(to) {
            return;
        }
        if self.units.contains_key(&UnitId::Chunk(to)) {
            let entity = self.take_out(id, Some(to.into()));
            self.insert(id, Entity { unit: to.into(), ..entity });
            self.change_soul(id).hop += 1;
        } else {
            self.depart(id, to.into(), Way::Walked(self.now), |_| {});
        }
    }
}

impl Engine {
    pub(crate) fn admit_newborn(&mut self) {
        for (chunk, traveller) in std::mem::take(&mut self.state.newborn) {
            if let Some(slot) = self.state.units.get_index_of(&chunk.into()) {
                self.begin(slot);
                self.arrive(chunk.into(), traveller);
            }
        }
    }

    pub(crate) fn arrive(&mut self, unit: UnitId, traveller: Traveller) {
        let Traveller { id, soul, body, way, ticked, heard_at } = traveller;
        let (standing, is_transient) = (soul.standing, soul.is_transient);
        let heard_at = if standing == Standing::Live { heard_at } else { self.state.now };
        let entity = Entity {
            // It may have left under a higher tick rate.
            ticked: ticked.min(self.state.plan.tick_at(self.state.now) + 1),
            save_period: crate::tick::save_period(self.state.now),
            ..Entity::new(unit, soul, body, heard_at)
        };
        let teleported_to = match way {
            Way::Teleported { origin, position } => match self.state.claim_reservation(id, &entity) {
                Ok(spot) => Some(spot),
                Err(refusal) => return self.state.turn_back(id, entity, origin, position, refusal),
            },
            _ => None,
        };
        self.state.insert(id, entity);
        self.state.unsaved.soul(id, &self.state.entities[&id].soul);
        self.upgrade(id);
        if let Some(spot) =
            teleported_to.or(matches!(way, Way::TurnedBack(_)).then_some(body.motion.position))
        {
            self.state.settle(id, spot);
        }
        if matches!(way, Way::Teleported { origin, .. } if origin.space != self.state.entities[&id].soul.space)
        {
            self.state.change_soul(id).lodges_until = None;
        }
        self.catch_up_newcomer(id);
        match (way, standing, teleported_to) {
            (Way::Walked(since), ..) => {
                let took = self.state.now.since(since).as_millis().min(LONGEST_COUNTED_MS);
                *self.handovers_by_ms.entry(took as u32).or_default() += 1;
            }
            (_, _, Some(spot)) => self.notify(id, Happening::Teleported(Ok(spot))),
            (Way::TurnedBack(refusal), ..) => self.notify(id, Happening::Teleported(Err(refusal))),
            (_, Standing::Dormant(purpose), _) => self.try_to_activate(id, purpose),
            (_, Standing::Stowed, _) if self.state.entities.contains_key(&id) => self.try_to_appear(id),
            _ => {}
        }
        self.review_instance(unit);
        self.state.wants_mail |= !is_transient;
        self.state.tell_owner(id);
    }

    /// Migrates this worker's copies of an earlier build's entities. A step that looks at one that cannot be, waits.
    pub(crate) fn upgrade_ghosts(&self, chunk: ChunkId, ghosts: &mut [Sighting]) {
        let rules = rules_in(&self.rules, chunk.space);
        for ghost in
            ghosts.iter_mut().filter(|ghost| ghost.public.writer().state_version < rules.state_version())
        {
            let me = Sender { unit: chunk.into(), entity: Some(ghost.id) };
            guarded(&self.running, me, || rules.upgrade_ghost(ghost)).ok();
        }
    }

    /// Migrates state that an earlier build stored. State that cannot be is kept as it is, and parked. State
    /// from a later build is only kept, and its steps wait.
    pub(crate) fn upgrade(&mut self, id: EntityId) {
        let (me, soul) = (self.sender_of(id), &self.state.entities[&id].soul);
        let rules = rules_in(&self.rules, soul.space);
        let is_barred =
            self.state.units[&me.unit].fixtures.is_closed || self.state.set_aside.contains(&me.address());
        if soul.state_version < rules.state_version() && !is_barred {
            let mut soul = (**soul).clone();
            soul.parked = guarded(&self.running, me, || rules.upgrade(&mut soul)).err().or(soul.parked);
            *self.state.change_soul(id) = soul;
        }
    }
}
