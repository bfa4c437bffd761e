//! Runs the fair from outside, and checks it once it has closed.

use std::collections::BTreeMap;

use leasehold::{ChunkId, Content, DVec3, EntityId, Expect, Name, ObjectId, Op, Outcome, UnitId, WorldTime};
use leasehold_client::{Pipeline, Presence, StoredEntity};
use leasehold_store::{Scanned, Store};

use super::{CLEARED, CLOSED, ENDOWMENT, GROUNDS, OPENED, Programme, Purse, QUARRY, plan};
use crate::eventually;

/// Each of these three returns once its order is durable.
pub async fn open(pipeline: &mut Pipeline<()>, programme: &Programme) {
    let payload = serde_json::to_vec(programme).expect("it is JSON");
    order(pipeline, OPENED, Content::new(0).with_payload(payload)).await;
}

/// The peddlers stop. Players are to send [`Act::Rest`](super::Act::Rest).
pub async fn close(pipeline: &mut Pipeline<()>) {
    order(pipeline, CLOSED, 0.into()).await;
}

/// The fair then needs nothing loaded.
pub async fn clear_grounds(pipeline: &mut Pipeline<()>) {
    order(pipeline, CLEARED, 0.into()).await;
}

async fn order(pipeline: &mut Pipeline<()>, object: ObjectId, content: Content) {
    let outcome = decide(pipeline, GROUNDS[0], Op::cas(object, Expect::Untouched, Some(content))).await;
    assert!(outcome.entry().is_some(), "the order ended in {outcome:?}");
}

async fn decide(pipeline: &mut Pipeline<()>, chunk: ChunkId, op: Op) -> Outcome {
    eventually("the fair answers", async || {
        pipeline.submit(chunk, op.clone(), ());
        pipeline.next().await.map(|((), outcome)| outcome).filter(|outcome| outcome.reason().is_none())
    })
    .await
}

pub struct Books {
    peddlers: u32,
    quarry: BTreeMap<EntityId, u32>,
}

impl Books {
    pub async fn read(pipeline: &mut Pipeline<()>, programme: &Programme) -> Self {
        let Outcome::Listed(entries) = decide(pipeline, QUARRY, Op::List).await else {
            panic!("no list came")
        };
        let quarry = entries.into_iter().map(|(miner, entry)| (EntityId(miner.0), entry.value)).collect();
        Self { peddlers: programme.peddlers, quarry }
    }

    /// What is wrong with these, which are all the world's entities. Something is while parcels are under way,
    /// so read the books and ask until nothing is. It panics on what waiting cannot mend.
    pub fn objections(&self, entities: &[StoredEntity]) -> Vec<String> {
        let purses =
            BTreeMap::from_iter(entities.iter().map(|entity| (EntityId(entity.id), Self::purse(entity))));
        assert_eq!(purses.len(), entities.len(), "an entity exists twice");
        let count = |kind: &str| entities.iter().filter(|entity| entity.kind == kind).count() as u32;
        let sum = |part: fn(&Purse) -> u32| purses.values().map(part).sum::<u32>();
        let (endowed, mined) =
            (ENDOWMENT * (self.peddlers + count("player")), self.quarry.values().sum::<u32>());
        let mut objections = Objections::default();
        objections.compare("peddlers", count("peddler"), self.peddlers);
        objections.compare("crates", count("crate"), 0);
        objections.compare("coins", sum(|purse| purse.coins), endowed + mined);
        objections.compare("gems", sum(|purse| purse.gems), endowed);
        for entity in entities {
            let (id, time) = (EntityId(entity.id), WorldTime(entity.world_ms));
            let purse = &purses[&id];
            assert_eq!(purse.breach, None, "at the {} {id}", entity.kind);
            objections.compare(&format!("{id} is busy"), purse.programme.is_some(), false);
            objections.compare(&format!("{id} awaits"), purse.awaited.first(), None);
            objections.compare(
                &format!("{id} mined"),
                purse.mined,
                self.quarry.get(&id).copied().unwrap_or(0),
            );
            objections.compare(&format!("{id} has had hours until"), purse.next_hour, Some(time.hours() + 1));
            // Zone events come with ticks, and a tent may have none.
            if entity.space == "overworld" {
                objections.compare(&format!("{id} is in the zone"), purse.zone, zone_of(entity));
            }
            for (friend, given) in &purse.given {
                let received = purses.get(friend).and_then(|purse| purse.received.get(&id));
                objections.compare(&format!("gifts from {id} to {friend}"), received, Some(given));
            }
        }
        objections.0
    }

    pub fn purse(entity: &StoredEntity) -> Purse {
        serde_json::from_str(&entity.private_json).expect("it is a purse")
    }
}

fn zone_of(entity: &StoredEntity) -> Option<Name> {
    let position = DVec3::new(entity.x, entity.y, entity.z);
    let is_there = entity.presence() != Presence::Away;
    let around = plan().zones.iter().filter(|(_, zone)| is_there && zone.shape.contains(position));
    around.min_by(|(_, a), (_, b)| a.shape.volume().total_cmp(&b.shape.volume())).map(|(name, _)| *name)
}

/// Once the world sleeps, no exchange or demand has a record.
pub async fn require_no_ended_records(store: &(dyn Store + 'static)) {
    let scan = store.open_scan().await.expect("the store answers");
    while let page = store.scan_page(scan).await.expect("the store answers")
        && !page.is_empty()
    {
        for item in page {
            if let Scanned::Image(unit @ (UnitId::Exchange(_) | UnitId::Demand(_)), _) = item {
                panic!("the record of {unit} is left over");
            }
        }
    }
}

#[derive(Default)]
struct Objections(Vec<String>);

impl Objections {
    fn compare<T: PartialEq + std::fmt::Debug>(&mut self, what: &str, found: T, expected: T) {
        self.0.extend((found != expected).then(|| format!("{what}: {found:?}, and not {expected:?}")));
    }
}
