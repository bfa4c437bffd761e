//! All that one region keeps.

use leasehold_world::Name;
use serde::{Deserialize, Serialize};

use crate::{Community, Map};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ledger {
    pub cover: Cover,
    /// Oldest first. None is ever removed.
    pub maps: Vec<Map>,
    /// By number, from 1.
    pub communities: Vec<Community>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cover {
    /// The last day whose midnight has been worked out.
    pub day: u64,
    /// The world's wilderness maps. Only the default region counts them.
    pub counts: Vec<Count>,
    /// The places within the limits that regions have been given, and have yet to report on.
    pub grants: Vec<Count>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Count {
    pub region: Name,
    pub definition: Name,
    pub maps: u32,
}

impl Ledger {
    pub fn starting_on(day: u64) -> Self {
        Self { cover: Cover { day, ..Cover::default() }, ..Self::default() }
    }
}
