//! The demand that comes from inside the simulation: players' surroundings, and game code's named demands.

use std::time::Duration;

use leasehold_game::PlayerDemand;
use leasehold_plan::Plan;
use leasehold_world::{
    Capabilities, EntityId, Name, Sender, Space, UnitId, Vec3Swizzles,
    demand::{Answer, Need, Readiness},
    limits::PLAYER_CHUNKS,
    news::Sighting,
    parcel::Parcel,
    stored::ScriptDemand,
};

use crate::{
    Engine,
    state::State,
    steps::{guarded, rules_in},
};

const REFRESH: Duration = Duration::from_secs(2);
const LONGEST_LINGER: Duration = Duration::from_secs(600);

/// A need that lapses unless it is repeated.
pub struct Want {
    pub unit: UnitId,
    pub capabilities: Capabilities,
    pub at_least: Duration,
}

fn check(plan: &Plan, home: Space, demand: &PlayerDemand) {
    assert!(
        demand.chunks.len() <= PLAYER_CHUNKS,
        "a player's demand may name {PLAYER_CHUNKS} chunks at most"
    );
    assert!(demand.linger <= LONGEST_LINGER, "a player's demand may linger for {LONGEST_LINGER:?} at most");
    let standard = Capabilities::from_iter(Capabilities::IN_ORDER);
    for (chunk, capabilities) in &demand.chunks {
        let is_known =
            (chunk.space == home || !chunk.space.is_scratch()) && plan.require_chunk(*chunk).is_ok();
        assert!(is_known, "a player's demand names {chunk}, which is in no space of this world");
        if !standard.contains(capabilities) {
            let found = plan.profile_of((*chunk).into()).lowest_with(capabilities);
            found.unwrap_or_else(|lacking| panic!("a player's demand for {chunk} is refused: {lacking}"));
        }
    }
}

impl State {
    pub fn want(&mut self, unit: UnitId, capabilities: Capabilities) {
        self.wants.push(Want { unit, capabilities, at_least: Duration::ZERO });
    }

    /// In the demand's own record.
    pub fn set_script_demand(&mut self, record: UnitId, by: Sender, need: Option<Need>) {
        let UnitId::Demand(name) = record else { return };
        // Versions never repeat, so no answer is taken for that of a demand that was released long ago.
        self.last_version.0 += 1;
        let new = need.map(|need| ScriptDemand {
            need,
            revision: self.last_version.0,
            by,
            told: Readiness::Pending,
        });
        if let Some(old) = std::mem::replace(&mut self.units[&record].script, new.map(Box::new))
            .filter(|old| old.told != Readiness::Ready)
        {
            self.tell_readiness(old.by, name, Readiness::Superseded);
        }
        self.unsaved.scripts.insert(record);
        self.changed_scripts.insert(name);
    }

    fn tell_readiness(&mut self, to: Sender, demand: Name, readiness: Readiness) {
        self.send_back(to, Parcel::Readiness { demand, readiness });
    }
}

impl Engine {
    /// Asks the game's policy again, if it is time or the avatar has moved far enough.
    pub(crate) fn refresh_surroundings(&mut self, id: EntityId) {
        let (now, plan, entity) = (self.state.now, &*self.state.plan, &self.state.entities[&id]);
        let position = entity.body.motion.position;
        if entity.demanded.is_some_and(|(at, there)| {
            now.since(at) < REFRESH && there.distance(position.xz()) < plan.demand_stride()
        }) {
            return;
        }
        let (me, space) = (self.sender_of(id), entity.soul.space);
        let ask = || {
            let demand = rules_in(&self.rules, space).surroundings(
                plan,
                space,
                Sighting::of(id, &entity.soul, entity.body.motion),
            );
            check(plan, space, &demand);
            demand
        };
        let demand = self
            .bar(me)
            .is_none()
            .then(|| guarded(&self.running, me, ask).ok())
            .flatten()
            .unwrap_or_default();
        let named = demand.chunks.into_iter().map(|(chunk, capabilities)| (chunk.into(), capabilities));
        let at_least = REFRESH + demand.linger;
        self.state.wants.extend(
            named.chain([(me.unit, Capabilities::ENTERABLE)]).map(|(unit, capabilities)| Want {
                unit,
                capabilities,
                at_least,
            }),
        );
        self.state.entities[&id].demanded = Some((now, position.xz()));
    }

    pub fn script_demand(&self, name: Name) -> Option<&ScriptDemand> {
        self.unit(UnitId::Demand(name))?.script.as_deref()
    }

    /// The named demands that have been loaded, changed or released since the last call.
    pub fn take_changed_scripts(&mut self) -> impl Iterator<Item = Name> + use<> {
        std::mem::take(&mut self.state.changed_scripts).into_iter()
    }

    pub fn on_answer(&mut self, name: Name, Answer { revision, readiness }: Answer) {
        let record = UnitId::Demand(name);
        let Some(script) = self.state.units.get_mut(&record).and_then(|unit| unit.script.as_mut()) else {
            return;
        };
        if script.revision == revision
            && script.told != Readiness::Ready
            && ![&script.told, &Readiness::Pending].contains(&&readiness)
        {
            let by = script.by;
            script.told = readiness.clone();
            self.state.unsaved.scripts.insert(record);
            self.state.tell_readiness(by, name, readiness);
        }
    }
}
