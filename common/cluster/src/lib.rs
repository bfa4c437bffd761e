//! How roles find and reach each other.

pub mod demand;
pub mod directory;
mod feeds;
pub mod links;
mod peers;
pub mod server;
mod shared_map;
pub mod table;
pub mod telemetry;
mod waiting;

pub use feeds::{FeedStream, Feeds};
pub use peers::{Peer, Peers};
pub use shared_map::{Delta, SharedMap};
pub use waiting::Waiting;
