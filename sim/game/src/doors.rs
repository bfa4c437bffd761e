//! Instances, and the ways into and out of them.

use leasehold_world::{
    DVec3, Instance, Space, UnitId, WorldTime,
    door::{Door, Doorway, Interior, Spot},
    parcel::{InstanceMail, Parcel},
};

use crate::{Context, EntityContext, Game, erased::Exit, spawn};

impl<G: Game> Context<'_, G> {
    /// One that has never been, such as a dungeon for one party. It costs nothing until it is entered.
    pub fn new_instance(&mut self, template: &str) -> Instance {
        let instance = Instance::new(spawn::name(template), self.host.new_entity_id().0);
        self.check_instance(instance);
        instance
    }

    /// Ends an instance for good, after this step is committed. Its entities are [evicted](Game::evicted),
    /// its chunks are emptied, and whoever heads for it later appears at its way out.
    pub fn free_instance(&mut self, instance: Instance) {
        self.tell_record(instance, InstanceMail::Free(None));
    }

    fn tell_record(&mut self, instance: Instance, mail: InstanceMail) {
        self.check_instance(instance);
        self.post(vec![UnitId::Instance(instance).into()], Parcel::Instance(mail), 0);
    }

    fn check_instance(&self, instance: Instance) {
        self.check_spot(Spot { space: Space::Instance(instance), position: DVec3::ZERO });
    }

    fn check_spot(&self, spot: Spot) {
        spawn::locate(self.plan(), self.space(), spot.space, spot.position);
    }

    fn check_doorway(&self, doorway: Doorway) {
        match doorway {
            Doorway::At(spot) => self.check_spot(spot),
            Doorway::Beside(_, offset) => {
                let limit = self.plan().grid.chunk_size;
                assert!(
                    offset.length() <= limit,
                    "a door may be {limit}, one chunk, from its entity at most"
                );
            }
        }
    }
}

impl<G: Game> EntityContext<'_, G> {
    /// Its space and position.
    pub fn spot(&self) -> Spot {
        Spot { space: self.space(), position: self.position() }
    }

    /// A [teleport](Self::teleport) to wherever the door leads when it is looked up. Its player's client is
    /// told, so that it can fade.
    pub fn use_door(&mut self, door: Door) {
        match door {
            Door::To(doorway) => self.check_doorway(doorway),
            Door::Into(Interior { instance, way_out }) => {
                self.check_instance(instance);
                self.check_doorway(way_out);
            }
            Door::OutOf(instance) => self.check_instance(instance),
        }
        self.require_lasting();
        self.context.host.use_door(self.id, door);
    }

    /// The space that this entity carries, with its door at `offset` from it. The first call makes it, and it
    /// is freed when the entity despawns. An entity carries one at most.
    pub fn carry(&mut self, template: &str, offset: DVec3) -> Interior {
        let interior = Interior {
            instance: Instance::new(spawn::name(template), self.id.0),
            way_out: Doorway::Beside(self.id, offset),
        };
        match self.soul().carries {
            Some(carried) => assert_eq!(carried, interior.instance, "an entity carries one space at most"),
            None => {
                self.prepare(interior);
                self.soul_mut().carries = Some(interior.instance);
            }
        }
        interior
    }

    /// Stows the entity after this step, to appear at or near `spot` once that is simulated and has room.
    /// Nobody sees it move, which suits [`Game::catch_up`]. An avatar must teleport instead.
    ///
    /// While stowed it gets messages, timers and catch-up, with [`is_in_world`](Self::is_in_world) false.
    pub fn appear_at(&mut self, spot: Spot) {
        self.check_spot(spot);
        self.leave(Exit::Appear(spot));
    }

    /// Sends the entity to `goal` in an interior after this step, and out by its door at `until`. While no
    /// player is inside it is stowed, and the interior is not loaded.
    pub fn lodge(&mut self, interior: Interior, goal: DVec3, until: WorldTime) {
        let spot = Spot { space: Space::Instance(interior.instance), position: goal };
        self.check_spot(spot);
        self.prepare(interior);
        self.leave(Exit::Lodge(spot, until));
    }

    /// When it is to leave the interior that it [lodges](Self::lodge) in.
    pub fn lodges_until(&self) -> Option<WorldTime> {
        self.soul().lodges_until
    }

    fn prepare(&mut self, interior: Interior) {
        self.require_lasting();
        self.check_doorway(interior.way_out);
        let from = self.spot();
        self.tell_record(interior.instance, InstanceMail::Prepare(interior, from));
    }

    fn leave(&mut self, exit: Exit) {
        assert!(self.player().is_none(), "an avatar cannot be stowed; teleport it instead");
        self.require_lasting();
        self.context.host.exit(self.id, exit);
    }
}
