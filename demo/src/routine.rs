//! Puts villagers where their schedule says: on foot if anybody could be watching, and otherwise at once.

use std::collections::BTreeSet;

use leasehold::{Capabilities, DVec3, EntityContext, Interior, Passage, Spawn, Spot, WorldTime};
use serde::{Deserialize, Serialize};

use crate::{
    Blueprint, Demo, Looks, Pack,
    life::now_and_then,
    raising::{self, Midnights},
    villager::{Activity, BEDTIME, Villager, WAKING_HOUR},
    walk,
};

pub const VILLAGER: &str = "villager";

const SPEED: f64 = 3.0;
const ARRIVED: f64 = 1.2;

/// A villager's links, which go with it wherever it is kept.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Haunts {
    pub work: Spot,
    /// For meals and study, and for the night if it has no home.
    pub hearth: Spot,
    pub home: Option<Home>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Home {
    pub house: Interior,
    pub doorstep: DVec3,
    pub bed: DVec3,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resident {
    pub villager: Villager,
    pub haunts: Haunts,
    pub is_leader: bool,
}

/// What anybody can tell by looking.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bearing {
    pub doing: Activity,
    food: u8,
    rest: u8,
    goods: u32,
    blueprints: BTreeSet<Blueprint>,
    is_leader: bool,
}

impl Resident {
    fn bearing(&self, time: WorldTime) -> Bearing {
        let Villager { food, rest, goods, ref blueprints, .. } = self.villager;
        let (doing, is_leader) = (Activity::at(time), self.is_leader);
        Bearing { doing, food, rest, goods, blueprints: blueprints.clone(), is_leader }
    }

    pub fn into_spawn(self, looks: Looks, radius: f64, time: WorldTime) -> Spawn<Demo> {
        let public = Looks { bearing: Some(self.bearing(time)), ..looks };
        let position = self.haunts.place_for(Activity::at(time)).position;
        let private = Pack { resident: Some(self), ..Pack::default() };
        Spawn { radius, public, private, ..Spawn::new(VILLAGER, position) }
    }
}

impl Haunts {
    /// Out of doors.
    pub fn place_for(&self, activity: Activity) -> Spot {
        match (activity, self.home) {
            (Activity::Working, _) => self.work,
            (Activity::Sleeping | Activity::Rising, Some(home)) => {
                Spot { position: home.doorstep, ..self.hearth }
            }
            _ => self.hearth,
        }
    }
}

pub fn catch_up(cx: &mut EntityContext<'_, Demo>, passage: Passage) {
    if passage.hours().is_empty() {
        return;
    }
    let mut midnights = Midnights::default();
    let lived = cx.edit_private(|pack| {
        let resident = pack.resident.as_mut()?;
        let is_leader = resident.is_leader;
        resident.villager.live(passage, |known| {
            if is_leader {
                midnights.add(known);
            }
        });
        Some((resident.haunts, resident.bearing(passage.to)))
    });
    let Some((haunts, bearing)) = lived else { return };
    cx.edit_public(|looks| looks.bearing = Some(bearing));
    raising::report(cx, midnights);
    keep_schedule(cx, haunts, passage);
}

fn keep_schedule(cx: &mut EntityContext<'_, Demo>, haunts: Haunts, passage: Passage) {
    let (activity, now) = (Activity::at(passage.to), passage.to);
    let can_walk =
        passage.was_simulated && cx.is_in_world() && cx.capabilities().contains(&Capabilities::ENTERABLE);
    match (activity, haunts.home) {
        // One who has not reached the door within the hour is stuck behind something.
        (Activity::Sleeping, Some(_)) if can_walk && now.hour_of_day() == BEDTIME => {}
        (Activity::Sleeping, Some(home)) => go_to_bed(cx, home, now),
        // Its time is up, so it leaves by the door.
        (Activity::Rising, _) if cx.lodges_until().is_some() => {}
        _ if can_walk && cx.lodges_until().is_none() => {}
        _ => {
            let place = haunts.place_for(activity);
            if !cx.is_in_world()
                || cx.space() != place.space
                || cx.position().distance(place.position) > ARRIVED
            {
                cx.set_velocity(DVec3::ZERO);
                cx.appear_at(place);
            }
        }
    }
}

fn go_to_bed(cx: &mut EntityContext<'_, Demo>, home: Home, now: WorldTime) {
    let morning = now.next_at(WAKING_HOUR);
    if cx.lodges_until() != Some(morning) {
        cx.set_velocity(DVec3::ZERO);
        cx.lodge(home.house, home.bed, morning);
    }
}

pub fn tick(cx: &mut EntityContext<'_, Demo>) {
    let Some(haunts) = cx.private().resident.as_ref().map(|resident| resident.haunts) else { return };
    let (now, here) = (cx.world_time(), cx.position());
    let (activity, place) = (Activity::at(now), haunts.place_for(Activity::at(now)));
    if cx.space() != place.space {
        return;
    }
    match haunts.home {
        _ if here.distance(place.position) > ARRIVED => {
            if now_and_then(cx, 0.2) {
                walk(cx, (place.position - here).normalize() * SPEED);
            }
        }
        Some(home) if activity == Activity::Sleeping => go_to_bed(cx, home, now),
        _ => cx.set_velocity(DVec3::ZERO),
    }
}
