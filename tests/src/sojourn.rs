//! The yard's commands for time, sleep and doors.

use leasehold::{
    Bounds, Content, Context, DVec3, Door, EntityId, Instance, Interior, ObjectId, Op, Passage, Space, Spot,
    TimeStep, Wake, WorldTime,
};
use serde::{Deserialize, Serialize};

use crate::yard::{Command, Yard, note, run};

/// A unit's [`Age`] is in this entry's payload.
pub const AGE: ObjectId = ObjectId(3);

/// While its chunk has this entry, a thing labelled "cow" gets one ore for each hour that it is given.
pub const TROUGH: ObjectId = ObjectId(4);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sojourn {
    /// From now on it keeps an [`Age`], which an entity also shows as its label.
    Age,
    /// Runs once, in the next catch-up after a sleep.
    OnWaking(Box<Command>),

    Alarm(WorldTime, Box<Command>),
    NoteSentAt,
    Sleep(Option<u32>),
    WakeUp,
    Use(Door),
    Appear(Spot),
    Lodge(Interior, DVec3, WorldTime),
    Carry(DVec3),
    Turn(f64),
    Free(Instance),
    LookUp(EntityId),
    Map(String, Bounds),
}

impl From<Sojourn> for Command {
    fn from(sojourn: Sojourn) -> Self {
        Self::Sojourn(sojourn)
    }
}

/// All that catch-up has been given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Age {
    pub since: WorldTime,
    pub hours: u64,
    pub days: u64,
    /// It depends on the order of the steps.
    pub digest: u64,
    pub slept_ms: u64,
    on_waking: Option<Box<Command>>,
}

fn edit_age<T>(cx: &mut Context<'_, Yard>, edit: impl FnOnce(&mut Option<Age>) -> T) -> T {
    if let Some(mut entity) = cx.as_entity() {
        let result = entity.edit_private(|diary| edit(&mut diary.age));
        if let Some(hours) = entity.private().age.as_ref().map(|age| age.hours) {
            entity.edit_public(|label| *label = format!("{hours} hours"));
        }
        return result;
    }
    let mut age = cx.entry(AGE).map(|entry| serde_json::from_slice(&entry.payload).expect("an age"));
    let result = edit(&mut age);
    if let Some(age) = age {
        let content = Content::new(0).with_payload(serde_json::to_vec(&age).expect("it is JSON"));
        assert!(cx.apply(Op::set(AGE, content)).is_applied());
    }
    result
}

pub fn catch_up(cx: &mut Context<'_, Yard>, passage: Passage) {
    if let Some(mut cow) = cx.as_entity().filter(|cow| cow.public() == "cow" && cow.entry(TROUGH).is_some()) {
        cow.edit_private(|diary| diary.ore += passage.hours().count() as u32);
    }
    if let Some(mut crier) =
        cx.as_entity().filter(|crier| crier.public() == "crier" && !passage.hours().is_empty())
    {
        let me = crier.id();
        (0..3000).for_each(|_| crier.emit_to(me, &"x".repeat(1000)));
        crier.edit_public(|label| *label = "hoarse".into());
    }
    let on_waking = edit_age(cx, |age| {
        let age = age.as_mut()?;
        for step in passage.steps() {
            let (count, number) = match step {
                TimeStep::Hour(time) => (&mut age.hours, time.hours()),
                TimeStep::Day(day) => (&mut age.days, !day),
            };
            *count += 1;
            age.digest = age.digest.wrapping_mul(31).wrapping_add(number);
        }
        age.slept_ms += if passage.was_simulated { 0 } else { passage.duration().as_millis() as u64 };
        age.on_waking.take_if(|_| !passage.was_simulated && !passage.hours().is_empty())
    });
    on_waking.into_iter().for_each(|command| run(cx, *command));
}

pub fn obey(cx: &mut Context<'_, Yard>, sojourn: Sojourn) {
    let since = cx.world_time();
    match sojourn {
        Sojourn::Age => edit_age(cx, |age| *age = Some(Age { since, ..Age::default() })),
        Sojourn::OnWaking(command) => {
            edit_age(cx, |age| age.as_mut().expect("it ages").on_waking = Some(command))
        }
        Sojourn::Alarm(at, then) => cx.set_alarm("alarm", at, Wake::Yes, &then),
        Sojourn::NoteSentAt => {
            note(cx, format!("sent in hour {}, read in {}", cx.sent_at().hours(), since.hours()))
        }
        Sojourn::Free(instance) => cx.free_instance(instance),
        Sojourn::LookUp(entity) => cx.look_up(entity),
        Sojourn::Map(name, bounds) => cx.set_map(&name, Space::Overworld, bounds, &name),
        for_entity => {
            let cx = &mut cx.as_entity().expect("only an entity can do that");
            match for_entity {
                Sojourn::Sleep(hours) => cx.sleep(hours),
                Sojourn::WakeUp => cx.wake_up(),
                Sojourn::Use(door) => cx.use_door(door),
                Sojourn::Appear(spot) => cx.appear_at(spot),
                Sojourn::Lodge(interior, goal, until) => cx.lodge(interior, goal, until),
                Sojourn::Carry(offset) => drop(cx.carry("hut", offset)),
                Sojourn::Turn(heading) => cx.set_heading(heading),
                other => panic!("an entity cannot do {other:?}"),
            }
        }
    }
}
