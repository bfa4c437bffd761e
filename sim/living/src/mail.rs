//! What regions send each other, and those who have asked them.

use leasehold_world::{Address, EntityId, Name};
use serde::{Deserialize, Serialize};

use crate::{Build, Building, CommunityId, Refused, Reply, Request, ledger::Count};

/// A message of this crate. Hand it to [`message`](crate::message).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mail(pub(crate) Box<Letter>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Letter {
    Answer(Request, Result<Reply, Refused>),
    Task(Task),
}

/// For a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Task {
    Ask(Asker, Request),
    /// To a community's region, from that of the building site.
    Consult(Job, CommunityId),
    /// Back again, with one more consent.
    Resume(Job),
    /// To a community that has consented. It gets the building if that is to be its own.
    Release(CommunityId, Option<(Job, Building)>),
    /// To the default region: all wilderness maps that the sender has, and the grant that it is done with.
    Report {
        region: Name,
        counts: Vec<Count>,
        spent: Option<Name>,
        round: Option<Round>,
    },
    /// The limits leave room for one map of this definition.
    Grant(Name, Round),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Asker {
    /// Where the answer goes. Operators wait for none.
    pub address: Option<Address>,
    /// Whose rights count. With none, it is the game itself, which has all.
    pub actor: Option<EntityId>,
}

/// A building that is being decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Job {
    pub asker: Asker,
    pub build: Build,
    pub site: Name,
    /// Communities of other regions that have agreed, and keep room for it until they are released.
    pub consents: Vec<CommunityId>,
}

/// One populating of one region.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Round {
    pub asker: Asker,
    pub added: u32,
    /// Definitions for which it has found no room.
    pub crowded_out: Vec<Name>,
}

impl From<Letter> for Mail {
    fn from(letter: Letter) -> Self {
        Self(letter.into())
    }
}
