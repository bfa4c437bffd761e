use std::{
    any::Any,
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use futures::{FutureExt, TryFutureExt, future::BoxFuture, lock::Mutex};
use leasehold_plan::{BUILT_IN_TYPES, Catalog, ParticipantType, TERRAIN};
use leasehold_world::Name;

use crate::{Failure, Node, Participant, participant::AnyParticipant, spawn::name};

type Factory = Box<dyn Fn(&Node, &str) -> Result<Box<dyn AnyParticipant>, Failure> + Send + Sync>;

/// One piece of authored content, loaded.
pub struct Piece {
    pub(crate) value: Box<dyn Any + Send + Sync>,
    pub(crate) copy: fn(&dyn Any) -> Box<dyn Any + Send>,
}

struct Shelf {
    load: Box<dyn Fn() -> BoxFuture<'static, Result<Piece, Failure>> + Send + Sync>,
    /// Locked during a load, so that nodes that start together share it.
    loaded: Mutex<Weak<Piece>>,
}

/// What a game's world file may name. See [`Game::register`](crate::Game::register).
#[derive(Default)]
pub struct Registry {
    catalog: Catalog,
    factories: BTreeMap<Name, Factory>,
    shelves: BTreeMap<Name, Shelf>,
}

impl Registry {
    /// `make` runs for each candidate. Leave all that needs cleaning up to [`Participant::prepare`].
    pub fn participant<P: Participant>(
        &mut self,
        kind: &str,
        make: impl Fn(&Node, P::Config) -> P + Send + Sync + 'static,
    ) {
        let registered = ParticipantType {
            modes: P::MODES.iter().map(ToString::to_string).collect(),
            follows_capabilities: P::FOLLOWS_CAPABILITIES,
            check_config: Some(|json| read_config::<P>(json).map(drop).map_err(|error| error.to_string())),
        };
        let is_new =
            !BUILT_IN_TYPES.contains(&kind) && self.catalog.types.insert(name(kind), registered).is_none();
        assert!(is_new, "there is already a participant type named \"{kind}\"");
        self.factories.insert(
            name(kind),
            Box::new(move |node, json| Ok(Box::new(make(node, read_config::<P>(json)?)))),
        );
    }

    /// A piece of authored content. A worker loads it when the first node needs it, shares it among all
    /// that do, and drops it with the last. A pool's objects are clones of it.
    pub fn content<T, F>(&mut self, piece: &str, load: impl Fn() -> F + Send + Sync + 'static)
    where
        T: Clone + Send + Sync + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let is_new = name(piece) != TERRAIN && self.catalog.pieces.insert(name(piece));
        assert!(is_new, "there is already content named \"{piece}\"");
        let erase = |value: T| Piece {
            value: Box::new(value),
            copy: |value| Box::new(value.downcast_ref::<T>().expect("it is this piece's own").clone()),
        };
        let load = Box::new(move || load().map_ok(erase).boxed());
        self.shelves.insert(name(piece), Shelf { load, loaded: Mutex::default() });
    }

    /// All that has been registered, for checking a world file against.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    #[doc(hidden)]
    pub fn make(&self, kind: Name, node: &Node, config: &str) -> Result<Box<dyn AnyParticipant>, Failure> {
        self.factories.get(&kind).ok_or("its type is not registered")?(node, config)
    }

    #[doc(hidden)]
    pub async fn load(&self, name: Name) -> Result<Arc<Piece>, Failure> {
        let shelf = self.shelves.get(&name).ok_or("its content is not registered")?;
        let mut loaded = shelf.loaded.lock().await;
        let piece = match loaded.upgrade() {
            Some(piece) => piece,
            None => {
                Arc::new((shelf.load)().await.map_err(|error| format!("the content \"{name}\": {error}"))?)
            }
        };
        *loaded = Arc::downgrade(&piece);
        Ok(piece)
    }
}

/// No config at all also reads as `()` or `None`.
fn read_config<P: Participant>(json: &str) -> serde_json::Result<P::Config> {
    let read = serde_json::from_value(serde_json::from_str(json)?);
    read.or_else(
        |error| if json == "{}" { serde_json::from_str("null").map_err(|_| error) } else { Err(error) },
    )
}
