//! Finds where a door leads, by asking whoever knows just then. What follows is an ordinary teleport.

use leasehold_world::{
    Address, DVec2, DVec3, EntityId, Sender, UnitId, Vec3Swizzles,
    door::{Door, Doorway, Spot},
    parcel::{Parcel, Post, Search},
};

use crate::state::State;

/// Ways out of freed instances could lead in a circle.
const MOST_DETOURS: u8 = 8;

impl State {
    pub fn seek(&mut self, search: Search) {
        let route = match search.door {
            Door::To(Doorway::At(spot)) => return self.answer_search(search, Some(spot)),
            Door::To(Doorway::Beside(entity, _)) => vec![entity.into(), search.asker],
            Door::Into(interior) => vec![UnitId::Instance(interior.instance).into()],
            Door::OutOf(instance) => vec![UnitId::Instance(instance).into()],
        };
        self.posts.push(Post { route, parcel: Parcel::Seek(search.into()) });
    }

    pub fn answer_search(&mut self, search: Search, spot: Option<Spot>) {
        self.send(search.asker, Parcel::Found { ticket: search.ticket, spot });
    }

    pub fn on_search(&mut self, me: Sender, search: Search) {
        match search.door {
            Door::To(Doorway::Beside(door, offset)) if me.address() == Address::Entity(door) => {
                self.answer_search(search, Some(self.beside(door, offset)));
            }
            Door::To(_) => self.answer_search(search, search.fallback),
            Door::Into(_) | Door::OutOf(_) => self.search_premises(me.unit, search),
        }
    }

    fn beside(&self, id: EntityId, offset: DVec3) -> Spot {
        let (entity, grid) = (&self.entities[&id], self.plan.grid);
        let (own, turned) =
            (entity.spot(), DVec2::from_angle(entity.body.motion.heading).rotate(offset.xz()));
        let position = own.position + DVec3::new(turned.x, offset.y, turned.y);
        if self.plan.is_past_edge(grid.chunk_of(own.space, position)) {
            own
        } else {
            Spot { position, ..own }
        }
    }

    /// Counts that the entity is sent on, and gives the spot that it should head for.
    pub fn detour(&mut self, id: EntityId, spot: Spot) -> Spot {
        let soul = self.change_soul(id);
        soul.detours = soul.detours.saturating_add(1);
        if soul.detours > MOST_DETOURS { Spot::default() } else { spot }
    }
}
