//! Tests a Leasehold game in a whole world: the real coordinator, workers, gateways and store, in the test's own
//! thread and on a simulated clock. Start from [`TestWorld`].
//!
//! ```
//! use leasehold_testkit::TestWorld;
//! # use leasehold_game::{EntityContext, Game, Site};
//!
//! struct Clicker;
//!
//! impl Game for Clicker {
//!     const GENERATOR_VERSION: u32 = 1;
//!     type Terrain = ();
//!     type Public = ();
//!     type Private = u32;
//!     type Input = ();
//!     type Message = ();
//!     type Event = ();
//!
//!     fn generate(&self, _: &mut Site) {}
//!
//!     fn input(&self, cx: &mut EntityContext<'_, Self>, _click: ()) {
//!         cx.edit_private(|clicks| *clicks += 1);
//!     }
//! }
//!
//! let world = TestWorld::new(Clicker);
//! let ada = world.join("ada");
//! ada.send(());
//! world.crash();
//! assert_eq!(ada.private(), 1);
//! ```

#![warn(missing_docs)]

mod author;
#[doc(hidden)]
mod cluster;
#[doc(hidden)]
mod directory;
mod far;
#[doc(hidden)]
mod network;
#[doc(hidden)]
mod node;
#[doc(hidden)]
mod player;
#[doc(hidden)]
mod store;

pub use author::{Entity, Setup, StoredEntity, TestPlayer, TestWorld};
pub use leasehold_proto::v1::AuditReport;
// What Leasehold's own tests of faults are built from.
#[doc(hidden)]
pub use {
    cluster::{Cluster, Gateway, simulate},
    directory::{DirectoryHost, DirectorySnapshot},
    network::{Host, Network},
    node::Node,
    player::Player,
    store::StoreHost,
};
