//! An instance's chunks, which go by what their record tells them.

use leasehold_world::{
    ChunkId, EntityId, EntryEvent, UnitId,
    door::{Spot, Tenancy},
    entity::{Soul, Standing},
    parcel::{Happening, InstanceMail, Parcel},
};

use crate::{Engine, Unit, state::State};

impl Unit {
    /// If it is a chunk of an instance that was freed.
    pub(crate) fn way_out(&self) -> Option<Spot> {
        if let Some(Tenancy::Freed(exit)) = self.tenancy.as_deref() { Some(*exit) } else { None }
    }

    /// A chunk of an instance is not simulated unless that is known to be open.
    pub(crate) fn is_habitable(&self, id: UnitId) -> bool {
        id.chunk().is_none_or(|chunk| chunk.space.instance().is_none())
            || matches!(self.tenancy.as_deref(), Some(Tenancy::Open(_)))
    }
}

impl State {
    /// `None` outside instances, and until the record has answered.
    pub fn tenancy(&mut self, chunk: ChunkId) -> Option<Tenancy> {
        let (record, unit) =
            (UnitId::Instance(chunk.space.instance()?), &mut self.units[&UnitId::Chunk(chunk)]);
        let known = unit.tenancy.as_deref().copied();
        if known.is_none() && !std::mem::replace(&mut unit.has_asked, true) {
            self.send(record, Parcel::Instance(InstanceMail::Inquire(chunk)));
        }
        known
    }

    pub(super) fn on_chunk_mail(&mut self, unit: UnitId, mail: InstanceMail) {
        match mail {
            InstanceMail::Tenancy(tenancy) => self.units[&unit].tenancy = Some(tenancy.into()),
            InstanceMail::Gather => {
                Vec::from_iter(self.units[&unit].members.iter().copied())
                    .into_iter()
                    .for_each(|id| self.gather(id));
            }
            _ => {}
        }
    }

    /// Keeps the record told of the players that are inside.
    pub fn report_visit(&mut self, id: EntityId, soul: &Soul, is_inside: bool) {
        if let Some(instance) = soul.space.instance().filter(|_| soul.is_live() && soul.avatar.is_some()) {
            self.send(UnitId::Instance(instance), Parcel::Instance(InstanceMail::Visit(id, is_inside)));
        }
    }

    fn empty(&mut self, id: UnitId) {
        let slot = self.units.get_index_of(&id).expect("it is under review");
        for object in Vec::from_iter(self.units[slot].entries.iter().map(|(object, _)| object)) {
            self.last_version.0 += 1;
            self.write(slot, object, EntryEvent::Cleared);
        }
        for zone in Vec::from_iter(self.units[slot].zone_copies.keys().copied()) {
            self.set_zone(id, zone, None);
        }
        if *self.units[slot].desk != Default::default() {
            *self.change_desk(id) = Default::default();
        }
        self.units[slot].time.is_kept = false;
    }
}

impl Engine {
    pub(super) fn review_chunk(&mut self, chunk: ChunkId) {
        let unit = &self.state.units[&UnitId::Chunk(chunk)];
        // One that is only read or watched makes no instance.
        if unit.tenancy.is_none() && unit.loadout.pace.is_none() && unit.members.is_empty() {
            return;
        }
        if let Some(Tenancy::Freed(exit)) = self.state.tenancy(chunk) {
            let members = Vec::from_iter(self.state.units[&UnitId::Chunk(chunk)].members.iter().copied());
            members.into_iter().for_each(|id| self.evict(id, exit));
            self.state.empty(chunk.into());
        }
    }

    /// One that is being placed finds the way out by itself.
    pub(super) fn evict(&mut self, id: EntityId, exit: Spot) {
        let Some(soul) = self.state.entities.get(&id).map(|entity| entity.soul.clone()) else { return };
        if soul.is_transient {
            return self.state.destroy(id);
        }
        if matches!(soul.standing, Standing::Dormant(_)) || (soul.avatar.is_some() && soul.teleport.is_some())
        {
            return;
        }
        let exit = self.state.detour(id, exit);
        if !std::mem::replace(&mut self.state.change_soul(id).is_evicted, true) {
            self.notify(id, Happening::Evicted);
        }
        match self.state.entities.get(&id).map(|entity| (entity.soul.avatar.is_some(), entity.soul.teleport))
        {
            Some((false, _)) => self.state.stow(id, exit, None),
            Some((true, None)) => self.state.start_teleport(id, Some(exit), true),
            Some((true, Some(_))) | None => {}
        }
    }
}
