//! What Leasehold's processes say to each other, and how a sender gets each request applied once.

mod clock;
mod convert;
mod describe;
mod dial;
pub mod exchange;
pub mod frame;
pub mod grpc;
mod packed;
mod pipeline;
pub mod scene;
pub mod scope;
mod session;
pub mod tls;
pub mod token;
mod transact;
mod usage;

pub use clock::ServerClock;
pub use convert::BadMessage;
pub use packed::{Malformed, Packer, Unpacker, pack, unpack};
pub use pipeline::Pipeline;
pub use session::{DEFAULT_TIMEOUT, MAX_TIMEOUT};

/// For a call that reads the whole store.
pub const SCAN_TIMEOUT: std::time::Duration = std::time::Duration::from_hours(1);

/// Generated from the `.proto` files.
pub mod v1 {
    tonic::include_proto!("leasehold.v1");

    pub use crate::transact::TransactRequest;

    /// For gRPC reflection.
    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}

/// Why a gateway closed a player's connection. `play.proto` says what a client does after each.
pub mod close_code {
    pub const REFUSED: u16 = 4000;
    pub const REPLACED: u16 = 4001;
    pub const ENDED: u16 = 4002;
}

/// Why a call to another process failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// The other side certainly did not act on it.
    #[error("{0}")]
    Unsent(String),
    /// The other side may have acted on it.
    #[error("{0}")]
    Broken(String),
    /// It did not act on it, and will not with these credentials.
    #[error("{0}")]
    Denied(String),
}

/// What comes back over a link. It ends after its first error.
pub type Replies<T> = futures::stream::BoxStream<'static, Result<T, LinkError>>;
