//! What game code asks for, and what it hears.

use leasehold_game::Json;
use leasehold_world::{EntityId, Name, door::Spot};
use serde::{Deserialize, Serialize};

use crate::{
    Building, Claim, Claimed, Community, CommunityId, Map, Permit, Plot, Scattered,
    limits::{BUILDINGS_PER_COMMUNITY, CHARTER_BYTES, MAPS_PER_REGION, REQUEST_BYTES, TITLE_BYTES},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Gives [`Reply::Built`].
    Build(Build),
    /// Gives [`Reply::Done`].
    Act(CommunityId, Act),
    /// Gives [`Reply::Community`], with a [page](crate::limits::PAGE) of the buildings numbered above `after`.
    Read { community: CommunityId, after: u32 },
    /// Tops a region's wilderness up to the limits. Gives [`Reply::Populated`].
    Populate(Name),
}

/// A building joins the map that it is in or near, claims that if nobody has, and otherwise founds a map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub kind: Name,
    pub spot: Spot,
    /// Of the ground that it needs.
    pub radius: u32,
    /// Who is to own it. With none, that is the map's owner, or else a new community that the builder leads.
    pub community: Option<CommunityId>,
    /// For the map and the community, if it founds them.
    pub title: String,
}

/// A change to a community. It is for leaders, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// Anybody may do this to a community that is abandoned.
    AddLeader(EntityId),
    /// Without its last leader, a community is abandoned.
    RemoveLeader(EntityId),
    /// In place of the holder's earlier one.
    Permit(Permit),
    Revoke(EntityId),
    /// For anybody.
    Deposit {
        resource: Name,
        amount: u64,
    },
    Withdraw {
        resource: Name,
        amount: u64,
    },
    /// For any entity. It is settled at midnight, and replaces that entity's earlier claim on the same thing.
    Claim(Claimed),
    /// Frees a building for claims. Its holder may do so too.
    Vacate(u32),
    /// Its map does not shrink.
    Demolish(u32),
    SetNotes(Json),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Built(Building),
    Done,
    Community(Box<Community>),
    /// With the number of maps that it added.
    Populated(u32),
}

/// See [`Living::happened`](crate::Living::happened).
#[derive(Clone, Debug, PartialEq)]
pub enum Happening {
    /// Authored, founded, populated or added by an operator.
    MapMade(Map),
    /// Right after its map is made, and never again.
    Scattered(Scattered),
    /// Once for all the days of a catch-up. What was scattered in it has not moved.
    Drifted {
        map: Map,
        from: Plot,
    },
    /// Right before its first building.
    Founded(CommunityId),
    Built(Building),
    Demolished(Building),
    TierChanged {
        community: CommunityId,
        tier: u32,
    },
    ClaimSettled {
        community: CommunityId,
        claim: Claim,
        is_granted: bool,
    },
}

/// Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refused {
    #[error("a map cannot be there: it must be within the world's limits, and in no instance")]
    NoSuchPlace,
    #[error("there is no room for a map there: another map or the region's border is too near")]
    NoRoom,
    #[error("that land belongs to the community {0}")]
    OthersMap(CommunityId),
    #[error("that needs a leader of the community {0}, or its permit")]
    NotPermitted(CommunityId),
    #[error("there is no community {0}")]
    UnknownCommunity(CommunityId),
    #[error("the community has no building {0}")]
    UnknownBuilding(u32),
    #[error("there is no wilderness definition \"{0}\"")]
    UnknownDefinition(Name),
    #[error("this world has no region \"{0}\"")]
    UnknownRegion(Name),
    #[error("that is for the region \"{0}\" to decide")]
    OtherRegion(Name),
    #[error("a zone or another map is named \"{0}\"")]
    NameTaken(Name),
    #[error("the pool has too little {0}")]
    NotEnough(Name),
    #[error("only an entity can make a claim")]
    NoClaimant,
    #[error("the limit is {REQUEST_BYTES} bytes a request, and {TITLE_BYTES} a title")]
    TooLarge,
    #[error("the limit is {MAPS_PER_REGION} maps a region")]
    TooManyMaps,
    #[error("the limit is {BUILDINGS_PER_COMMUNITY} buildings a community")]
    TooManyBuildings,
    #[error(
        "the limit is {CHARTER_BYTES} bytes for a community's record without its buildings, or half for others' claims"
    )]
    RecordFull,
    #[error("the region's entries cannot hold it: {0}")]
    StorageFull(String),
}
