//! Who belongs to the village, and where each is. Looking wakes nobody.

use std::time::Duration;

use leasehold::{
    Content, Context, EntityContext, EntityId, Member, ObjectId, Op, Presence, Space, WorldTime,
};
use serde::{Deserialize, Serialize};

use crate::{Demo, Event, Looks, Message, founding, village};

/// An entry of the village's region.
const ROLL: ObjectId = ObjectId(1);
const LATEST_VISITORS: usize = 6;
/// Each look-up costs a parcel, so a player may not ask more often.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
struct Roll {
    villagers: Vec<EntityId>,
    visitors: Vec<EntityId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    id: EntityId,
    player: Option<String>,
    looks: Looks,
    presence: Presence,
    space: Space,
    /// The time that `looks` is from.
    as_of: WorldTime,
}

fn roll(cx: &Context<'_, Demo>) -> Option<Roll> {
    serde_json::from_slice(&cx.entry(ROLL)?.payload).ok()
}

fn keep(cx: &mut Context<'_, Demo>, roll: &Roll) {
    let payload = serde_json::to_vec(roll).expect("ids are JSON");
    assert!(cx.apply(Op::set(ROLL, Content::new(1).with_payload(payload))).is_applied());
}

/// Runs in the village's region. The first visitor finds the villagers moving in.
pub fn sign_in(cx: &mut Context<'_, Demo>, visitor: EntityId) {
    let mut roll = roll(cx).unwrap_or_else(|| {
        founding::found_village(cx);
        Roll::default()
    });
    roll.visitors.retain(|other| *other != visitor);
    roll.visitors.insert(0, visitor);
    roll.visitors.truncate(LATEST_VISITORS);
    keep(cx, &roll);
}

/// A villager does this once it is placed, because a spawn that is tried again has another id.
pub fn apply(cx: &mut EntityContext<'_, Demo>) {
    if cx.private().resident.as_ref().is_some_and(|resident| resident.haunts.home.is_some()) {
        let region = village::region(cx.plan());
        cx.send(region, &Message::Enrol);
    }
}

pub fn enrol(cx: &mut Context<'_, Demo>, villager: EntityId) {
    let mut roll = roll(cx).unwrap_or_default();
    roll.villagers.push(villager);
    keep(cx, &roll);
}

pub fn ask(cx: &mut EntityContext<'_, Demo>) {
    let (now, region) = (cx.now(), village::region(cx.plan()));
    if now.since(cx.private().asked_at) >= PAUSE {
        cx.edit_private(|pack| pack.asked_at = now);
        cx.send(region, &Message::AskForRoll);
    }
}

pub fn send_roll(cx: &mut Context<'_, Demo>, to: EntityId) {
    let Roll { villagers, visitors } = roll(cx).unwrap_or_default();
    cx.send(to, &Message::Roll([villagers, visitors].concat()));
}

pub fn call_roll(cx: &mut EntityContext<'_, Demo>, members: Vec<EntityId>) {
    let me = cx.id();
    members.iter().for_each(|member| cx.look_up(*member));
    cx.emit_to(me, &Event::Roll(members));
}

pub fn show(cx: &mut EntityContext<'_, Demo>, id: EntityId, member: &Member<Demo>) {
    let line = Line {
        id,
        player: member.player().map(Into::into),
        looks: member.public().cloned().unwrap_or_default(),
        presence: member.presence(),
        space: member.spot().space,
        as_of: member.time(),
    };
    let me = cx.id();
    cx.emit_to(me, &Event::Member(line.into()));
}
