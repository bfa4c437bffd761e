//! The hooks, each of which checks that it was owed.

use std::time::Duration;

use leasehold::{
    Address, Bounds, Capabilities, ChunkContext, Context, DVec3, EntityContext, Entry, EntryEvent,
    ExchangeId, Failure, Game, Name, ObjectId, Outcome, Passage, Plan, PlayerDemand, Readiness, Refusal,
    RngExt, Seen, Settlement, Site, Space, Spawn, Terms, Wake, ZoneEvent,
};
use rand::seq::IndexedRandom;

use super::{
    Act, CENTRE, CLEARED, CLOSED, Errand, Fair, GROUNDS, OPENED, Programme, Purse, Word,
    acts::{self, SPEED},
};

const GROUNDS_DEMAND: &str = "grounds";
const FENCE: Bounds = Bounds { min: DVec3::new(2.0, -1.0, 2.0), max: DVec3::new(46.0, 1.0, 14.0) };

/// Its public state is its coins, so that views have something to get wrong.
fn edit<T>(cx: &mut Context<'_, Fair>, change: impl FnOnce(&mut Purse) -> T) -> T {
    let mut entity = cx.as_entity().expect("whoever was owed this is still there");
    let result = entity.edit_private(change);
    let coins = entity.private().coins;
    entity.edit_public(|shown| *shown = coins);
    result
}

fn receive(cx: &mut Context<'_, Fair>, goods: Word) {
    edit(cx, |purse| match goods {
        Word::Coins(coins) => purse.coins += coins,
        Word::Gem => purse.gems += 1,
        other => purse.require(false, || format!("{other:?} came as goods")),
    });
}

fn start_counting_hours(cx: &mut Context<'_, Fair>) {
    let next = cx.world_time().hours() + 1;
    edit(cx, |purse| _ = purse.next_hour.get_or_insert(next));
}

fn await_turn(cx: &mut EntityContext<'_, Fair>, longest_ms: u64) {
    let (pause, turn) =
        (Duration::from_millis(cx.random().random_range(0..=longest_ms)), cx.private().turns + 1);
    cx.set_timer("turn", pause, Wake::Yes, &Word::Turn(turn));
}

fn open(cx: &mut ChunkContext<'_, Fair>, programme: Programme) {
    cx.set_demand(GROUNDS_DEMAND, acts::ticking(GROUNDS)).expect("the grounds are in the region");
    let peddlers = (0..programme.peddlers).map(|_| {
        let private = Purse { programme: Some(programme.clone()), ..Purse::endowed() };
        let place = acts::anywhere(cx);
        cx.spawn(Spawn { radius: 0.4, private, ..Spawn::new("peddler", place) })
    });
    let peddlers = Vec::from_iter(peddlers);
    peddlers.iter().for_each(|peddler| cx.send(*peddler, &Word::Meet(peddlers.clone())));
    cx.edit_state(|all| *all = peddlers);
}

impl Game for Fair {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = include_str!("fair.toml");
    type Terrain = ();
    type Public = u32;
    type Private = Purse;
    type Input = Errand;
    type Message = Word;
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn new_player(&self, _: &str) -> Spawn<Self> {
        Spawn { radius: 0.4, private: Purse::endowed(), ..Spawn::new("player", CENTRE) }
    }

    fn player_demand(&self, plan: &Plan, space: Space, avatar: &Seen<Self>) -> PlayerDemand {
        let chunks = vec![(plan.grid.chunk_of(space, avatar.position), Capabilities::FULL)];
        PlayerDemand { chunks, linger: Duration::ZERO }
    }

    fn entry_changed(
        &self,
        cx: &mut ChunkContext<'_, Self>,
        object: ObjectId,
        event: &EntryEvent,
        _: Option<&Entry>,
    ) {
        match (object, event.entry().filter(|_| cx.chunk() == GROUNDS[0])) {
            (OPENED, Some(entry)) => open(cx, serde_json::from_slice(&entry.payload).expect("a programme")),
            (CLOSED, Some(_)) => {
                let peddlers: Vec<leasehold::EntityId> = cx.state();
                peddlers.into_iter().for_each(|peddler| cx.send(peddler, &Word::Close));
            }
            (CLEARED, Some(_)) => cx.release_demand(GROUNDS_DEMAND),
            _ => {}
        }
    }

    fn joined(&self, cx: &mut EntityContext<'_, Self>) {
        start_counting_hours(cx);
        cx.send(GROUNDS[0], &Word::Greet);
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, Errand { session, number, act }: Errand) {
        edit(cx, |purse| {
            let last = purse.errands.insert(session, number).unwrap_or(0);
            purse.require(number == last + 1, || format!("input {number} came after {last}"));
        });
        acts::perform(cx, act);
    }

    fn spawned(&self, cx: &mut EntityContext<'_, Self>) {
        start_counting_hours(cx);
        await_turn(cx, 20);
    }

    fn spawn_failed(&self, cx: &mut Context<'_, Self>, spawn: Spawn<Self>, _: Refusal) {
        if cx.as_entity().is_some() {
            return receive(cx, Word::Coins(spawn.private.coins));
        }
        // A peddler is tried again until it is placed. It has a new id then.
        let (place, is_closed) = (acts::anywhere(cx), cx.entry(CLOSED).is_some());
        let programme = spawn.private.programme.clone().filter(|_| !is_closed);
        let peddler =
            cx.spawn(Spawn { position: place, private: Purse { programme, ..Purse::endowed() }, ..spawn });
        let peddlers = cx.edit_state(|all: &mut Vec<_>| {
            all.push(peddler);
            all.clone()
        });
        cx.send(peddler, &Word::Meet(peddlers));
    }

    fn despawned(&self, cx: &mut EntityContext<'_, Self>) {
        let Purse { coins, friends, .. } = cx.private().clone();
        cx.send(*friends.first().expect("a crate has an owner"), &Word::Coins(coins));
    }

    fn timer(&self, cx: &mut Context<'_, Self>, word: Word) {
        edit(cx, |purse| {
            purse.turns += 1;
            let turn = purse.turns;
            purse.require(matches!(word, Word::Turn(due) if due == turn), || {
                format!("{word:?} came as turn {turn}")
            });
        });
        let mut cx = cx.as_entity().expect("only entities take turns");
        if cx.kind() == "crate" {
            cx.despawn();
        } else if let Some(Programme { acts, pause_ms, .. }) = cx.private().programme.clone() {
            let act = acts.choose(cx.random()).copied().unwrap_or(Act::Rest);
            acts::perform(&mut cx, act);
            await_turn(&mut cx, pause_ms);
        }
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        if cx.space() != Space::Overworld {
            cx.set_velocity(DVec3::ZERO);
        } else if cx.velocity() != DVec3::ZERO && !FENCE.contains(cx.position()) {
            cx.set_velocity((CENTRE - cx.position()).normalize() * SPEED);
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, from: Address, word: Word) {
        match (word, from) {
            (Word::Greet, _) => cx.send(from, &Word::Meet(cx.state())),
            (Word::Meet(peddlers), _) => edit(cx, |purse| purse.friends.extend(peddlers)),
            (Word::Gift(number), Address::Entity(giver)) => edit(cx, |purse| {
                let last = purse.received.insert(giver, number).unwrap_or(0);
                purse.require(number == last + 1, || format!("gift {number} of {giver} came after {last}"));
                purse.friends.insert(giver);
                purse.coins += 1;
            }),
            (Word::Close, _) => {
                edit(cx, |purse| purse.programme = None);
                cx.cancel_timer("turn");
                cx.as_entity().expect("it was edited above").set_velocity(DVec3::ZERO);
            }
            (goods, _) => receive(cx, goods),
        }
    }

    /// The receiver was a crate that has despawned, or an entity that was never placed.
    fn undeliverable(&self, cx: &mut Context<'_, Self>, to: Address, word: Word) {
        match (word, to) {
            (Word::Meet(_) | Word::Close, _) => {}
            (Word::Gift(_), Address::Entity(stranger)) => edit(cx, |purse| {
                purse.given.remove(&stranger);
                purse.coins += 1;
            }),
            (goods, _) => receive(cx, goods),
        }
    }

    fn answered(&self, cx: &mut Context<'_, Self>, coin: Word, outcome: Outcome) {
        edit(cx, |purse| {
            purse.require(outcome.is_applied(), || format!("its only CAS on its entry ended in {outcome:?}"));
            purse.take_result(Act::Mine);
            purse.mined += 1;
        });
        receive(cx, coin);
    }

    fn evicted(&self, cx: &mut EntityContext<'_, Self>) {
        let is_avatar = cx.player().is_some();
        edit(cx, |purse| purse.is_evicted = is_avatar);
    }

    fn teleported(&self, cx: &mut EntityContext<'_, Self>, result: Result<DVec3, Refusal>) {
        edit(cx, |purse| {
            if !purse.is_evicted || purse.awaited.contains(&Act::Leap) {
                purse.take_result(Act::Leap);
            }
            purse.is_evicted &= result.is_err();
        });
    }

    fn readiness(&self, cx: &mut Context<'_, Self>, demand: Name, readiness: Readiness) {
        if demand.as_str() != GROUNDS_DEMAND {
            edit(cx, |purse| {
                purse.require(readiness == Readiness::Ready, || format!("its demand is {readiness}"));
                purse.take_result(Act::Demand);
            });
            cx.release_demand(demand.as_str());
        }
    }

    fn take_goods(&self, cx: &mut EntityContext<'_, Self>, terms: Terms<Self>) -> Result<(), Failure> {
        edit(cx, |purse| {
            let stock = if matches!(terms.gives, Word::Gem) { &mut purse.gems } else { &mut purse.coins };
            *stock = stock.checked_sub(1).ok_or("it has none")?;
            Ok(())
        })
    }

    fn receive_goods(&self, cx: &mut Context<'_, Self>, goods: Word, _: Settlement) {
        receive(cx, goods);
    }

    fn exchanged(&self, cx: &mut Context<'_, Self>, _: ExchangeId, _: Result<(), String>) {
        edit(cx, |purse| purse.take_result(Act::Trade));
    }

    fn zone(&self, cx: &mut EntityContext<'_, Self>, zone: Name, event: ZoneEvent) {
        let (known, expected) = (cx.private().zone, (event != ZoneEvent::Enter).then_some(zone));
        if known != expected || event != ZoneEvent::Stay {
            edit(cx, |purse| {
                purse.require(known == expected, || {
                    format!("{event:?} {zone} came while it was in {known:?}")
                });
                purse.zone = (event != ZoneEvent::Exit).then_some(zone);
            });
        }
    }

    fn catch_up(&self, cx: &mut Context<'_, Self>, passage: Passage) {
        let hours = passage.hours();
        if cx.as_entity().is_some() && !hours.is_empty() {
            edit(cx, |purse| {
                let next = purse.next_hour.replace(hours.end).unwrap_or(hours.start);
                purse.require(next == hours.start, || {
                    format!("the hours {hours:?} came when {next} was next")
                });
            });
        }
    }
}
