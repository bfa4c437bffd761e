//! What is past one of these is [refused](crate::Refused).

pub const MAPS_PER_REGION: usize = 1024;
pub const BUILDINGS_PER_COMMUNITY: usize = 512;
/// A community's record without its buildings, as JSON.
pub const CHARTER_BYTES: usize = 8 << 10;
/// As JSON.
pub const REQUEST_BYTES: usize = 2 << 10;
/// The title of a map or community.
pub const TITLE_BYTES: usize = 64;
/// Things that are scattered in one map.
pub const CONTENTS_PER_MAP: usize = 1024;
/// Buildings or maps in one reply.
pub const PAGE: usize = 16;
/// Fronts that one client is told of.
pub const FRONTS_SHOWN: usize = 8;
