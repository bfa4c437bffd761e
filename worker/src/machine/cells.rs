//! A unit as the store sees it: keyed byte strings.

use bytes::Bytes;
use leasehold_engine::{Engine, Entries};
use leasehold_proto::{exchange::SenderId, unpack};
use leasehold_store::format::{Damaged, ImageWriter, read_image};
use leasehold_world::{ObjectId, UnitId};
use serde::{Deserialize, Serialize};

use super::{
    holdings::{Holdings, Phase},
    outcomes::Outcomes,
};

#[derive(Serialize, Deserialize)]
pub enum Key {
    /// Its value is an `Entry`.
    Entry(ObjectId),
    /// Its value is a `Remembered`.
    Outcome(SenderId),
}

/// The unit must be live. `None` if it is empty.
pub fn image(engine: &Engine, holdings: &Holdings, unit: UnitId) -> Option<Bytes> {
    let (Some(state), Some(Phase::Live(live))) = (engine.unit(unit), holdings.phase(unit)) else {
        unreachable!("only live units are dirty");
    };
    let mut image = ImageWriter::default();
    state.entries.iter().for_each(|(object, entry)| image.put(&Key::Entry(object), entry));
    live.outcomes.iter().for_each(|(sender, remembered)| image.put(&Key::Outcome(sender), remembered));
    image.finish()
}

pub fn restore(image: Option<&[u8]>) -> Result<(Entries, Outcomes), Damaged> {
    let (mut entries, mut outcomes) = (Entries::default(), Outcomes::default());
    for (key, value) in read_image(image)? {
        match unpack(key)? {
            Key::Entry(object) => drop(entries.replace(object, Some(unpack(value)?))),
            Key::Outcome(sender) => drop(outcomes.remember(sender, unpack(value)?)),
        }
    }
    Ok((entries, outcomes))
}
