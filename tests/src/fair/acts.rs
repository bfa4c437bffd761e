//! What peddlers and avatars do.

use std::time::Duration;

use leasehold::{
    Capabilities, ChunkId, Context, DVec3, Door, Doorway, EntityContext, EntityId, Expect, Instance,
    Interior, Name, Need, ObjectId, Op, RngExt, Space, Spawn, Spot,
};
use rand::seq::IteratorRandom;

use super::{Act, CENTRE, Fair, Purse, QUARRY, Word};

pub const SPEED: f64 = 10.0;
const TRADE_LIMIT: Duration = Duration::from_secs(2);
/// All go into this tent, and nobody frees it.
const BIG_TENT: u64 = 1;

pub fn anywhere(cx: &mut Context<'_, Fair>) -> DVec3 {
    DVec3::new(cx.random().random_range(2.0..46.0), 0.0, cx.random().random_range(2.0..14.0))
}

pub fn ticking(chunks: impl IntoIterator<Item = ChunkId>) -> Need {
    Need::new(Name::new("wilderness"), Capabilities::FULL).in_chunks(chunks)
}

/// It does nothing if it cannot, or if the same act still waits for its result.
pub fn perform(cx: &mut EntityContext<'_, Fair>, act: Act) {
    // A door is a teleport, and a second would take the place of the first.
    let awaited = if act == Act::Camp { Act::Leap } else { act };
    let is_busy = cx.private().awaited.contains(&awaited) || cx.private().is_evicted;
    if !is_busy && start(cx, act) {
        cx.edit_private(|purse| purse.awaited.insert(awaited));
    }
}

/// Says whether a result is to come.
fn start(cx: &mut EntityContext<'_, Fair>, act: Act) -> bool {
    let (me, has_coins) = (cx.id(), cx.private().coins >= 2);
    match (act, any_friend(cx)) {
        (Act::Walk, _) if cx.space() == Space::Overworld => {
            let direction = (anywhere(cx) - cx.position()).normalize_or_zero();
            cx.set_velocity(direction * SPEED);
        }
        (Act::Rest, _) => cx.set_velocity(DVec3::ZERO),
        (Act::Sleep, _) if cx.player().is_some() => cx.sleep(Some(1)),
        (Act::Give, Some(friend)) if has_coins => give(cx, friend),
        (Act::Trade, Some(friend)) => {
            cx.exchange([(me, &Word::Coins(1)), (friend, &Word::Gem)], TRADE_LIMIT);
            return true;
        }
        (Act::Leap, _) => {
            let target = anywhere(cx);
            cx.teleport(Space::Overworld, target);
            return true;
        }
        (Act::Camp, _) => {
            camp(cx);
            return true;
        }
        (Act::Mine, _) => {
            let mined = cx.private().mined;
            let expect = if mined == 0 { Expect::Untouched } else { Expect::Value(mined) };
            cx.request(QUARRY, Op::cas(ObjectId(me.0), expect, Some((mined + 1).into())), &Word::Coins(1));
            return true;
        }
        (Act::Pack, _) if has_coins => pack(cx),
        (Act::Demand, _) => {
            let stall = ChunkId::overworld(cx.random().random_range(20..23), 0);
            cx.set_demand(&me.to_string(), ticking([stall])).expect("the chunk is in the region");
            return true;
        }
        _ => {}
    }
    false
}

fn any_friend(cx: &mut EntityContext<'_, Fair>) -> Option<EntityId> {
    let (me, friends) = (cx.id(), cx.private().friends.clone());
    friends.into_iter().filter(|friend| *friend != me).choose(cx.random())
}

fn give(cx: &mut EntityContext<'_, Fair>, friend: EntityId) {
    let number = cx.edit_private(|purse| {
        purse.coins -= 1;
        *purse.given.entry(friend).and_modify(|given| *given += 1).or_insert(1)
    });
    cx.send(friend, &Word::Gift(number));
}

fn pack(cx: &mut EntityContext<'_, Fair>) {
    let private = Purse { coins: 1, friends: [cx.id()].into(), ..Purse::default() };
    let place = anywhere(cx);
    let spawn = Spawn { space: Some(Space::Overworld), radius: 0.4, private, ..Spawn::new("crate", place) };
    let crate_id = cx.spawn(spawn);
    cx.send(crate_id, &Word::Coins(1));
    cx.edit_private(|purse| purse.coins -= 2);
}

fn camp(cx: &mut EntityContext<'_, Fair>) {
    let big_tent = Instance::new(Name::new("tent"), BIG_TENT);
    cx.set_velocity(DVec3::ZERO);
    if let Space::Instance(tent) = cx.space() {
        cx.use_door(Door::OutOf(tent));
        if tent != big_tent {
            cx.free_instance(tent);
        }
    } else {
        let instance = if cx.random().random_bool(0.8) { big_tent } else { cx.new_instance("tent") };
        let way_out = Doorway::At(Spot { space: Space::Overworld, position: CENTRE });
        cx.use_door(Door::Into(Interior { instance, way_out }));
    }
}
