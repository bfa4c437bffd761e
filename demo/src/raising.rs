//! At each midnight the village raises the most urgent building that it lacks and its leader knows.
//!
//! The leader reports its midnights, as the region's own would come before a sleeping leader had learned anything.

use std::collections::BTreeSet;

use leasehold::{Context, EntityContext, Name, ObjectId, Op, living};
use serde::{Deserialize, Serialize};

use crate::{Blueprint, Demo, Message, building, village};

/// From here up, the region has an entry for each building that is ordered and not decided yet.
const FIRST_ORDER: u64 = 100;

/// What the leader knew, and at how many midnights in a row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Midnights(Vec<(BTreeSet<Blueprint>, usize)>);

impl Midnights {
    pub fn add(&mut self, known: &BTreeSet<Blueprint>) {
        match self.0.last_mut() {
            Some((before, count)) if before == known => *count += 1,
            _ => self.0.push((known.clone(), 1)),
        }
    }
}

fn order_for(blueprint: Blueprint) -> ObjectId {
    ObjectId(FIRST_ORDER + blueprint as u64)
}

pub fn report(cx: &mut EntityContext<'_, Demo>, midnights: Midnights) {
    if !midnights.0.is_empty() {
        let region = village::region(cx.plan());
        cx.send(region, &Message::Raise(midnights));
    }
}

pub fn raise(cx: &mut Context<'_, Demo>, midnights: Midnights) {
    let communities = living::communities(cx);
    let Some(village) = communities.iter().find(|it| it.home == village::MAP && !it.is_abandoned()) else {
        return;
    };
    for (known, count) in midnights.0 {
        let is_missing = |blueprint: Blueprint| {
            cx.entry(order_for(blueprint)).is_none()
                && village.buildings.iter().all(|building| building.kind != blueprint.kind())
        };
        let due =
            village::WANTED.into_iter().filter(|(wanted, _)| known.contains(wanted) && is_missing(*wanted));
        for (blueprint, centre) in Vec::from_iter(due.take(count)) {
            assert!(cx.apply(Op::set(order_for(blueprint), 1)).is_applied());
            living::ask(cx, building::request(blueprint, centre, village::TITLE.into()))
                .expect("the plots are in the overworld");
        }
    }
}

/// A building that was refused is missing again, and is tried at the next midnight.
pub fn close_order(cx: &mut Context<'_, Demo>, kind: Name) {
    if let Some(blueprint) = Blueprint::of_kind(kind) {
        assert!(cx.apply(Op::clear(order_for(blueprint))).is_applied());
    }
}
