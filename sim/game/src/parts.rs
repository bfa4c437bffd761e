//! What a unit's nodes hold, as steps and other nodes reach it.

use std::{any::Any, sync::Arc};

use leasehold_world::Name;

use crate::{
    Participant, Pooled,
    erased::{AnyParticipant, Generated, Piece, Pool},
};

#[doc(hidden)]
pub type Pieces = Arc<[(Name, Arc<Piece>)]>;

#[derive(Clone)]
#[doc(hidden)]
pub enum Part {
    /// It only switches something on in the engine.
    Switch,
    Content {
        terrain: Option<Arc<Generated>>,
        pieces: Pieces,
    },
    Pool(Arc<Pool>),
    Game(Arc<dyn AnyParticipant>),
}

/// Each method gives `None` if the thing is not there in this tier, is absent, or has another type.
#[derive(Clone, Default)]
pub struct Parts(#[doc(hidden)] pub Vec<(Name, Part)>);

pub(crate) fn find_piece<'a>(pieces: &'a Pieces, piece: &str) -> Option<&'a Arc<Piece>> {
    pieces.iter().find(|(name, _)| name.as_str() == piece).map(|(_, piece)| piece)
}

impl Parts {
    /// The game's participant in a slot.
    pub fn participant<P: Participant>(&self, slot: &str) -> Option<&P> {
        let Part::Game(participant) = self.in_slot(slot)? else { return None };
        (&**participant as &dyn Any).downcast_ref()
    }

    /// A piece of authored content.
    pub fn content<T: 'static>(&self, piece: &str) -> Option<&T> {
        self.piece(piece)?.value.downcast_ref()
    }

    /// An object from a pool, as its last user left it. If all are in use, a new copy is made.
    pub fn take<T: Send + 'static>(&self, slot: &str) -> Option<Pooled<T>> {
        let Part::Pool(pool) = self.in_slot(slot)? else { return None };
        Pooled::from(pool)
    }

    #[doc(hidden)]
    pub fn piece(&self, piece: &str) -> Option<&Arc<Piece>> {
        self.0.iter().find_map(|(_, part)| {
            if let Part::Content { pieces, .. } = part { find_piece(pieces, piece) } else { None }
        })
    }

    fn in_slot(&self, slot: &str) -> Option<&Part> {
        self.0.iter().find(|(name, _)| name.as_str() == slot).map(|(_, part)| part)
    }
}
