mod doors;
mod lodging;

use std::time::Duration;

use leasehold::{ChunkId, DVec3, Door, Doorway, EntityId, Instance, Interior, Name, Space, Spot, WorldTime};
use leasehold_proto::v1::{Presence, StoredEntity};
use leasehold_testkit::Player;
use leasehold_tests::{sojourn::Sojourn, until, yard::Command};
use tokio::time::sleep;

use super::{World, at, await_note, diary, in_yard, pass, position};

const PORCH: DVec3 = DVec3::new(12.0, 0.0, 12.0);

fn outside(position: DVec3) -> Spot {
    Spot { space: Space::Overworld, position }
}

fn interior(template: &str, key: u64) -> Interior {
    Interior { instance: Instance::new(Name::new(template), key), way_out: Doorway::At(outside(PORCH)) }
}

fn first_chunk(interior: Interior) -> ChunkId {
    ChunkId { space: Space::Instance(interior.instance), x: 0, z: 0 }
}

/// Gives the teleport's note.
async fn go(player: &mut Player, command: impl Into<Command>) -> String {
    let results = |player: &Player| {
        Vec::from_iter(diary(player).notes.into_iter().filter(|note| note.starts_with("teleport")))
    };
    let before = results(player).len();
    player.send(&command.into());
    player.until("it has its result", |player| results(player).len() > before).await;
    pass(player, 1).await;
    results(player).remove(before)
}

async fn walk_through(player: &mut Player, door: Door) {
    assert_eq!(go(player, Sojourn::Use(door)).await, "teleported");
}

impl World<'_> {
    async fn await_presence(&self, id: EntityId, presence: Presence, unit: &str) -> StoredEntity {
        let is_there = |thing: &StoredEntity, _: &_| {
            (thing.id, thing.presence(), &*thing.unit) == (id.0, presence, unit)
        };
        self.await_thing(&format!("it is {presence:?} in {unit}"), is_there).await.0
    }
}
