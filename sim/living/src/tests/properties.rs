//! Seeded runs of random requests. A failure prints its seed.

use std::collections::BTreeSet;

use leasehold_game::Random;
use leasehold_world::{Passage, WorldTime};
use rand::SeedableRng;

use super::*;

const DRIFTS: [(Name, Drift); 4] = [
    (GROVE, Drift::Still),
    (Name::new("herd"), Drift::Random { step: 40 }),
    (Name::new("flock"), Drift::AwayFromWeather { step: 25, range: 300 }),
    (Name::new("swarm"), Drift::TowardResources { step: 150 }),
];
/// It has all three regions, and the corner of the L.
const GROUND: Plot = Plot { min: [-200, -200], max: [900, 700] };

/// `LEASEHOLD_TEST_SEEDS=500` runs more of them.
fn seeds() -> impl Iterator<Item = u64> {
    let count = std::env::var("LEASEHOLD_TEST_SEEDS").map_or(24, |count| count.parse().unwrap());
    (0..count).inspect(|seed| eprintln!("seed {seed}"))
}

fn start(seed: u64) -> (Realm, Random) {
    let mut random = Random::seed_from_u64(seed);
    let settings = Settings {
        gap: [24, 1, 7, 60][seed as usize % 4],
        joining_distance: random.random_range(0..80),
        founding_radius: random.random_range(5..90),
        definitions: DRIFTS.map(|(name, drift)| definition(name, drift)).into(),
        frontier: GROUND,
        default_land: Land { wilderness_limit: 5, ..rainy() },
        ..Settings::default()
    };
    (Realm::seeded(settings, seed), random)
}

/// Leaves mail on its way, so that requests cross each other. Gives the number of requests.
fn meddle(realm: &mut Realm, random: &mut Random) -> usize {
    let (point, actor) = (GROUND.point_at(random.random()), EntityId(random.random_range(0..3)));
    let all = Vec::from_iter(
        realm.ledgers.values().flat_map(|ledger| &ledger.communities).map(|community| community.id),
    );
    let community = all.get(random.random_range(..=all.len() * 3 / 2)).copied();
    let amount = random.random_range(1..30);
    let request = match (random.random_range(0..20), community) {
        (0, _) => Request::Populate([VALE, MOOR, WILD][random.random_range(..3_usize)]),
        (1 | 2, _) => {
            realm.add(DRIFTS[random.random_range(..DRIFTS.len())].0, point.x, point.y).ok();
            return 0;
        }
        (3 | 4, Some(id)) => Request::Act(id, Act::SetNotes(true.into())),
        (5..=7, Some(id)) => Request::Act(id, Act::Claim(Claimed::Share { resource: WOOD, amount })),
        (8, Some(id)) => Request::Act(id, Act::Claim(Claimed::Building(1))),
        (9 | 10, Some(id)) => {
            Request::Act(id, Act::Permit(Permit { holder: EntityId(amount % 3), last_day: None }))
        }
        _ => hut(community.filter(|_| random.random()), point.x, point.y),
    };
    realm.post(actor, request);
    (0..random.random_range(0..4)).for_each(|_| _ = realm.deliver());
    1
}

fn check_maps(realm: &Realm, before: &[Map]) {
    let (maps, gap) = (Vec::from_iter(realm.maps()), i64::from(realm.game.0.gap));
    for (index, map) in maps.iter().enumerate() {
        for other in &maps[..index] {
            let is_apart = |axis: usize| {
                map.plot.max[axis] + gap <= other.plot.min[axis]
                    || other.plot.max[axis] + gap <= map.plot.min[axis]
            };
            assert!(is_apart(0) || is_apart(1), "{map:?} is too near to {other:?}");
        }
        assert!(map.plot.sides().iter().all(|side| *side > 0), "{map:?}");
    }
    assert_eq!(BTreeSet::from_iter(maps.iter().map(|map| map.name)).len(), maps.len());
    for (region, ledger) in &realm.ledgers {
        let mut chunks =
            ledger.maps.iter().flat_map(|map| realm.plan.grid.chunks_in(map.space, map.plot.bounds()));
        assert!(chunks.all(|chunk| realm.plan.region_of(chunk) == *region));
    }
    for old in before.iter().filter(|old| old.owner.is_some()) {
        let new = realm.map(old.name);
        assert_eq!((new.plot.union(old.plot), new.owner, new.kind), (new.plot, old.owner, old.kind));
    }
}

#[test]
fn maps_keep_the_gap_and_their_regions_whatever_is_done() {
    for seed in seeds() {
        let ((mut realm, mut random), mut requests) = (start(seed), 0);
        for _ in 0..250 {
            let before = Vec::from_iter(realm.maps().cloned());
            requests += meddle(&mut realm, &mut random);
            check_maps(&realm, &before);
            realm.pass(random.random_ratio(1, 4).into());
            check_maps(&realm, &before);
        }
        realm.settle();
        check_maps(&realm, &[]);
        assert_eq!(realm.answers.len(), requests);
        let communities = Vec::from_iter(realm.ledgers.values().flat_map(|ledger| &ledger.communities));
        let built =
            realm.happenings.iter().filter(|happening| matches!(happening, Happening::Built(_))).count();
        assert_eq!(communities.iter().map(|community| community.buildings.len()).sum::<usize>(), built);
        assert!(communities.iter().all(|community| community.awaited == 0));
        assert!(realm.maps().count() >= 15 && built >= 15, "the run did too little");
    }
}

#[test]
fn skips_of_one_hour_add_up_to_one_long_skip() {
    let (mut drifts, mut claims) = (0, 0);
    for (seed, hours) in seeds().zip([48, 48, 24 * 40].into_iter().cycle()) {
        let run = |stride: u64| {
            let (mut realm, mut random) = start(seed);
            (0..120).for_each(|_| _ = meddle(&mut realm, &mut random));
            realm.settle();
            realm.happenings.clear();
            let first = random.random_range(0..24);
            for hour in (first..first + hours).step_by(stride as usize) {
                let (from, to) = (WorldTime::from_hours(hour), WorldTime::from_hours(hour + stride));
                realm.pass(Passage { from, to, was_simulated: false }.days().count() as u64);
            }
            let is_drift = |happening: &mut Happening| matches!(happening, Happening::Drifted { .. });
            let drifts = realm.happenings.extract_if(.., is_drift).count();
            // Regions catch up on their own, so only the set of happenings is the same.
            let mut happenings =
                Vec::from_iter(realm.happenings.iter().map(|happening| format!("{happening:?}")));
            happenings.sort();
            (realm, happenings, drifts)
        };
        let ((hourly, hourly_happenings, _), (whole, whole_happenings, moved)) = (run(1), run(hours));
        assert_eq!((&hourly.ledgers, hourly_happenings), (&whole.ledgers, whole_happenings));
        (drifts, claims) = (drifts + moved, claims + whole.settled_claims().len());
    }
    assert!(drifts > 0 && claims > 0, "the runs did too little");
}
