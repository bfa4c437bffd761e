//! This worker's own demand. Each part lapses unless it is repeated.

use std::time::Duration;

use leasehold_world::{
    Capabilities, Map, Name, UnitId,
    demand::{Answer, Ask, AskId, Wish},
};
use tokio::time::Instant;

use super::{Effect, Machine};

/// How long a unit stays demanded after it was last needed.
const IDLE: Duration = Duration::from_secs(3);

type Needs = Vec<(Capabilities, Instant)>;

#[derive(Default)]
pub struct Wants {
    units: Map<UnitId, Needs>,
    /// Named demands whose record has left. They last until its next holder has made them again.
    departed: Map<Name, Instant>,
}

/// They are not merged, so that a lower need can be met while a higher one waits for a rule.
fn listed(unit: UnitId, needs: &Needs) -> Effect {
    Effect::Demand(
        unit,
        (!needs.is_empty()).then(|| needs.iter().map(|(capabilities, _)| capabilities.clone()).collect()),
    )
}

impl Machine {
    /// Only to have it loaded.
    pub(super) fn want(&mut self, unit: UnitId, at_least: Duration) {
        self.want_with(unit, Capabilities::NONE, at_least);
    }

    pub(super) fn want_with(&mut self, unit: UnitId, capabilities: Capabilities, at_least: Duration) {
        let (needs, until) = (self.wants.units.entry(unit).or_default(), self.now + at_least.max(IDLE));
        match needs.iter_mut().find(|(known, _)| *known == capabilities) {
            Some((_, end)) => *end = until.max(*end),
            None => {
                needs.push((capabilities, until));
                self.effects.push(listed(unit, needs));
            }
        }
    }

    pub(super) fn review_wants(&mut self) {
        // A claim ends the store's demand, and the parcel or timer behind that must outlast a slow prepare.
        for unit in Vec::from_iter(self.holdings.loading()) {
            self.want(unit, Duration::ZERO);
        }
        self.wants.units.retain(|unit, needs| {
            if needs.extract_if(.., |(_, until)| *until <= self.now).count() > 0 {
                self.effects.push(listed(*unit, needs));
            }
            !needs.is_empty()
        });
        let lapsed = self.wants.departed.extract_if(.., |_, until| *until <= self.now);
        self.effects.extend(lapsed.map(|(name, _)| Effect::Ask(AskId::Named(name), None)));
    }

    pub(super) fn follow_scripts(&mut self) {
        for name in self.engine.take_changed_scripts() {
            let ask = self.engine.script_demand(name).map(|script| Ask {
                owner: UnitId::Demand(name).to_string().into(),
                revision: script.revision,
                label: script.revision,
                wish: Wish::Need(script.need.clone()),
            });
            self.wants.departed.swap_remove(&name);
            self.effects.push(Effect::Ask(AskId::Named(name), ask));
        }
    }

    pub(super) fn let_script_go(&mut self, name: Name) {
        self.wants.departed.insert(name, self.now + IDLE);
    }

    pub fn on_answers(&mut self, answers: Vec<(AskId, Answer)>) {
        for (id, answer) in answers {
            if let AskId::Named(name) = id {
                self.engine.on_answer(name, answer);
            }
        }
        self.record_steps();
    }
}
