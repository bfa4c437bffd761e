use serde::{Deserialize, Serialize};

use crate::{Doc, Shape, ShapeError, Space, limits::NAME_LIST_BYTES};

/// A volume that raises enter, stay and exit. Where zones overlap, the smallest owns an entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    pub space: Space,
    pub shape: Shape,
    /// Without a rule, anybody may enter.
    pub admit: Option<EntryRule>,
    /// What players are told of it, if it is a map. Only `Context::set_map` makes one.
    pub map: Option<Doc>,
}

/// Who may walk or be placed into a zone. Those who are already inside may stay.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EntryRule {
    /// A player's name.
    pub owner: Option<String>,
    /// Players' names.
    pub guests: Vec<String>,
    /// Any entity that is in one of these groups.
    pub groups: Vec<String>,
}

impl Zone {
    pub fn check(&self) -> Result<(), ShapeError> {
        let names =
            self.admit.iter().flat_map(|rule| rule.owner.iter().chain(&rule.guests).chain(&rule.groups));
        if names.map(|name| name.len() + 1).sum::<usize>() > NAME_LIST_BYTES {
            return Err(ShapeError::Names);
        }
        self.shape.check()
    }

    pub fn admits(&self, player: Option<&str>, groups: &[String]) -> bool {
        self.admit.as_ref().is_none_or(|rule| {
            rule.owner.iter().chain(&rule.guests).any(|name| Some(name.as_str()) == player)
                || groups.iter().any(|group| rule.groups.contains(group))
        })
    }
}
