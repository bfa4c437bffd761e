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

/// Game values are measured as JSON.
pub const PUBLIC_STATE_BYTES: usize = 2 << 10;
pub const PRIVATE_STATE_BYTES: usize = 16 << 10;
pub const MESSAGE_BYTES: usize = 16 << 10;
/// An input, an event, or a timer's key and message.
pub const SMALL_VALUE_BYTES: usize = 1 << 10;
pub const SCENERY_BYTES: usize = 64 << 10;
/// An inbox with this many parcels is full, and what would add to it waits.
pub const INBOX_PARCELS: usize = 10_000;
/// A full inbox is counted up to this.
pub const COUNTED_PARCELS: usize = 10 * INBOX_PARCELS;
/// Of one entity or unit.
pub const TIMERS: usize = 16;
/// Nothing is placed in, or walks into, a chunk that has this many.
pub const ENTITIES_PER_CHUNK: usize = 4096;
pub const OBSTACLES_PER_CHUNK: usize = 4096;
/// The names in one audience, entry rule or list of groups, together.
pub const NAME_LIST_BYTES: usize = 8 << 10;
pub const PLAYER_NAME_BYTES: usize = 128;
pub const POLYGON_POINTS: usize = 256;
/// Chunks that a zone made at run time may reach. Each keeps a copy.
pub const ZONE_CHUNKS: usize = 256;
/// Inputs that a player has sent and that are not committed yet.
pub const PENDING_INPUTS: usize = 256;
/// No position or shape lies further out, in any coordinate. A hundredth of a unit is exact within it.
pub const COORDINATE: f64 = 1e9;

/// Of one profile, with off.
pub const TIERS: usize = 16;
/// Of one profile, with the built-in ones.
pub const PARTICIPANTS: usize = 64;
/// Of one demand or rule.
pub const DEMAND_CHUNKS: usize = 100_000;
/// Of all demands in one scope.
pub const SCOPE_CHUNKS: usize = 1_000_000;
/// What a barrier counts towards that.
pub const BARRIER_CHUNKS: usize = 1000;
/// What the policy may ask for around one player.
pub const PLAYER_CHUNKS: usize = 4096;

/// Game seconds in a real one.
pub const CLOCK_SPEED: f64 = 86_400.0;
/// Ten years.
pub const SKIP_HOURS: u32 = 87_600;
/// What a player may ask for by sleeping.
pub const SLEEP_HOURS: u32 = 168;
/// What a look-up counts towards [`CAUSE_BYTES`], since the store reads a whole unit for it.
pub const LOOK_UP_BYTES: usize = 8 << 10;
/// Along each side of a template.
pub const TEMPLATE_CHUNKS: u32 = 16;
pub const CALL_KEY_BYTES: usize = 256;
pub const RECORD_KIND_BYTES: usize = 16;
/// The state of a record, a chunk or a region.
pub const UNIT_STATE_BYTES: usize = 64 << 10;
/// That one avatar is in.
pub const CHANNELS: usize = 32;
pub const CHANNEL_NAME_BYTES: usize = 64;
/// That one player is sent again on connecting.
pub const SHOWN_PER_PLAYER: usize = 256;
/// Of a kick, a ban or a refused login.
pub const REASON_BYTES: usize = 1 << 10;
/// A cast's length, in chunk sides.
pub const CAST_CHUNKS: f64 = 16.0;
/// How far back a cast can look.
pub const REWIND: std::time::Duration = std::time::Duration::from_millis(250);
