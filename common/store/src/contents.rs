//! What units and parcels hold. The back ends never look inside either, and all who do read them here.

use bytes::Bytes;
use leasehold_proto::{Packer, Unpacker, unpack};
use leasehold_world::{
    Address, EntityId, Entry, Map, Name, ObjectId, UnitId, Zone,
    entity::{Body, Soul},
    parcel::{Glimpse, Parcel},
    stored::{Desk, Key, ScriptDemand, UnitTime},
};
use serde::Serialize;

use crate::{
    Envelope, StoreError,
    format::{Damaged, Remains, close, read_image, verify},
};

#[derive(Debug, Serialize)]
pub enum Part<'a> {
    Entry(ObjectId, Entry),
    /// By sender. Only a worker knows its type.
    Outcome(u64, &'a [u8]),
    Entity(EntityId, Box<Soul>, Body),
    Zone(Name, Box<Zone>),
    Desk(Box<Desk>),
    Demand(Box<ScriptDemand>),
    Time(UnitTime),
}

/// All of a unit or nothing. Its entities come last.
pub fn read_unit(image: Option<&[u8]>) -> Result<Vec<Part<'_>>, Damaged> {
    let cells = read_image(image)?;
    let (mut parts, mut souls, mut bodies) = (Vec::with_capacity(cells.len()), Vec::new(), Map::default());
    for (key, value) in cells {
        match unpack(key)? {
            Key::Entry(object) => parts.push(Part::Entry(object, unpack(value)?)),
            Key::Outcome(sender) => parts.push(Part::Outcome(sender, value)),
            Key::Soul(id) => souls.push((id, unpack(value)?)),
            Key::Body(id) => drop(bodies.insert(id, unpack(value)?)),
            Key::Zone(name) => parts.push(Part::Zone(name, unpack(value)?)),
            Key::Desk => parts.push(Part::Desk(unpack(value)?)),
            Key::Demand => parts.push(Part::Demand(unpack(value)?)),
            Key::Time => parts.push(Part::Time(unpack(value)?)),
        }
    }
    for (id, soul) in souls {
        parts.push(Part::Entity(id, soul, bodies.swap_remove(&id).ok_or(Damaged)?));
    }
    Ok(parts)
}

/// Names what is wrong with a unit that cannot be read.
pub fn damaged_unit(unit: UnitId, image: &[u8]) -> StoreError {
    StoreError::Damaged(match Remains::in_image(image) {
        Some(Remains { cause, .. }) => format!("{cause}, which {unit} needs,"),
        None => format!("the record of {unit}"),
    })
}

/// A parcel's body: the parcel, anything that its sender puts behind it, and a CRC-32.
pub fn write_parcel(parcel: &Parcel, behind: Option<&impl Serialize>) -> Bytes {
    let mut body = Packer::default();
    body.value(parcel);
    behind.iter().for_each(|behind| body.value(behind));
    close(body).expect("a parcel is never empty")
}

/// With what its sender put behind it. A look-up that the store has answered comes as that answer.
pub fn read_parcel(body: &[u8]) -> Result<(Parcel, Unpacker<'_>), Damaged> {
    let mut rest = verify(body)?;
    let parcel = rest.value()?;
    let Parcel::LookUp { entity, .. } = parcel else { return Ok((parcel, rest)) };
    let seen: Option<([u8; 4], _, _, _)> = rest.values().next().transpose()?;
    let answer = |(_first_checksum, unit, soul, body)| {
        Parcel::LookedUp(entity, Some(Glimpse { unit, is_loaded: false, soul, body }.into()))
    };
    Ok((seen.map_or(parcel, answer), Unpacker::new(&[])))
}

impl Envelope {
    /// Its receiver and its parcel. It must not be a pardon, which has none.
    pub fn open(&self) -> Result<(Address, Parcel), StoreError> {
        let damaged = |what| StoreError::Damaged(what);
        let to = *self.route.first().ok_or_else(|| damaged("the route of a parcel".into()))?;

        let (parcel, _) = read_parcel(&self.body).map_err(|Damaged| match self.carries {
            Some(entity) => damaged(format!("the parcel that carries entity {entity} to {to}")),
            None => damaged(format!("a parcel for {to}")),
        })?;
        Ok((to, parcel))
    }
}
