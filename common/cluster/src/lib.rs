//! How roles find and reach each other.

pub mod demand;
pub mod directory;
mod feeds;
mod health;
pub mod links;
pub mod metrics;
mod peers;
pub mod server;
mod shared_map;
pub mod table;
pub mod telemetry;
mod waiting;

pub use feeds::{FeedStream, Feeds};
pub use health::Health;
pub use peers::{Peer, Peers};
pub use shared_map::{Delta, SharedMap};
pub use waiting::Waiting;
