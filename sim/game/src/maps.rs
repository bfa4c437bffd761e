use leasehold_world::{Bounds, Name, Shape, Space, Zone, limits::SMALL_VALUE_BYTES};

use crate::{Context, EntityContext, Game, Value, value};

impl<G: Game> Context<'_, G> {
    /// Makes or changes a zone that is a map: players get its bounds and `shown`, each entity knows the map
    /// that it is in, and `leasehold maps` lists it. [`set_zone`](Self::set_zone) removes it.
    ///
    /// Keeping maps apart is up to the caller. The `living` module does that.
    pub fn set_map(&mut self, name: &str, space: Space, Bounds { min, max }: Bounds, shown: &impl Value) {
        let map = Some(value::encode("what a map shows", shown, SMALL_VALUE_BYTES));
        self.set_zone(name, Some(Zone { space, shape: Shape::Box { min, max }, admit: None, map }));
    }
}

impl<G: Game> EntityContext<'_, G> {
    /// The map that it is in, whichever zones lie inside that.
    pub fn map(&self) -> Option<Name> {
        self.soul().map
    }

    /// `None` for a stowed entity or stored avatar that is in no chunk.
    pub fn region(&self) -> Option<Name> {
        self.unit().chunk().map(|chunk| self.plan().region_of(chunk))
    }
}
