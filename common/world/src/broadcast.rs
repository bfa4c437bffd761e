//! What a worker tells every gateway after a commit, for players wherever they are connected.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Address, Doc, entity::Viewers, player::Dismissal};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Broadcast {
    Channel(Arc<str>, Doc),
    Shown(Shown),
    Hidden(Hidden),
    Dismiss(Arc<str>, Dismissal),
}

/// Whoever is not named is shown it no longer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub address: Address,
    pub viewers: Viewers,
    pub state: Doc,
}

/// One player is shown it no longer, as of this revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hidden {
    pub player: Arc<str>,
    pub address: Address,
    pub revision: u64,
}

impl Broadcast {
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Channel(name, event) => name.len() + event.json().len(),
                Self::Shown(shown) => shown.bytes(),
                Self::Hidden(_) | Self::Dismiss(..) => 0,
            }
    }
}

impl Shown {
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.state.json().len()
            + self.viewers.names.iter().map(|name| name.len()).sum::<usize>()
    }
}
