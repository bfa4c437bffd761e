//! The limits that callers can run into. `docs/limits.md` says what happens at each.

pub const PAYLOAD_BYTES: usize = 4 << 10;
/// Counted as [`crate::Content::weight`].
pub const CHUNK_BYTES: usize = 1 << 20;
/// Conditions and changes of one transaction, together.
pub const TRANSACTION_ITEMS: usize = 4096;
/// All that one request, tick or parcel may write and send, with the hooks that it sets off.
pub const CAUSE_BYTES: usize = 4 << 20;
/// A watch's radius, in chunk sides.
pub const WATCH_RADIUS_CHUNKS: f64 = 32.0;
pub const NAME_BYTES: usize = 32;
