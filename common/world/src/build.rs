use std::fmt;

use serde::{Deserialize, Serialize};

/// Orders the builds of one game: by `STATE_VERSION`, and then by `RELEASE`. The default is below them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Build {
    pub state_version: u32,
    pub release: u32,
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "state version {}, release {}", self.state_version, self.release)
    }
}
