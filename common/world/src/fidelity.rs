//! What the leader tells a unit's holder to load, and how far that has got.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Name;

/// A step on a profile's ladder, counted from off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tier(pub u8);

impl Tier {
    pub const OFF: Self = Self(0);
    /// The least at which a unit is loaded.
    pub const LOWEST: Self = Self(1);

    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A digest of a plan. A tier means something only together with one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edition(pub u32);

impl fmt::Display for Edition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl FromStr for Edition {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u32::from_str_radix(text, 16).map(Self)
    }
}

/// The part of a lease that says what to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub tier: Tier,
    pub edition: Edition,
    /// New with each grant, so that a report on an earlier one is never taken for it. The same tier under a
    /// new serial is a retry.
    pub serial: u64,
}

/// A holder's report on one unit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// The latest that the holder has taken up. `None` once it shuts the unit down.
    pub target: Option<Target>,
    pub committed: Option<(Tier, Edition)>,
    /// The highest tier of which it has any node.
    pub highest: Tier,
    pub is_busy: bool,
    pub trouble: Option<Trouble>,
    /// Optional participants that failed to prepare, each with the reason.
    pub absent: Vec<(Name, String)>,
    /// Empty while they are just those of the committed tier.
    pub nodes: Vec<(Name, Phase, Role)>,
    /// The most nodes, old and new, that it has had at once.
    pub peak: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub slot: Name,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TroubleKind {
    PrepareFailed,
    CommitFailed,
    CleanupOverran,
    CleanupFailed,
}

impl TroubleKind {
    /// Only a shutdown ends it.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::CommitFailed | Self::CleanupFailed)
    }

    /// No transition starts meanwhile.
    pub fn blocks(self) -> bool {
        self != Self::PrepareFailed
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            TroubleKind::PrepareFailed => "failed to prepare",
            TroubleKind::CommitFailed => "failed to commit",
            TroubleKind::CleanupOverran => "is still cleaning up",
            TroubleKind::CleanupFailed => "failed to clean up",
        };
        write!(f, "\"{}\" {what}: {}", self.slot, self.reason)
    }
}

/// Participants commit in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Residency,
    Services,
    Simulation,
    Presentation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Committed,
    Reused,
    Candidate,
    Retiring,
    Blocked,
    RetainedByFault,
}
