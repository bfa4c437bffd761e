//! Checks that each entity exists exactly once, while the world runs.
//!
//! The store is read, then the workers are asked, and then the store is read again. An entity that is in the
//! same place both times was there in between, so the worker that holds that place must have it.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::TryStreamExt;
use leasehold_cluster::{links::Whereabouts, table::Contact};
use leasehold_proto::v1::AuditReport;
use leasehold_store::{Member, Scanned, Store, StoreError};
use leasehold_world::{EntityId, Map, Set, UnitId, parcel::Parcel};

use crate::{entities, worker_links::WorkerLinks};

const WORKER_TIMEOUT: Duration = Duration::from_secs(5);
const LISTED_PROBLEMS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place {
    unit: UnitId,
    hop: u64,
    is_in_transit: bool,
}

#[derive(Default)]
struct Reading {
    places: Map<EntityId, Place>,
    locations: Map<EntityId, UnitId>,
    in_escrow: u64,
    problems: Vec<String>,
}

impl Reading {
    fn note(&mut self, item: &Scanned) {
        if let Scanned::Location(id, unit) = item {
            self.locations.insert(*id, *unit);
        }
        if let Scanned::Parcel(envelope) = item
            && let Err(damaged) = envelope.open()
        {
            return self.problems.push(damaged.to_string());
        }
        self.in_escrow += u64::from(holds_goods(item));
        for found in entities::find(item).unwrap_or_else(|damaged| {
            self.problems.push(damaged.to_string());
            Vec::new()
        }) {
            self.place(
                found.id,
                Place { unit: found.unit, hop: found.soul.hop, is_in_transit: found.is_in_transit },
            );
        }
    }

    fn place(&mut self, id: EntityId, place: Place) {
        if let Some(other) = self.places.insert(id, place) {
            self.problems.push(format!("entity {id} exists twice, in {} and in {}", other.unit, place.unit));
        }
    }

    fn check_locations(&mut self) {
        for (id, place) in &self.places {
            if self.locations.swap_remove(id) != Some(place.unit) {
                self.problems
                    .push(format!("entity {id} is in {}, where its messages would not find it", place.unit));
            }
        }
        self.problems.extend(
            self.locations
                .drain(..)
                .map(|(id, unit)| format!("entity {id} should be in {unit}, and is lost")),
        );
    }

    fn check_worker(&mut self, earlier: &Self, name: &str, whereabouts: Whereabouts) {
        let (units, held) = (Set::from_iter(whereabouts.units), Map::from_iter(whereabouts.entities));
        for (id, place) in self.places.iter().filter(|(id, place)| earlier.places.get(*id) == Some(place)) {
            let expected = (units.contains(&place.unit) && !place.is_in_transit).then_some(&place.unit);
            match held.get(id) {
                found if found == expected => {}
                Some(unit) => {
                    self.problems.push(format!("{name} has entity {id} in {unit}, and the store does not"))
                }
                None => self.problems.push(format!("{name} holds {} without entity {id}", place.unit)),
            }
        }
    }
}

fn holds_goods(item: &Scanned) -> bool {
    match item {
        Scanned::Image(unit @ UnitId::Exchange(_), image) => entities::desk(*unit, image)
            .is_ok_and(|desk| desk.escrow.is_some_and(|escrow| escrow.held.is_some())),
        Scanned::Parcel(envelope) => {
            matches!(envelope.open(), Ok((_, Parcel::Exchange(_, mail))) if mail.holds_goods())
        }
        _ => false,
    }
}

async fn read(store: &Arc<dyn Store>) -> Result<Reading, StoreError> {
    let (mut reading, mut pages) = (Reading::default(), pin!(entities::scan(store.clone())));
    while let Some(page) = pages.try_next().await? {
        page.iter().for_each(|item| reading.note(item));
    }
    reading.check_locations();
    Ok(reading)
}

pub async fn run(store: &Arc<dyn Store>, links: &WorkerLinks) -> Result<AuditReport, StoreError> {
    let earlier = read(store).await?;
    let contact = |(Member { incarnation, name, address }, _)| (incarnation, Contact { name, address });
    let workers = Map::from_iter(store.roster().await?.members.into_iter().map(contact));
    let answers =
        links.ask_all(&workers, WORKER_TIMEOUT, |link| async move { link.whereabouts().await }).await;
    let mut reading = read(store).await?;
    let still_there: Set<_> =
        store.roster().await?.members.into_iter().map(|(member, _)| member.incarnation).collect();
    for ((worker, Contact { name, .. }), answer) in workers.iter().zip(answers) {
        match answer {
            Some(whereabouts) => reading.check_worker(&earlier, name, whereabouts),
            None if still_there.contains(worker) => reading.problems.push(format!("{name} did not answer")),
            None => {}
        }
    }
    reading.problems.truncate(LISTED_PROBLEMS);
    Ok(AuditReport {
        entities: reading.places.len() as u64,
        in_transit: reading.places.values().filter(|place| place.is_in_transit).count() as u64,
        in_escrow: reading.in_escrow,
        parked: store.faults().await?.1,
        problems: reading.problems,
    })
}

#[cfg(test)]
mod tests {
    use leasehold_world::ChunkId;

    use super::*;

    const HERE: UnitId = UnitId::Chunk(ChunkId::overworld(0, 0));
    const THERE: UnitId = UnitId::Chunk(ChunkId::overworld(1, 0));

    fn reading(places: &[(u64, UnitId)]) -> Reading {
        let mut reading = Reading::default();
        for (id, unit) in places {
            reading.place(EntityId(*id), Place { unit: *unit, hop: 0, is_in_transit: false });
            reading.note(&Scanned::Location(EntityId(*id), *unit));
        }
        reading
    }

    #[test]
    fn copies_losses_and_damage_in_the_store_are_named() {
        let mut reading = reading(&[(1, HERE), (1, THERE)]);
        reading.note(&Scanned::Location(EntityId(2), HERE));
        reading.note(&Scanned::Image(THERE, "damaged".into()));
        reading.check_locations();
        let expected = [
            "entity 1 exists twice, in overworld/0,0 and in overworld/1,0",
            "the record of overworld/1,0 is damaged",
            "entity 2 should be in overworld/0,0, and is lost",
        ];
        assert_eq!(reading.problems, expected);
    }

    #[test]
    fn a_worker_is_held_only_to_what_stood_still() {
        let earlier = reading(&[(1, HERE), (2, THERE), (3, THERE)]);
        let mut later = reading(&[(1, HERE), (2, THERE), (3, HERE)]);
        later.check_worker(
            &earlier,
            "w",
            Whereabouts { units: vec![HERE], entities: vec![(EntityId(2), HERE)] },
        );
        let expected = [
            "w holds overworld/0,0 without entity 1",
            "w has entity 2 in overworld/0,0, and the store does not",
        ];
        assert_eq!(later.problems, expected);
    }
}
