//! A unit's own state, and showing private state to players.

use std::sync::Arc;

use leasehold_world::{RecordId, UnitId, entity::Viewers, limits::UNIT_STATE_BYTES, stored::UnitState};

use crate::{Context, Game, State, spawn, value};

impl<G: Game> Context<'_, G> {
    /// The game's record whose step this is, if it is one's.
    pub fn record(&self) -> Option<RecordId> {
        if let UnitId::Record(record) = self.unit() { Some(record) } else { None }
    }

    /// The private state of this step's record, chunk or region. Each unit must keep to one type.
    pub fn state<T: State>(&self) -> T {
        self.host.desk(self.unit()).state.as_ref().map_or_else(T::default, |UnitState { version, doc }| {
            value::require_version::<G>(*version);
            assert_eq!(*version, G::STATE_VERSION, "the unit's state is of another version");
            value::state::<G, T>(doc).clone()
        })
    }

    /// State that equals its default is not stored.
    pub fn edit_state<T: State, R>(&mut self, edit: impl FnOnce(&mut T) -> R) -> R {
        let (unit, mut state) = (self.unit(), self.state::<T>());
        let result = edit(&mut state);
        let doc = match &self.host.desk(unit).state {
            Some(before) => value::replace::<G, T>("a unit's state", &before.doc, &state, UNIT_STATE_BYTES),
            None => value::store::<G, T>("a unit's state", &state, UNIT_STATE_BYTES),
        };
        let is_default = serde_json::to_string(&T::default()).is_ok_and(|default| default == doc.json());
        // Those who are shown it need its default spelled out.
        let is_kept = !is_default || self.host.desk(unit).viewers.is_some();
        let state = is_kept.then_some(UnitState { version: G::STATE_VERSION, doc });
        if state != self.host.desk(unit).state {
            self.host.desk_mut(unit).state = state;
        }
        result
    }

    /// The players who are shown the private state of this step's entity, or else of its unit.
    pub fn viewers(&self) -> &[Arc<str>] {
        let viewers = match self.me.entity {
            Some(entity) => &self.host.soul(entity).viewers,
            None => &self.host.desk(self.me.unit).viewers,
        };
        viewers.as_ref().map_or(&[], |viewers| &viewers.names)
    }

    /// From now on just these players, by name, are sent that state and each change of it, wherever they are
    /// and whenever they connect. A unit that has never had any state shows `null`.
    pub fn show_to(&mut self, players: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut names = Vec::from_iter(players.into_iter().map(|name| Arc::<str>::from(name.as_ref())));
        names.sort_unstable();
        names.dedup();
        spawn::check_names(&names);
        if *names != *self.viewers() {
            let viewers = match self.me.entity {
                Some(entity) => &mut self.host.soul_mut(entity).viewers,
                None => &mut self.host.desk_mut(self.me.unit).viewers,
            };
            *viewers = (!names.is_empty()).then(|| Viewers { names: names.into(), revision: 0 }.into());
        }
    }
}
