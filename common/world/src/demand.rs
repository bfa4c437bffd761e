//! What an owner asks for, and what it is told.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Capabilities, ChunkId, Name, limits::DEMAND_CHUNKS};

/// Some capabilities in some chunks of one region. The region's own machinery follows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Need {
    pub region: Name,
    pub capabilities: Capabilities,
    pub coverage: Coverage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coverage {
    All,
    Chunks(Arc<[ChunkId]>),
}

impl Need {
    /// For all chunks of the region.
    pub fn new(region: Name, capabilities: Capabilities) -> Self {
        Self { region, capabilities, coverage: Coverage::All }
    }

    pub fn in_chunks(self, chunks: impl IntoIterator<Item = ChunkId>) -> Self {
        Self { coverage: Coverage::Chunks(chunks.into_iter().collect()), ..self }
    }
}

/// Why a need is refused as a whole.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadNeed {
    #[error("this world has no region named \"{0}\"")]
    UnknownRegion(Name),
    #[error("the profile of \"{region}\" has no tier named \"{tier}\"; its tiers are {known}")]
    UnknownTier { region: Name, tier: Name, known: String },
    #[error("the profile \"{profile}\" has no tier with {lacking}")]
    Lacking { profile: Name, lacking: Capabilities },
    #[error("the region \"{0}\" has no edge, so a demand must name its chunks")]
    Endless(Name),
    #[error("the list of chunks is empty")]
    NoChunks,
    #[error("{0} is in no space of this world")]
    UnknownChunk(ChunkId),
    #[error("{chunk} belongs to \"{owner}\", not to \"{region}\"")]
    ForeignChunk { chunk: ChunkId, owner: Name, region: Name },
    #[error("a demand may cover {DEMAND_CHUNKS} chunks at most")]
    TooManyChunks,
}

/// How one revision of a demand stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Readiness {
    /// Not yet, or no longer, as while a worker is replaced.
    Pending,
    /// All that it covers, and each region that its own needs, has what was asked for.
    Ready,
    /// Whoever waited gave up. The demand stays.
    Cancelled,
    /// The same demand was updated or released.
    Superseded,
    /// The demand stays, and is ready if a retry succeeds.
    Failed(String),
    /// Its scope has ended.
    Disposed,
}

impl Readiness {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Ready => "ready",
            Self::Cancelled => "cancelled",
            Self::Superseded => "superseded",
            Self::Failed(_) => "failed",
            Self::Disposed => "disposed",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        if let Self::Failed(reason) = self { Some(reason) } else { None }
    }
}

impl fmt::Display for Readiness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.reason().map_or(Ok(()), |reason| write!(f, ": {reason}"))
    }
}

/// Tells one process's asks apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AskId {
    /// One that came through a gateway.
    Numbered(u64),
    /// One of game code's.
    Named(Name),
}

/// A demand or a barrier, as the leader is told of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    /// For operators to read.
    pub owner: Arc<str>,
    /// It never repeats for one id.
    pub revision: u64,
    /// The owner's own number for this revision.
    pub label: u64,
    pub wish: Wish,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    Need(Need),
    /// It is held once it is ready, and refused if it fails.
    Barrier(Name),
}

/// The leader's word on one revision of an [`Ask`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub revision: u64,
    pub readiness: Readiness,
}
