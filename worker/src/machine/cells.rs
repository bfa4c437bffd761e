//! A unit as the store sees it: keyed byte strings.

use bytes::Bytes;
use leasehold_engine::{Engine, UnitImage};
use leasehold_proto::{exchange::SenderId, unpack};
use leasehold_store::{
    contents::{Part, read_unit},
    format::{Damaged, ImageWriter},
};
use leasehold_world::{UnitId, stored::Key};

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
    for part in read_unit(stored)? {
        match part {
            Part::Entry(object, entry) => drop(image.entries.replace(object, Some(entry))),
            Part::Outcome(sender, outcome) => drop(outcomes.remember(SenderId(sender), unpack(outcome)?)),
            Part::Entity(id, soul, body) => image.entities.push((id, *soul, body)),
            Part::Zone(name, zone) => drop(image.zones.insert(name, zone.into())),
            Part::Demand(script) => image.script = Some(script),
            Part::Desk(desk) => image.desk = *desk,
            Part::Time(time) => image.time = Some(time),
        }
    }
    Ok((image, outcomes))
}
