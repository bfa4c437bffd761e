use std::{any::Any, error::Error};

use futures::{FutureExt, future::BoxFuture};
use leasehold_world::{Capabilities, ChunkId, Name};
use serde::de::DeserializeOwned;

use crate::Parts;

/// Any error. Make one from text with `"why".into()`, or from another error with `?`.
pub type Failure = Box<dyn Error + Send + Sync>;

/// Machinery that a chunk or a region has in some tiers, such as a navigation mesh or a weather model.
/// [Register](crate::Registry::participant) the type, and give it a slot in the world file.
///
/// One value serves one [`Node`]. It is never stored, and is made anew wherever its unit is loaded. Steps
/// reach it through [`Context::parts`](crate::Context::parts). A panic counts as a failure. No method may
/// block its thread for over a second: await `leasehold::off_thread` for such work.
pub trait Participant: Send + Sync + 'static {
    /// If it has any, each setting must name one.
    const MODES: &[&str] = &[];
    /// Whether it is rebuilt when its unit's capabilities change, though its own setting does not.
    const FOLLOWS_CAPABILITIES: bool = false;

    /// What a setting's `config` table is read as.
    type Config: DeserializeOwned;

    /// Does the slow work, off the tick, where nothing else can see it. To cancel it, the future is dropped.
    fn prepare(&mut self, node: &Node) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Runs between two steps, once all of the transition's candidates are prepared. A failure here
    /// blocks the unit's transitions until it is released.
    fn commit(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs exactly once for each value that was made, however far it got, unless the process dies.
    fn cleanup(&self) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }
}

/// The place that a participant is made for.
#[derive(Clone)]
#[non_exhaustive]
pub struct Node {
    /// Its own, or its chunk's.
    pub region: Name,
    /// `None` if it is region-wide.
    pub chunk: Option<ChunkId>,
    /// Its name in the profile.
    pub slot: Name,
    /// One of [`Participant::MODES`], if there are any.
    pub mode: Option<String>,
    /// Given to a type that [follows them](Participant::FOLLOWS_CAPABILITIES).
    pub capabilities: Option<Capabilities>,
    /// The slots of the same unit that it depends on, already prepared. They can be rebuilt without it.
    pub dependencies: Parts,
}

impl Node {
    #[doc(hidden)]
    pub fn new(
        region: Name,
        chunk: Option<ChunkId>,
        spec: &leasehold_plan::NodeSpec,
        dependencies: Parts,
    ) -> Self {
        let mode = if let leasehold_plan::Kind::Game { mode, .. } = &spec.kind { mode.clone() } else { None };
        Self { region, chunk, slot: spec.slot, mode, capabilities: spec.capabilities.clone(), dependencies }
    }
}

#[doc(hidden)]
pub trait AnyParticipant: Any + Send + Sync {
    fn prepare<'a>(&'a mut self, node: &'a Node) -> BoxFuture<'a, Result<(), Failure>>;
    fn commit(&self) -> Result<(), Failure>;
    fn cleanup(&self) -> BoxFuture<'_, Result<(), Failure>>;
}

impl<P: Participant> AnyParticipant for P {
    fn prepare<'a>(&'a mut self, node: &'a Node) -> BoxFuture<'a, Result<(), Failure>> {
        Participant::prepare(self, node).boxed()
    }

    fn commit(&self) -> Result<(), Failure> {
        Participant::commit(self)
    }

    fn cleanup(&self) -> BoxFuture<'_, Result<(), Failure>> {
        Participant::cleanup(self).boxed()
    }
}
