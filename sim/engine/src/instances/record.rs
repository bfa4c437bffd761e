//! An instance's record: its way out, its slot, and the lodgers that it keeps while no player is inside.

use leasehold_world::{
    Instance, Space, UnitId,
    door::{Door, Interior, Premises, Spot, Tenancy},
    parcel::{InstanceMail, Parcel, Search},
};

use crate::{Engine, state::State};

impl State {
    fn premises(&self, instance: Instance) -> Option<&Premises> {
        self.units[&UnitId::Instance(instance)].desk.premises.as_deref()
    }

    fn change_premises(&mut self, instance: Instance) -> &mut Premises {
        self.change_desk(UnitId::Instance(instance)).premises.get_or_insert_default()
    }

    pub(super) fn on_record_mail(&mut self, instance: Instance, mail: InstanceMail) {
        let tenancy = self.premises(instance).and_then(|premises| premises.tenancy);
        match (mail, tenancy) {
            (InstanceMail::Inquire(chunk), Some(tenancy)) => {
                self.send(chunk, Parcel::Instance(InstanceMail::Tenancy(tenancy)));
            }
            (InstanceMail::Tenancy(Tenancy::Open(slot)), Some(_)) => {
                self.send(UnitId::Slots, Parcel::Instance(InstanceMail::ReturnSlot(slot)));
            }
            (_, Some(Tenancy::Freed(_))) => {}
            (InstanceMail::Inquire(chunk), None) => {
                self.change_premises(instance).inquirers.insert(chunk);
                self.ask_for_slot(instance);
            }
            (InstanceMail::Tenancy(tenancy), None) => self.set_tenancy(instance, tenancy),
            (InstanceMail::Prepare(interior, from), _) => self.learn_way_out(interior, from),
            (InstanceMail::Visit(avatar, true), _) => {
                self.change_premises(instance).visitors.insert(avatar);
            }
            (InstanceMail::Visit(avatar, false), _) => {
                let Premises { visitors, has_lodgers_inside, .. } = self.change_premises(instance);
                if visitors.remove(&avatar) && visitors.is_empty() && std::mem::take(has_lodgers_inside) {
                    self.tell_chunks(instance, InstanceMail::Gather);
                }
            }
            (InstanceMail::Free(Some(exit)), _) => self.free(instance, exit),
            (InstanceMail::Free(None), _) => self.change_premises(instance).is_ending = true,
            _ => {}
        }
    }

    fn learn_way_out(&mut self, Interior { instance, way_out }: Interior, from: Spot) {
        let known = self.premises(instance).and_then(|premises| premises.way_out);
        if known.is_none() || (known == Some(way_out) && from.space != Space::Instance(instance)) {
            let premises = self.change_premises(instance);
            (premises.way_out, premises.exit) = (Some(way_out), from);
        }
    }

    fn ask_for_slot(&mut self, instance: Instance) {
        if self.premises(instance).is_none_or(|premises| premises.tenancy.is_none() && !premises.awaits_slot)
        {
            self.change_premises(instance).awaits_slot = true;
            self.send(UnitId::Slots, Parcel::Instance(InstanceMail::WantSlot(instance)));
        }
    }

    fn set_tenancy(&mut self, instance: Instance, tenancy: Tenancy) {
        let premises = self.change_premises(instance);
        (premises.tenancy, premises.awaits_slot) = (Some(tenancy), false);
        for chunk in std::mem::take(&mut premises.inquirers) {
            self.send(chunk, Parcel::Instance(InstanceMail::Tenancy(tenancy)));
        }
    }

    fn tell_chunks(&mut self, instance: Instance, mail: InstanceMail) {
        self.plan.chunks_of(instance).for_each(|chunk| self.send(chunk, Parcel::Instance(mail)));
    }

    fn free(&mut self, instance: Instance, exit: Spot) {
        let freed =
            Tenancy::Freed(if exit.space == Space::Instance(instance) { Spot::default() } else { exit });
        if let Some(Tenancy::Open(slot)) = self.premises(instance).and_then(|premises| premises.tenancy) {
            self.send(UnitId::Slots, Parcel::Instance(InstanceMail::ReturnSlot(slot)));
            self.tell_chunks(instance, InstanceMail::Tenancy(freed));
        }
        self.set_tenancy(instance, freed);
        *self.change_premises(instance) = Premises { tenancy: Some(freed), ..Premises::default() };
    }

    pub fn search_premises(&mut self, record: UnitId, search: Search) {
        let UnitId::Instance(instance) = record else { return };
        match (self.premises(instance), search.door) {
            (Some(&Premises { tenancy: Some(Tenancy::Freed(exit)), .. }), _) => {
                self.answer_search(search, Some(exit))
            }
            (_, Door::Into(interior)) => {
                self.learn_way_out(interior, search.from);
                self.ask_for_slot(instance);
                self.answer_search(search, self.plan.entrance(instance));
            }
            (Some(&Premises { way_out: Some(way_out), exit, .. }), _) => {
                self.seek(Search { door: Door::To(way_out), fallback: Some(exit), ..search });
            }
            (premises, _) => self.answer_search(search, premises.map(|premises| premises.exit)),
        }
    }
}

impl Engine {
    pub(super) fn review_record(&mut self, instance: Instance) {
        let (record, state) = (UnitId::Instance(instance), &mut self.state);
        let Some(premises) = state.premises(instance) else { return };
        let lodgers = Vec::from_iter(state.units[&record].members.iter().copied());
        if let Some(Tenancy::Freed(exit)) = premises.tenancy {
            return lodgers.into_iter().for_each(|lodger| self.evict(lodger, exit));
        }
        let (is_visited, from) = (!premises.visitors.is_empty(), premises.exit);
        let mut needs_way_out = premises.is_ending;
        for lodger in lodgers {
            let (spot, until) = (state.entities[&lodger].spot(), state.entities[&lodger].soul.lodges_until);
            if state.has_outstayed(lodger) {
                needs_way_out = true;
            } else if is_visited {
                state.change_premises(instance).has_lodgers_inside = true;
                state.stow_in(state.plan.chunk_at(spot).into(), lodger, spot, until);
            }
        }
        if needs_way_out && !std::mem::replace(&mut state.units[&record].has_asked, true) {
            let search =
                Search { door: Door::OutOf(instance), asker: record.into(), ticket: 0, from, fallback: None };
            state.search_premises(record, search);
        }
    }

    pub(crate) fn on_way_out_found(&mut self, record: UnitId, exit: Spot) {
        let (UnitId::Instance(instance), state) = (record, &mut self.state) else { return };
        state.units[&record].has_asked = false;
        match state.premises(instance) {
            None | Some(Premises { tenancy: Some(Tenancy::Freed(_)), .. }) => {}
            Some(Premises { is_ending: true, .. }) => state.free(instance, exit),
            Some(_) => {
                state.change_premises(instance).exit = exit;
                for lodger in Vec::from_iter(state.units[&record].members.iter().copied()) {
                    if state.has_outstayed(lodger) {
                        state.stow(lodger, exit, None);
                    }
                }
            }
        }
        self.review_record(instance);
    }
}
