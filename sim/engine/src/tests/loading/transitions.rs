use std::time::{Duration, Instant};

use leasehold_game::erased::Loadout;
use leasehold_world::{
    Capabilities, ChunkId, Name,
    fidelity::{Progress, Role, Target, Tier, TroubleKind},
};

use super::*;

const HOME: UnitId = UnitId::Chunk(ChunkId::overworld(0, 0));

struct Bench {
    game: Recorded,
    plan: Arc<Plan>,
    loader: Loader,
    errands: Vec<Errand>,
    loadout: Loadout,
    serial: u64,
    now: Instant,
}

impl Bench {
    fn at(tier: u8) -> Self {
        let game = Recorded::default();
        let plan = game.plan(WORLD);
        let loader = game.loader(0, plan.clone());
        let mut bench = Self {
            game,
            plan,
            loader,
            errands: vec![],
            loadout: Loadout::default(),
            serial: 0,
            now: Instant::now(),
        };
        bench.aim(HOME, tier);
        bench.log();
        bench
    }

    fn aim_only(&mut self, unit: UnitId, tier: u8) {
        self.serial += 1;
        self.loader.aim(
            unit,
            Target { tier: Tier(tier), edition: self.plan.edition, serial: self.serial },
            None,
            self.now,
        );
    }

    fn aim(&mut self, unit: UnitId, tier: u8) {
        self.aim_only(unit, tier);
        self.run();
    }

    fn run(&mut self) {
        for _ in 0..100 {
            self.loadout = self.loader.take_loadout(HOME).unwrap_or(std::mem::take(&mut self.loadout));
            self.errands.extend(self.loader.take_errands());
            let mut finished = Vec::new();
            self.errands.retain_mut(|errand| poll(errand).map(|done| finished.push(done)).is_none());
            finished.into_iter().for_each(|done| self.loader.on_done(done, self.now));
        }
    }

    fn pass(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.loader.check_deadlines(self.now);
        self.run();
    }

    fn shut_down(&mut self) {
        self.loadout = Loadout::default();
        self.loader.shut_down(HOME, self.now);
        self.run();
    }

    fn fail(&mut self, fault: Option<(Act, &'static str, Fault)>) {
        self.game.0.lock().fault_in_slot = fault;
    }

    /// The commits and cleanups since the last call.
    fn log(&self) -> String {
        let lines =
            std::mem::take(&mut self.game.0.lock().lines).into_iter().filter_map(|line| match line.act {
                Act::Commit => Some(format!("+{}", line.slot)),
                Act::Clean => Some(format!("-{}", line.slot)),
                _ => None,
            });
        Vec::from_iter(lines).join(" ")
    }

    fn progress(&self) -> Progress {
        self.loader.progress(HOME).unwrap()
    }

    fn stands(&self) -> (u8, Option<TroubleKind>) {
        (
            self.progress().committed.map_or(0, |(tier, _)| tier.0),
            self.progress().trouble.map(|trouble| trouble.kind),
        )
    }

    fn roles(&self, slot: &str) -> Vec<Role> {
        self.progress()
            .nodes
            .iter()
            .filter(|(name, ..)| name.as_str() == slot)
            .map(|(.., role)| *role)
            .collect()
    }
}

#[test]
fn only_what_has_changed_is_rebuilt_and_cleanup_reverses_commit() {
    let mut bench = Bench::at(1);
    bench.aim(HOME, 3);
    assert_eq!(bench.log(), "+ground +nav +roads +birds");
    bench.aim_only(HOME, 4);
    assert_eq!(
        (bench.roles("ground"), bench.roles("roads")),
        (vec![Role::Reused], vec![Role::Committed, Role::Candidate])
    );
    bench.run();
    // "nav" follows the capabilities, "roads" has another mode, and so has the simulation.
    assert_eq!((bench.log(), bench.progress().peak), ("+nav +roads -roads -nav".into(), 13));

    bench.plan = bench.game.plan(&WORLD.replace("t4", "top"));
    bench.loader.set_plan(bench.plan.clone());
    bench.aim(HOME, 4);
    assert_eq!(
        (bench.log(), bench.progress().committed),
        (String::new(), Some((Tier(4), bench.plan.edition)))
    );
    bench.aim(HOME, 1);
    assert_eq!(bench.log(), "-birds -roads -nav -ground");
}

#[test]
fn a_target_of_another_plan_changes_nothing() {
    let mut bench = Bench::at(3);
    bench.plan = bench.game.plan(&WORLD.replace("t4", "top"));
    bench.aim(HOME, 1);
    assert_eq!((bench.log(), bench.stands()), (String::new(), (3, None)));
}

#[test]
fn an_optional_failure_degrades_and_takes_its_dependents_along_until_a_retry() {
    let mut bench = Bench::at(3);
    bench.fail(Some((Act::Prepare, "nav", Fault::Panic)));
    bench.aim(HOME, 4);
    assert_eq!((bench.log(), bench.stands()), ("+roads -birds -roads -nav -nav".into(), (4, None)));
    let absent = [
        (Name::new("nav"), "told to".into()),
        (Name::new("birds"), "it depends on \"nav\", which is absent".to_owned()),
    ];
    assert_eq!(bench.progress().absent, absent);
    bench.fail(None);
    bench.aim(HOME, 4);
    assert_eq!((bench.log(), bench.progress().absent), ("+nav +birds".into(), vec![]));
}

#[test]
fn a_candidate_is_not_committed_on_a_reused_node_that_has_lost_its_own_dependency() {
    let mut bench = Bench::at(3);
    let chicks = "[[profile.participant]]\nslot = 'chicks'\ntype = 'plain'\nphase = 'presentation'\nrequired = false\n\
        depends_on = ['birds']\nsettings = [{ tiers = ['t1', 't2', 't3'], enabled = false }, { tiers = ['t4'], mode = 'low' }]";
    bench.plan = bench.game.plan(&format!("{WORLD}\n{chicks}"));
    bench.loader.set_plan(bench.plan.clone());
    bench.fail(Some((Act::Prepare, "nav", Fault::Error)));
    bench.aim(HOME, 4);
    assert_eq!(bench.log(), "+roads -chicks -birds -roads -nav -nav");
}

#[test]
fn a_required_failure_keeps_the_old_tier_until_a_retry() {
    for fault in [Fault::Error, Fault::Stall] {
        let mut bench = Bench::at(3);
        bench.fail(Some((Act::Prepare, "roads", fault)));
        bench.aim(HOME, 4);
        bench.pass(60);
        assert_eq!(
            (bench.log(), bench.stands()),
            ("-roads -nav".into(), (3, Some(TroubleKind::PrepareFailed)))
        );
        assert!(!bench.loadout.capabilities.contains(&Capabilities::FULL));
        bench.fail(None);
        bench.aim(HOME, 4);
        assert_eq!((bench.stands(), bench.loadout.pace), ((4, None), Some(1)));
    }
}

#[test]
fn work_that_finishes_late_is_cleaned_and_never_committed() {
    let mut bench = Bench::at(1);
    bench.aim_only(HOME, 2);
    let mut errand = bench.loader.take_errands().pop().unwrap();
    let late = std::iter::repeat_with(|| poll(&mut errand)).flatten().next().unwrap();
    bench.aim_only(HOME, 1);
    bench.aim_only(HOME, 2);
    bench.loader.on_done(late, bench.now);
    bench.run();
    assert_eq!((bench.log(), bench.game.0.lock().made), ("-ground +ground".into(), 2));
}

#[test]
fn a_failed_commit_keeps_old_and_new_until_shutdown() {
    let mut bench = Bench::at(3);
    bench.fail(Some((Act::Commit, "nav", Fault::Error)));
    bench.aim(HOME, 4);
    bench.fail(None);
    bench.aim(HOME, 4);
    bench.aim(HOME, 1);
    assert_eq!((bench.log(), bench.stands()), ("+nav".into(), (3, Some(TroubleKind::CommitFailed))));
    assert_eq!((bench.roles("roads"), bench.loadout.pace), (vec![Role::RetainedByFault; 2], Some(20)));
    bench.shut_down();
    bench.shut_down();
    assert_eq!(
        (bench.log(), bench.loader.progress(HOME)),
        ("-birds -roads -roads -nav -nav -ground".into(), None)
    );
}

#[test]
fn a_cleanup_that_overruns_blocks_and_a_retry_only_watches_it() {
    let mut bench = Bench::at(3);
    bench.fail(Some((Act::Clean, "roads", Fault::Stall)));
    bench.aim(HOME, 2);
    bench.pass(29);
    assert_eq!(bench.stands(), (2, None));
    bench.pass(1);
    bench.aim(HOME, 1);
    assert_eq!(
        (bench.stands(), bench.roles("roads"), bench.roles("nav")),
        ((2, Some(TroubleKind::CleanupOverran)), vec![Role::Blocked], vec![Role::Retiring])
    );
    bench.aim(HOME, 1);
    assert_eq!((bench.log(), bench.stands()), ("-birds -roads".into(), (2, None)));
    bench.fail(None);
    bench.run();
    assert_eq!((bench.log(), bench.stands()), ("-nav -ground".into(), (1, None)));
}

#[test]
fn a_cleanup_that_fails_blocks_until_shutdown_and_the_next_claim_starts_clean() {
    let mut bench = Bench::at(3);
    bench.fail(Some((Act::Clean, "roads", Fault::Error)));
    bench.aim(HOME, 2);
    bench.fail(None);
    bench.aim(HOME, 1);
    bench.aim(HOME, 1);
    assert_eq!(
        (bench.log(), bench.stands()),
        ("-birds -roads".into(), (2, Some(TroubleKind::CleanupFailed)))
    );
    bench.loader.shut_down(HOME, bench.now);
    bench.aim(HOME, 2);
    assert_eq!((bench.log(), bench.stands()), ("-nav -ground +ground".into(), (2, None)));
}

#[test]
fn content_is_shared_and_outlasts_its_pools_and_a_shutdown_forces_what_stalls() {
    let (mut bench, next_door) = (Bench::at(3), ChunkId::overworld(1, 0).into());
    let stock = |bench: &Bench| std::mem::take(&mut bench.game.0.lock().stock);
    bench.aim(next_door, 3);
    bench.aim(HOME, 4);
    let take = || bench.loadout.parts.take::<Arrows>("quiver").unwrap();
    drop([take(), take()]);
    drop(take());
    bench.aim(next_door, 1);
    assert_eq!(stock(&bench), ["loaded", "copied", "copied", "copied", "copy dropped", "copy dropped"]);

    bench.log();
    bench.fail(Some((Act::Clean, "ground", Fault::Stall)));
    bench.shut_down();
    bench.pass(4);
    assert_eq!((bench.log(), stock(&bench)), ("-birds -roads -nav -ground".into(), vec![]));
    bench.pass(1);
    assert_eq!((stock(&bench), bench.loader.progress(HOME)), (vec!["copy dropped", "unloaded"], None));
}

#[test]
fn a_worker_that_stops_cleans_sources_before_their_targets() {
    let mut bench = Bench::at(1);
    let units = ["region/c", "0,2", "0,1", "region/b", "region/a", "1,0"].map(|unit| unit.parse().unwrap());
    units.iter().for_each(|unit| bench.aim(*unit, 2));
    bench.loader.drain();
    units.iter().for_each(|unit| bench.loader.shut_down(*unit, bench.now));
    bench.run();
    while !bench.loader.wind_down(bench.now) {
        bench.run();
    }
    let diary = bench.game.0.lock();
    let cleaned = diary.lines.iter().filter(|line| line.act == Act::Clean).map(|line| line.unit.to_string());
    assert_eq!(
        Vec::from_iter(cleaned),
        ["overworld/1,0", "region/a", "overworld/0,1", "region/b", "overworld/0,2", "region/c"]
    );
}
