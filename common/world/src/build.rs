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

/// Which program of a [`Build`] wrote a value. Two may differ in their types, if `RELEASE` was not raised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hand {
    #[default]
    Unknown,
    /// A checksum of its executable.
    Program([u8; 4]),
    /// An older build has edited it since, and may have added fields that this one no longer has.
    Older,
}
