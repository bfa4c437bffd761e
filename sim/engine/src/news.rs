//! What watchers and players are told. The worker holds it back until the next commit is made.

use leasehold_world::{
    ChunkId, EntityId, GatewayId, UnitId,
    news::{ChunkNews, Sighting},
    player::{OwnNews, OwnState, Situation},
};

use crate::{
    Engine, Unit,
    state::{Entity, State, Told},
};

impl Entity {
    fn has_own_news(&self) -> bool {
        let present = (self.soul.hop, self.body.input, self.saved_input, &self.soul.private);
        self.soul.session().is_some()
            && self.told.as_ref().is_none_or(|told| {
                told.is_outdated || (told.hop, told.applied, told.committed, &told.private) != present
            })
    }
}

impl Unit {
    /// A closed chunk is shown too, so that placements next to it do not wait for it.
    fn is_shown(&self) -> bool {
        self.loadout.is_replicated || self.fixtures.is_closed
    }
}

impl State {
    /// Tells an avatar's player whatever has changed for them.
    pub fn tell_owner(&mut self, id: EntityId) {
        let Some(entity) = self.entities.get_mut(&id).filter(|entity| entity.soul.is_live()) else { return };
        let Some(session) = entity.soul.session().filter(|_| entity.has_own_news()) else { return };
        let (hop, applied, committed, private) =
            (entity.soul.hop, entity.body.input, entity.saved_input, &entity.soul.private);
        let before = entity.told.as_ref();
        let state = OwnState {
            entity: id,
            hop,
            space: entity.soul.space,
            position: entity.body.motion.position,
            region: self.plan.region_of(entity.chunk()),
            situation: Situation {
                map: entity.soul.map,
                slot: entity.soul.slot,
                sleep: entity.sleep,
                doors: entity.soul.doors,
                is_in_doorway: entity.soul.teleport.is_some_and(|teleport| teleport.is_door),
            },
            applied,
            committed,
            is_fresh: before.is_none(),
            private: before.is_none_or(|told| told.private != *private).then(|| private.clone()),
            channels: before
                .is_none_or(|told| told.channels != entity.soul.channels)
                .then(|| entity.soul.channels.clone()),
        };
        entity.told = Some(Told {
            hop,
            applied,
            committed,
            private: private.clone(),
            channels: entity.soul.channels.clone(),
            is_outdated: false,
        });
        self.own_news.push((session.seat, OwnNews::State(state)));
    }
}

impl Engine {
    /// What has changed in the chunk since the last call, if anything has.
    pub fn take_news(&mut self, chunk: ChunkId) -> Option<ChunkNews> {
        let State { units, entities, .. } = &mut self.state;
        let unit = units.get_mut(&UnitId::Chunk(chunk))?;
        let mut news = ChunkNews {
            fixtures: std::mem::take(&mut unit.untold_fixtures).then(|| unit.fixtures.clone()),
            gone: std::mem::take(&mut unit.untold_gone),
            events: std::mem::take(&mut unit.untold_events),
            moved: Vec::with_capacity(unit.members.len()),
            ..ChunkNews::default()
        };
        let is_shown = unit.is_shown();
        let mut avatars = Vec::new();
        for id in unit.members.iter().filter(|id| !unit.behind.contains(*id)) {
            let Some(entity) = entities.get_mut(id).filter(|entity| entity.soul.is_live()) else { continue };
            match (std::mem::take(&mut entity.untold_soul), std::mem::take(&mut entity.untold_motion)) {
                (true, _) => {
                    news.shown.push(Sighting::of(*id, &entity.soul, entity.body.motion));
                    entity.told.iter_mut().for_each(|told| told.is_outdated = true);
                }
                (false, true) => news.moved.push((*id, entity.body.motion)),
                (false, false) => {}
            }
            avatars.extend(entity.has_own_news().then_some(*id));
        }
        avatars.into_iter().for_each(|id| self.state.tell_owner(id));
        // Neighbours must still learn that a chunk which is no longer shown cannot be entered.
        (news != ChunkNews::default() && (is_shown || news.fixtures.is_some())).then_some(news)
    }

    /// All that is in the chunk, for a new watcher.
    pub fn complete_news(&self, chunk: ChunkId) -> Option<ChunkNews> {
        let unit = self.unit(chunk.into()).filter(|unit| unit.is_shown())?;
        let members = unit
            .members
            .difference(&unit.behind)
            .map(|id| (*id, &self.state.entities[id]))
            .filter(|(_, entity)| entity.soul.is_live());
        let shown = members.map(|(id, entity)| Sighting::of(id, &entity.soul, entity.body.motion)).collect();
        Some(ChunkNews {
            is_complete: true,
            fixtures: Some(unit.fixtures.clone()),
            shown,
            ..ChunkNews::default()
        })
    }

    /// A gateway has connected, and may have missed what its players were told.
    pub fn greet(&mut self, gateway: GatewayId) {
        let is_there = |seat: Option<leasehold_world::Session>| {
            seat.is_some_and(|session| session.seat.gateway == gateway)
        };
        self.state
            .entities
            .values_mut()
            .filter(|entity| is_there(entity.soul.session()))
            .for_each(|entity| entity.told = None);
        self.state.to_show_again = self.units().collect();
    }
}
