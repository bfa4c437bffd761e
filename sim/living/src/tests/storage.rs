use leasehold_world::{Entry, ObjectId, Version};

use super::*;
use crate::storage::{Changes, Storage};

#[derive(Default)]
struct Shelves(BTreeMap<ObjectId, Entry>);

impl Shelves {
    fn load(&self) -> Ledger {
        Storage(|object| self.0.get(&object)).load().unwrap_or_default()
    }

    fn store(&mut self, ledger: &Ledger) -> Changes {
        let changes = Storage(|object| self.0.get(&object)).changes(&self.load(), ledger);
        for (object, content) in changes.clone() {
            assert!(object > FIRST_OBJECT);
            match content {
                Some(content) => self.0.insert(object, Entry { version: Version(1), content }),
                None => self.0.remove(&object),
            };
        }
        assert_eq!(&self.load(), ledger);
        changes
    }

    fn weight(&self) -> usize {
        self.0.values().map(|entry| entry.weight()).sum()
    }
}

#[test]
fn a_ledger_reads_back_as_it_grows_and_shrinks_and_only_changes_are_written() {
    let (mut realm, mut shelves) = (Realm::new(Settings::default()), Shelves::default());
    assert_eq!(shelves.store(&realm.ledgers[&VALE]), []);
    let id = realm.found(ADA, 100.0, 100.0).owner;
    realm.found(BO, 300.0, 100.0);
    shelves.store(&realm.ledgers[&VALE]);
    let entries = shelves.0.len();
    for _ in 0..100 {
        realm.found(ADA, 100.1, 100.3);
        assert!(shelves.store(&realm.ledgers[&VALE]).len() <= 3);
    }
    assert!(shelves.0.len() >= entries + 3);
    for number in 2..=101 {
        realm.act(ADA, id, Act::Demolish(number)).unwrap();
        shelves.store(&realm.ledgers[&VALE]);
    }
    assert_eq!(shelves.0.len(), entries);
}

#[test]
fn what_another_region_has_decided_needs_no_more_room() {
    let (mut realm, mut shelves) = (Realm::new(with_groves(Drift::Still)), Shelves::default());
    let id = realm.found(ADA, -500.0, 0.0).owner;
    for request in [hut(Some(id), 700.123456789, 100.123456789), Request::Populate(VALE)] {
        realm.post(ADA, request);
        realm.game.0.wilderness_limit = 1;
        let mut weights = Vec::new();
        while let Some((region, _)) = realm.queue.front().cloned() {
            realm.deliver();
            shelves.store(&realm.ledgers[&WILD]);
            weights.extend((region == WILD).then(|| shelves.weight()));
        }
        assert!(matches!(weights[..], [promised, kept] if kept < promised), "{weights:?}");
    }
    assert_eq!((realm.community(id).buildings.len(), realm.ledgers[&VALE].maps.len()), (2, 1));
}

#[test]
fn a_region_that_is_full_at_any_stage_gives_one_answer_and_leaves_nothing_waiting() {
    let full = Refused::StorageFull(String::new());
    for (is_build, stage) in
        [true, false].into_iter().flat_map(|is_build| (0..4).map(move |stage| (is_build, stage)))
    {
        let mut realm = Realm::new(with_groves(Drift::Still));
        let id = realm.found(ADA, 100.0, 100.0).owner;
        realm.post(ADA, if is_build { hut(Some(id), 700.0, 100.0) } else { Request::Populate(MOOR) });
        (0..stage).for_each(|_| assert!(realm.deliver()));
        let (region, task) = realm.queue.pop_front().unwrap();
        realm.decide(region, |steward| steward.give_up(task, full.clone()));
        realm.settle();
        assert_eq!(realm.answers, [Err(full.clone())]);
        let cover = &realm.ledgers[&WILD].cover;
        assert_eq!((realm.community(id).awaited, cover.grants.len()), (0, 0));
        let counted: u32 = cover.counts.iter().map(|count| count.maps).sum();
        assert_eq!(counted as usize, realm.maps().filter_map(Map::definition).count());
    }
}
