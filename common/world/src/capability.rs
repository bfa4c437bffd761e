use std::{fmt, ops::BitOr, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Name, ParseError, unit::excerpt};

/// In the order in which a ladder gains them.
const STANDARD: [&str; 4] = ["represented", "background", "enterable", "full"];
const RESERVED_NAMESPACE: &str = "leasehold";

/// A set of things that a tier offers, or that a demand asks for. Combine sets with `|`.
///
/// A game's own are written `namespace.name`, and come from `parse`.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Capabilities {
    /// One bit for each of `STANDARD`.
    standard: u8,
    /// Sorted.
    own: Vec<Arc<str>>,
}

impl Capabilities {
    pub const NONE: Self = Self::standard(0);
    /// Seen from afar.
    pub const REPRESENTED: Self = Self::standard(1);
    /// A slow tick.
    pub const BACKGROUND: Self = Self::standard(2);
    /// Collision is loaded, so entities can come in and move.
    pub const ENTERABLE: Self = Self::standard(4);
    /// Every tick.
    pub const FULL: Self = Self::standard(8);
    pub const IN_ORDER: [Self; 4] = [Self::REPRESENTED, Self::BACKGROUND, Self::ENTERABLE, Self::FULL];

    const fn standard(standard: u8) -> Self {
        Self { standard, own: Vec::new() }
    }

    pub fn contains(&self, other: &Self) -> bool {
        other.standard & !self.standard == 0 && other.own.iter().all(|name| self.own.contains(name))
    }

    pub fn without(&self, other: &Self) -> Self {
        let own = self.own.iter().filter(|name| !other.own.contains(name)).cloned().collect();
        Self { standard: self.standard & !other.standard, own }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let standard = STANDARD.into_iter().enumerate().filter(|(bit, _)| self.standard >> bit & 1 == 1);
        standard.map(|(_, name)| name).chain(self.own.iter().map(|name| &**name))
    }
}

impl BitOr for Capabilities {
    type Output = Self;

    fn bitor(mut self, other: Self) -> Self {
        self.standard |= other.standard;
        self.own.extend(other.own);
        self.own.sort_unstable();
        self.own.dedup();
        self
    }
}

impl FromIterator<Self> for Capabilities {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, Self::bitor)
    }
}

/// Reads one capability.
impl FromStr for Capabilities {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (namespace, name) = text.split_once('.').unwrap_or((RESERVED_NAMESPACE, text));
        let found = if namespace == RESERVED_NAMESPACE {
            STANDARD.iter().position(|standard| *standard == name).map(|bit| Self::standard(1 << bit))
        } else {
            namespace
                .parse::<Name>()
                .and(name.parse::<Name>())
                .ok()
                .map(|_| Self { standard: 0, own: vec![text.into()] })
        };
        found.ok_or_else(|| ParseError::Capability(excerpt(text)))
    }
}

impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.names()).join(", "))
    }
}

impl fmt::Debug for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{self}]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_game_names_its_own_and_cannot_add_to_ours() {
        let set: Capabilities = ["mine.rain", "leasehold.full", "background", "mine.rain"]
            .map(|name| name.parse().unwrap())
            .into_iter()
            .collect();
        assert_eq!(set.to_string(), "background, full, mine.rain");
        assert!(set.contains(&Capabilities::FULL) && !set.contains(&Capabilities::ENTERABLE));
        for bad in ["leasehold.rain", "rain", "Full", "mine.", ".rain", "a.b.c", ""] {
            assert_eq!(bad.parse::<Capabilities>(), Err(ParseError::Capability(bad.into())));
        }
    }
}
