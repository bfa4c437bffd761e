//! A backup as JSON Lines.

use std::{
    collections::BTreeMap,
    fmt,
    io::{self, Read, Write},
};

use leasehold_cli::{ShownEntry, Wide};
use leasehold_store::{
    Item, ParcelNumber, StoreError, Summit,
    backup::Reader,
    contents::{Part, damaged_unit, read_unit},
    format::{Damaged, Remains},
};
use leasehold_world::{
    Address, Doc, EntityId, Set, UnitId, UtcMillis, Zone,
    entity::{Body, Due, Presence, Soul, Timers},
    escrow::ExchangeMail,
    parcel::Parcel,
    stored::Desk,
};
use serde_json::{Value, json};

/// How many lines there are of each type.
#[derive(Default)]
pub struct Tally(BTreeMap<&'static str, u64>);

impl Tally {
    pub fn json(&self) -> Value {
        json!({ "lines": self.0.values().sum::<u64>(), "types": self.0 })
    }

    pub fn is_whole(&self) -> bool {
        !self.0.contains_key("damaged")
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = Vec::from_iter(self.0.iter().map(|(kind, count)| format!("{kind} {count}")));
        write!(f, "exported {} lines: {}", self.0.values().sum::<u64>(), counts.join(", "))
    }
}

/// Its type, and an object with its other fields.
type Line = (&'static str, Value);

pub fn write(mut backup: Reader<impl Read>, mut to: impl Write) -> anyhow::Result<Tally> {
    let (mut tally, mut claimed, now) = (Tally::default(), Set::default(), backup.summit.marks.time);
    let mut put = |(kind, fields): Line| -> io::Result<()> {
        *tally.0.entry(kind).or_default() += 1;
        // By hand, so that the type comes first.
        writeln!(to, r#"{{"type":"{kind}",{}"#, &fields.to_string()[1..])
    };
    put(world(&backup.summit))?;
    while let Some(items) = backup.next_page()? {
        for item in items {
            match item {
                Item::Claimed(unit) => drop(claimed.insert(unit)),
                Item::Image(id, image) => {
                    let read = |image: Option<&[u8]>| unit(id, image, claimed.contains(&id), now);
                    let lines = read(Some(&image)).unwrap_or_else(|Damaged| {
                        let known = Remains::in_image(&image).and_then(|remains| read(remains.readable).ok());
                        vec![damaged(Some(id.into()), &damaged_unit(id, &image), known.unwrap_or_default())]
                    });
                    lines.into_iter().try_for_each(&mut put)?;
                }
                Item::Parcel(ParcelNumber::PARDON, _) => {}
                Item::Parcel(_, envelope) | Item::Parked(_, envelope, _) => {
                    let line = match envelope.open() {
                        Ok((to, opened)) => parcel(to, opened, envelope.carries.is_some()),
                        Err(cause) => Some(damaged(envelope.route.first().copied(), &cause, Vec::new())),
                    };
                    line.into_iter().try_for_each(&mut put)?;
                }
                Item::Location(..) | Item::Wake(..) | Item::Faults(..) | Item::Blame(..) => {}
            }
        }
    }
    to.flush()?;
    Ok(tally)
}

fn world(Summit { world, calendar, marks, .. }: &Summit) -> Line {
    let fields = json!({
        "id": world.id.to_string(), "taken_at_ms": Wide(marks.time.0), "world_ms": Wide(calendar.at(marks.time).0),
        "chunk_size": world.foundation.chunk_size, "seed": Wide(world.foundation.seed),
        "generator_version": world.foundation.generator_version,
    });
    ("world", fields)
}

fn damaged(address: Option<Address>, cause: &StoreError, last_known: Vec<Line>) -> Line {
    let typed = |(kind, mut fields): Line| {
        fields["type"] = kind.into();
        fields
    };
    let fields = json!({
        "address": address.map(|address| address.to_string()), "cause": cause.to_string(),
        "last_known": Vec::from_iter(last_known.into_iter().map(typed)),
    });
    ("damaged", fields)
}

fn unit(unit: UnitId, image: Option<&[u8]>, is_loaded: bool, now: UtcMillis) -> Result<Vec<Line>, Damaged> {
    let line = |part| match part {
        Part::Entry(object, entry) if !entry.is_expired(now) => Some((
            "entry",
            json!({ "chunk": unit.to_string(), "object": Wide(object.0), "entry": ShownEntry(&entry) }),
        )),
        Part::Entity(id, soul, body) => Some(entity(id, unit.into(), soul.presence(is_loaded), &soul, &body)),
        Part::Desk(desk) => record(unit, &desk),
        // Chunks have only copies.
        Part::Zone(name, zone) if unit == UnitId::Zone(name) => {
            let Zone { space, shape, admit, map } = *zone;
            let map = map.as_ref().map(value_of);
            Some((
                "zone",
                json!({ "name": name, "space": space, "shape": shape, "admit": admit, "map": map }),
            ))
        }
        Part::Entry(..) | Part::Zone(..) | Part::Outcome(..) | Part::Demand(_) | Part::Time(_) => None,
    };
    Ok(read_unit(image)?.into_iter().filter_map(line).collect())
}

fn entity(id: EntityId, unit: Address, presence: Presence, soul: &Soul, body: &Body) -> Line {
    let fields = json!({
        "id": id, "kind": soul.kind, "unit": unit.to_string(), "space": soul.space, "presence": presence,
        "position": body.motion.position, "world_ms": Wide(body.time.0), "map": soul.map, "player": soul.player(),
        "groups": soul.groups, "timers": timers(&soul.timers), "state_version": soul.state_version,
        "public": value_of(&soul.public), "private": value_of(&soul.private),
    });
    ("entity", fields)
}

fn record(unit: UnitId, desk: &Desk) -> Option<Line> {
    let Desk { state, ban, job, escrow, .. } = desk;
    let held = escrow.as_ref().and_then(|escrow| escrow.held.as_ref());
    let is_empty =
        state.is_none() && ban.is_none() && job.is_none() && held.is_none() && desk.timers.is_empty();
    let ban = ban.as_ref().map(|ban| {
        json!({ "player": ban.player, "reason": ban.reason, "until_ms": ban.until.map(|time| Wide(time.0)) })
    });
    let fields = json!({
        "unit": unit.to_string(), "timers": timers(&desk.timers), "ban": ban,
        "state": state.as_ref().map(|state| value_of(&state.doc)),
        "state_version": state.as_ref().map(|state| state.version),
        "job": job.as_ref().map(|job| value_of(&job.request)),
        "escrow": held.map(|(giver, goods)| json!({ "from": giver.address().to_string(), "goods": value_of(goods) })),
    });
    (!is_empty).then_some(("record", fields))
}

/// Only those that hold something of the game's.
fn parcel(to: Address, parcel: Parcel, carries: bool) -> Option<Line> {
    match parcel {
        Parcel::Arrive(it) if carries => Some(entity(it.id, to, Presence::InTransit, &it.soul, &it.body)),
        Parcel::Message { from, message, .. } => Some((
            "message",
            json!({ "from": from.to_string(), "to": to.to_string(), "message": value_of(&message) }),
        )),
        Parcel::Exchange(id, mail) => match *mail {
            ExchangeMail::Taken(_, goods) | ExchangeMail::Goods(goods, _) => Some((
                "goods",
                json!({ "exchange": Wide(id.0), "to": to.to_string(), "goods": value_of(&goods) }),
            )),
            _ => None,
        },
        _ => None,
    }
}

fn timers(timers: &Timers) -> Value {
    let timers = timers.iter().map(|(name, timer)| {
        let (clock, at) = match timer.at {
            Due::Utc(time) => ("utc", time.0),
            Due::World(time) => ("world", time.0),
        };
        (name.clone(), json!({ "clock": clock, "at_ms": Wide(at), "message": value_of(&timer.message) }))
    });
    Value::Object(timers.collect())
}

/// What is nested too deeply to parse is kept as its text.
fn value_of(doc: &Doc) -> Value {
    serde_json::from_str(doc.json()).unwrap_or_else(|_| doc.json().into())
}
