//! The real planner and two real loaders, with delays between them, under random demand.

use std::{
    collections::VecDeque,
    sync::LazyLock,
    time::{Duration, Instant},
};

use leasehold_game::Random;
use leasehold_plan::planner::{AskKey, Planner};
use leasehold_world::{
    Capabilities, ChunkId, Incarnation, Map, Name,
    demand::{Ask, AskId, Coverage, Need, Readiness, Wish},
    fidelity::{Progress, Target},
};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};

use super::*;

const REGIONS: [Name; 3] = [Name::new("a"), Name::new("b"), Name::new("c")];
const WANTED: [&str; 5] = ["represented", "background", "enterable", "test.loud", "full"];

fn region_of(unit: UnitId) -> usize {
    unit.chunk().map_or_else(
        || REGIONS.iter().position(|name| UnitId::Region(*name) == unit).unwrap(),
        |chunk| chunk.z as usize,
    )
}

fn units_of(need: &Need) -> Vec<UnitId> {
    let chunks = match &need.coverage {
        Coverage::All => {
            Vec::from([0, 1].map(|x| ChunkId::overworld(x, region_of(UnitId::Region(need.region)) as i32)))
        }
        Coverage::Chunks(chunks) => chunks.to_vec(),
    };
    chunks.into_iter().map(UnitId::Chunk).chain([UnitId::Region(need.region)]).collect()
}

fn has(name: &str) -> Capabilities {
    name.parse().unwrap()
}

/// The world file's rules, written out again.
static RULES: LazyLock<[(Name, Capabilities, Need); 3]> = LazyLock::new(|| {
    let [a, b, c] = REGIONS;
    [
        (a, has("enterable"), Need::new(b, has("background"))),
        (a, has("full"), Need::new(c, has("test.loud")).in_chunks([ChunkId::overworld(1, 2)])),
        (b, has("background"), Need::new(c, has("represented")).in_chunks([ChunkId::overworld(0, 2)])),
    ]
});

/// What each unit must have in the end.
fn plain_model(mut needs: Vec<Need>) -> Map<UnitId, Capabilities> {
    let ladder =
        [1, 2, 4, 5].map(|count| Capabilities::from_iter(WANTED[..count].iter().map(|name| has(name))));
    let lowest = |asked: &Capabilities| ladder.iter().find(|tier| tier.contains(asked)).unwrap().clone();
    for (source, when, need) in RULES.clone() {
        if needs.iter().any(|own| own.region == source && lowest(&own.capabilities).contains(&when)) {
            needs.push(need);
        }
    }
    let mut tiers = Map::default();
    for (unit, need) in needs.iter().flat_map(|need| units_of(need).into_iter().map(move |unit| (unit, need)))
    {
        let tier = tiers.entry(unit).or_insert(Capabilities::NONE);
        *tier = lowest(&(tier.clone() | need.capabilities.clone()));
    }
    tiers
}

struct Worker {
    life: usize,
    loader: Loader,
    errands: Vec<Errand>,
    leases: VecDeque<(UnitId, Option<Target>)>,
    reports: VecDeque<(UnitId, Option<Progress>)>,
    /// What steps would see.
    loaded: Map<UnitId, Capabilities>,
    /// By unit, how often something has begun that may end in cleanups.
    rounds: Map<UnitId, usize>,
}

struct World {
    game: Recorded,
    plan: Arc<Plan>,
    planner: Planner,
    workers: [Worker; 2],
    leases: Map<UnitId, (usize, Target)>,
    asks: Map<u64, (Ask, Readiness)>,
    random: Random,
    now: Instant,
    counter: u64,
    /// A worker's death takes units down out of order, and brings them up again under a barrier.
    has_lost_a_worker: bool,
    checked: usize,
    last_cleanups: Map<UnitId, ((usize, usize), usize)>,
}

fn key(id: u64) -> AskKey {
    AskKey::Owned { scope: 0, id: AskId::Numbered(id) }
}

impl Worker {
    fn new(game: &Recorded, plan: &Arc<Plan>, life: usize) -> Self {
        let (leases, reports, loaded, rounds) = Default::default();
        Self {
            life,
            loader: game.loader(life, plan.clone()),
            errands: Vec::new(),
            leases,
            reports,
            loaded,
            rounds,
        }
    }

    fn id(&self) -> Incarnation {
        Incarnation(self.life as u64)
    }
}

impl World {
    fn new(seed: u64, fault: Option<(usize, Fault)>) -> Self {
        let (game, now) = (Recorded::default(), Instant::now());
        game.0.lock().fault_at_step = fault;
        let plan = game.plan(WORLD);
        let (leases, asks, last_cleanups) = Default::default();
        let (planner, workers) =
            (Planner::new(plan.clone(), 0, now), [0, 1].map(|life| Worker::new(&game, &plan, life)));
        let random = Random::seed_from_u64(seed);
        Self {
            game,
            plan,
            planner,
            workers,
            leases,
            asks,
            random,
            now,
            counter: 1,
            has_lost_a_worker: false,
            checked: 0,
            last_cleanups,
        }
    }

    fn count(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn ask(&mut self, id: u64, wish: Option<Wish>) {
        let revision = self.count();
        let ask = wish.map(|wish| Ask { owner: "test".into(), revision, label: 0, wish });
        self.asks.swap_remove(&id);
        self.asks.extend(ask.clone().map(|ask| (id, (ask, Readiness::Pending))));
        self.planner.set_ask(key(id), ask, self.now);
    }

    fn stir(&mut self, kills: bool) {
        let (id, z) = (self.random.random_range(0..4), self.random.random_range(0..3));
        let need = Need::new(REGIONS[z as usize], has(WANTED.choose(&mut self.random).unwrap()));
        match self.random.random_range(0..16) {
            0..5 => self.ask(id, Some(Wish::Need(need))),
            x @ 5..10 => self.ask(id, Some(Wish::Need(need.in_chunks([ChunkId::overworld(x % 2, z)])))),
            10..13 => self.ask(id, None),
            13 => self.ask(id, Some(Wish::Barrier(need.region))),
            14 => self.elect(),
            _ if kills => self.kill(id as usize % 2),
            _ => drop(self.planner.retry(need.region)),
        }
        self.lead();
    }

    fn elect(&mut self) {
        let barred = Vec::from_iter(REGIONS.into_iter().filter(|region| self.planner.is_barred(*region)));
        self.planner = Planner::new(self.plan.clone(), self.count() << 32, self.now);
        self.leases.iter().for_each(|(unit, (index, target))| {
            self.planner.inherit(*unit, self.workers[*index].id(), *target)
        });
        barred.into_iter().for_each(|region| self.planner.inherit_barrier(region));
        self.planner.advance(self.now);
        self.asks.retain(|_, (ask, said)| matches!(ask.wish, Wish::Need(_)) || said.reason().is_none());
        for (id, (ask, said)) in &mut self.asks {
            self.planner.set_ask(key(*id), Some(ask.clone()), self.now);
            *said = Readiness::Pending;
        }
        for worker in &mut self.workers {
            worker.reports =
                worker.rounds.keys().map(|unit| (*unit, worker.loader.progress(*unit))).collect();
        }
    }

    fn kill(&mut self, index: usize) {
        self.has_lost_a_worker = true;
        self.workers[index].loaded.clear();
        self.workers[index].rounds.values_mut().for_each(|round| *round += 1);
        while !self.workers[index].loader.wind_down(self.now) {
            self.follow_loader(index);
            self.run_errand(index);
            self.now += Duration::from_millis(50);
        }
        self.planner.forget_reports(self.workers[index].id());
        self.planner.advance(self.now);
        let life = self.count() as usize;
        self.workers[index] = Worker::new(&self.game, &self.plan, life);
        for (unit, _) in self.leases.iter().filter(|(_, (holder, _))| *holder == index) {
            self.planner.set_holder(*unit, Some(self.workers[index].id()));
        }
    }

    /// The leader's turn.
    fn lead(&mut self) {
        self.workers.iter().for_each(|worker| self.planner.set_heard(worker.id(), true));
        REGIONS
            .into_iter()
            .for_each(|region| self.planner.on_barrier_record(region, self.planner.is_barred(region)));
        loop {
            self.planner.advance(self.now);
            let regranted = self.planner.take_regranted();
            if regranted.is_empty() {
                break;
            }
            for unit in regranted {
                let (target, held) = (self.planner.target(unit), self.leases.swap_remove(&unit));
                let index = held.map_or_else(|| self.random.random_range(0..2), |(index, _)| index);
                self.planner.set_holder(unit, target.map(|_| self.workers[index].id()));
                self.leases.extend(target.map(|target| (unit, (index, target))));
                self.workers[index].leases.extend(held.map(|_| (unit, target)));
            }
        }
        for (asked, answer) in self.planner.take_answers() {
            let (ask, said) = self.asks.iter_mut().find(|(id, _)| key(**id) == asked).unwrap().1;
            assert_eq!(answer.revision, ask.revision);
            *said = answer.readiness;
        }
    }

    fn follow_loader(&mut self, index: usize) {
        let worker = &mut self.workers[index];
        for unit in worker.loader.take_changed() {
            if let Some(loadout) = worker.loader.take_loadout(unit) {
                worker.loaded.insert(unit, loadout.capabilities);
                worker.rounds[&unit] += 1;
            }
            worker.reports.push_back((unit, worker.loader.progress(unit)));
        }
        // Each is begun at once, so that the diary has it in the round that it belongs to.
        for mut errand in worker.loader.take_errands() {
            let done = poll(&mut errand);
            self.workers[index].errands.push(done.map_or(errand, |done| Box::pin(std::future::ready(done))));
        }
        self.check_diary();
    }

    fn run_errand(&mut self, index: usize) {
        let worker = &mut self.workers[index];
        let which = self.random.random_range(0..worker.errands.len().max(1));
        if let Some(done) = worker.errands.get_mut(which).and_then(poll) {
            drop(worker.errands.swap_remove(which));
            self.check_diary();
            self.workers[index].loader.on_done(done, self.now);
        }
        self.follow_loader(index);
    }

    fn step(&mut self) {
        let index = self.random.random_range(0..2);
        let worker = &mut self.workers[index];
        match self.random.random_range(0..8) {
            0 | 1 => match worker.leases.pop_front() {
                Some((unit, Some(target))) => {
                    worker.rounds.entry(unit).or_default();
                    worker.loader.aim(unit, target, None, self.now);
                }
                Some((unit, None)) => {
                    *worker.rounds.entry(unit).or_default() += 1;
                    worker.loaded.swap_remove(&unit);
                    worker.loader.shut_down(unit, self.now);
                }
                None => {}
            },
            2 | 3 => {
                let count = self.random.random_range(0..=worker.reports.len());
                let id = worker.id();
                worker
                    .reports
                    .drain(..count)
                    .for_each(|(unit, progress)| self.planner.on_progress(id, unit, progress));
            }
            4 => {
                self.now += Duration::from_millis(100);
                worker.loader.check_deadlines(self.now);
            }
            _ => self.run_errand(index),
        }
        self.follow_loader(index);
        self.lead();
        self.check_tiers();
    }

    fn meets(&self, unit: UnitId, capabilities: &Capabilities) -> bool {
        self.workers
            .iter()
            .any(|worker| worker.loaded.get(&unit).is_some_and(|has| has.contains(capabilities)))
    }

    fn is_met(&self, need: &Need) -> bool {
        units_of(need).into_iter().all(|unit| self.meets(unit, &need.capabilities))
    }

    fn check_tiers(&self) {
        for (ask, _) in self.asks.values().filter(|(_, said)| *said == Readiness::Ready) {
            assert!(
                !matches!(&ask.wish, Wish::Need(need) if !self.is_met(need)),
                "a stale ready for {ask:?}"
            );
        }
        for (unit, capabilities) in
            self.workers.iter().flat_map(|worker| &worker.loaded).filter(|_| !self.has_lost_a_worker)
        {
            let region = REGIONS[region_of(*unit)];
            for (_, _, need) in
                RULES.iter().filter(|(source, when, _)| *source == region && capabilities.contains(when))
            {
                assert!(self.is_met(need), "{unit} has {capabilities} without {need:?}");
            }
            let leans = capabilities.contains(&Capabilities::BACKGROUND);
            assert!(!leans || self.meets(UnitId::Region(region), capabilities), "{unit} is above its region");
        }
    }

    fn check_diary(&mut self) {
        let game = self.game.clone();
        let lines = &game.0.lock().lines;
        let rank = |line: &Line| SLOTS.iter().position(|slot| *slot == line.slot).unwrap_or(0);
        for (at, line) in lines.iter().enumerate().skip(std::mem::replace(&mut self.checked, lines.len())) {
            let in_unit =
                || lines[..at].iter().filter(|other| (other.worker, other.unit) == (line.worker, line.unit));
            let did = |id, act| in_unit().any(|other| (other.id, other.act) == (id, act));
            let is_barrier = |ask: &Ask| ask.wish == Wish::Barrier(REGIONS[region_of(line.unit)]);
            let is_barred =
                self.asks.values().any(|(ask, said)| is_barrier(ask) && *said == Readiness::Ready);
            assert!(!is_barred || self.has_lost_a_worker, "{line:?} under a barrier");
            match line.act {
                Act::Commit => {
                    assert!(
                        did(line.id, Act::Prepared)
                            && !did(line.id, Act::Commit)
                            && !did(line.id, Act::Clean),
                        "{line:?}"
                    );
                    let before = &lines[at - 1];
                    assert!(
                        before.act != Act::Commit || before.unit != line.unit || rank(before) < rank(line),
                        "{line:?}"
                    );
                }
                Act::Clean => {
                    let mut earlier = in_unit().filter(|other| other.act == Act::Clean);
                    assert!(
                        earlier.all(|other| other.id != line.id && did(other.id, Act::Cleaned)),
                        "{line:?}"
                    );
                    let worker = self.workers.iter().find(|worker| worker.life == line.worker).unwrap();
                    let round = (
                        line.worker,
                        worker.rounds[&line.unit] + in_unit().filter(|other| other.act == Act::Make).count(),
                    );
                    let last = self.last_cleanups.insert(line.unit, (round, rank(line)));
                    assert!(
                        last.is_none_or(|(last, before)| last != round || before >= rank(line)),
                        "{line:?}"
                    );
                }
                Act::Cleaned => assert!(did(line.id, Act::Clean), "{line:?} was dropped without its cleanup"),
                Act::Make | Act::Prepare | Act::Prepared => {}
            }
        }
    }

    /// Until nothing has moved for longer than any linger.
    fn settle(&mut self) {
        let mut calm_since = self.now;
        while self.now < calm_since + Duration::from_secs(3) {
            self.step();
            if self
                .workers
                .iter()
                .any(|worker| worker.errands.len() + worker.leases.len() + worker.reports.len() > 0)
            {
                calm_since = self.now;
            }
        }
    }
}

/// Gives the number of prepares, commits and cleanups.
fn run(seed: u64, fault: Option<(usize, Fault)>) -> usize {
    let mut world = World::new(seed, fault);
    for _ in 0..14 {
        world.stir(seed % 4 == 3);
        (0..world.random.random_range(0..300)).for_each(|_| world.step());
        if fault.is_some_and(|(_, fault)| fault == Fault::Stall) && world.random.random_bool(0.2) {
            world.now += Duration::from_secs(40);
        }
    }
    let steps = world.game.0.lock().steps;
    world.game.0.lock().fault_at_step = None;
    let barriers = world.asks.iter().filter(|(_, (ask, _))| matches!(ask.wish, Wish::Barrier(_)));
    Vec::from_iter(barriers.map(|(id, _)| *id)).into_iter().for_each(|id| world.ask(id, None));
    world.settle();
    for region in REGIONS {
        // Only a shutdown mends a failed commit or cleanup.
        if !world.planner.retry(region).is_ok_and(|retried| retried.beyond_retry == 0) {
            (0..2).for_each(|index| world.kill(index));
        }
        world.settle();
    }

    let needs = world
        .asks
        .values()
        .filter_map(|(ask, _)| if let Wish::Need(need) = &ask.wish { Some(need.clone()) } else { None });
    assert_eq!(
        Map::from_iter(world.workers.iter().flat_map(|worker| worker.loaded.clone())),
        plain_model(needs.collect())
    );
    assert!(world.asks.values().all(|(_, said)| *said == Readiness::Ready), "{:?}", world.asks);
    assert!(
        world
            .planner
            .region_views()
            .all(|view| !view.is_degraded && view.blockers.is_empty() && view.in_transition == 0)
    );

    (0..4).for_each(|id| world.ask(id, None));
    world.settle();
    let diary = world.game.0.lock();
    let count = |act| diary.lines.iter().filter(|line| line.act == act).count();
    let stocked = |events: [&str; 2]| diary.stock.iter().filter(|event| events.contains(event)).count();
    assert_eq!((count(Act::Clean), count(Act::Cleaned)), (diary.made, diary.made));
    assert_eq!(stocked(["loaded", "copied"]), stocked(["unloaded", "copy dropped"]));
    assert!(
        world.leases.is_empty()
            && REGIONS.iter().all(|region| world.planner.unit_views(*region).count() == 0)
    );
    steps
}

#[test]
fn random_demand_with_a_failure_at_every_step_ends_as_a_plain_model_says() {
    let seeds = std::env::var("LEASEHOLD_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    let mut injected = 0;
    for seed in 0..seeds {
        for sound in 1000 * (seed + 1)..1000 * (seed + 1) + 25 {
            eprintln!("seed {sound}");
            run(sound, None);
        }
        for step in 1..=run(seed, None) {
            let fault = [Fault::Error, Fault::Panic, Fault::Stall][(step + seed as usize) % 3];
            eprintln!("seed {seed}, {fault:?} at step {step}");
            run(seed, Some((step, fault)));
            injected += 1;
        }
    }
    assert!(injected >= 20 * seeds, "only {injected} steps");
}
