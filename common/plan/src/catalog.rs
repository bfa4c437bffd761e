use std::collections::{BTreeMap, BTreeSet};

use leasehold_world::Name;
use serde::{Deserialize, Serialize};

use crate::{Kind, Plan};

/// What one build of a game has registered for its world file to name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    pub types: BTreeMap<Name, ParticipantType>,
    /// Authored content.
    pub pieces: BTreeSet<Name>,
}

/// Reads a configuration from JSON, and says why it cannot.
pub type ConfigCheck = fn(&str) -> Result<(), String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParticipantType {
    pub modes: Vec<String>,
    pub follows_capabilities: bool,
    /// `None` in the catalog of another process.
    #[serde(skip)]
    pub check_config: Option<ConfigCheck>,
}

impl Catalog {
    /// Why this build cannot make such a node, if it cannot.
    pub(crate) fn objection(&self, kind: &Kind) -> Option<String> {
        match kind {
            Kind::Content { pieces, .. } => {
                let unknown = pieces.iter().find(|piece| !self.pieces.contains(piece))?;
                Some(format!("the game has registered no content named \"{unknown}\""))
            }
            Kind::Game { name, mode, config } => {
                let Some(registered) = self.types.get(name) else { return Some(unregistered(*name)) };
                let modes: Vec<_> = registered.modes.iter().map(String::as_str).collect();
                check_mode(*name, &modes, mode.as_deref()).err().or_else(|| {
                    let cause = registered.check_config?(config).err()?;
                    Some(format!("the config does not fit \"{name}\": {cause}"))
                })
            }
            _ => None,
        }
    }

    /// Why this build cannot run the plan, if it cannot.
    pub fn objection_to(&self, plan: &Plan) -> Option<String> {
        let rungs = plan.profiles.iter().flat_map(|profile| &profile.ladder);
        rungs
            .flat_map(|rung| rung.chunk_nodes.iter().chain(&*rung.region_nodes))
            .find_map(|node| self.objection(&node.kind))
    }
}

pub(crate) fn unregistered(name: Name) -> String {
    format!("the game has registered no participant type named \"{name}\"")
}

pub(crate) fn check_mode(kind: Name, modes: &[&str], mode: Option<&str>) -> Result<(), String> {
    match (mode, modes.join(", ")) {
        (None, _) if modes.is_empty() => Ok(()),
        (Some(mode), _) if modes.contains(&mode) => Ok(()),
        (None, all) => Err(format!("\"{kind}\" needs a mode, one of {all}")),
        (Some(mode), _) if modes.is_empty() => Err(format!("\"{kind}\" has no mode {mode:?}, nor any other")),
        (Some(mode), all) => Err(format!("\"{kind}\" has no mode {mode:?}; its modes are {all}")),
    }
}
