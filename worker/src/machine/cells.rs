//! A unit as the store sees it: keyed byte strings.

use bytes::Bytes;
use leasehold_engine::{Engine, UnitImage};
use leasehold_proto::{exchange::SenderId, unpack};
use leasehold_store::format::{Damaged, ImageWriter, read_image};
use leasehold_world::{Map, UnitId, stored::Key};

use super::outcomes::Outcomes;

/// `None` if the unit is empty.
pub fn image(engine: &Engine, outcomes: &Outcomes, unit: UnitId) -> Option<Bytes> {
    let mut image = ImageWriter::default();
    engine.image(unit, |key, cell| image.put(&key, &cell));
    outcomes.iter().for_each(|(sender, remembered)| image.put(&Key::Outcome(sender.0), remembered));
    image.finish()
}

pub fn restore(stored: Option<&[u8]>) -> Result<(UnitImage, Outcomes), Damaged> {
    let (mut image, mut outcomes) = (UnitImage::default(), Outcomes::default());
    let (mut souls, mut bodies) = (Vec::new(), Map::default());
    for (key, value) in read_image(stored)? {
        match unpack(key)? {
            Key::Entry(object) => drop(image.entries.replace(object, Some(unpack(value)?))),
            Key::Outcome(sender) => drop(outcomes.remember(SenderId(sender), unpack(value)?)),
            Key::Soul(id) => souls.push((id, unpack(value)?)),
            Key::Body(id) => drop(bodies.insert(id, unpack(value)?)),
            Key::Zone(name) => drop(image.zones.insert(name, unpack(value)?)),
            Key::Demand => image.script = Some(unpack(value)?),
            Key::Desk => image.desk = unpack(value)?,
            Key::Time => image.time = Some(unpack(value)?),
        }
    }
    for (id, soul) in souls {
        image.entities.push((id, soul, bodies.swap_remove(&id).ok_or(Damaged)?));
    }
    Ok((image, outcomes))
}
