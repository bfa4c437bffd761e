//! One seed from start to end: work under faults, recovery, and the checks.

use std::time::Duration;

use futures::{
    FutureExt, TryStreamExt,
    future::{OptionFuture, join_all, join3},
};
use leasehold::{ChunkId, Random, RngExt};
use leasehold_client::{DEFAULT_TIMEOUT, Pipeline, StoredEntity};
use leasehold_store::Counts;
use leasehold_testkit::Cluster;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{
    Tally, operators,
    roles::{Role, Roles},
    scenario::Scenario,
    visitor::Visitor,
};
use crate::{
    PATIENCE, eventually,
    fair::{self, Books, GROUNDS},
    history::History,
    until,
};

/// Only the clients keep it loaded.
const LONELY: ChunkId = ChunkId::overworld(40, 0);
const LOOK_INTERVAL: Duration = Duration::from_millis(400);
/// Shorter than a failover, so that some outcomes stay unknown.
const SHORT_TIMEOUT: Duration = Duration::from_secs(1);

pub async fn run(cluster: &Cluster, scenario: &Scenario) -> Tally {
    let (began, mut random) = (Instant::now(), cluster.random());
    let roles = Roles::start_all(cluster, &scenario.roles, scenario.world_file());
    let (mut pipeline, (clients, pause)) = (roles.pipeline(SHORT_TIMEOUT), scenario.clients);
    fair::open(&mut pipeline, &scenario.programme).await;
    let pipelines = (0..clients)
        .map(|_| roles.pipeline(if random.random() { SHORT_TIMEOUT } else { DEFAULT_TIMEOUT }))
        .collect();
    let history = History::start(pipelines, vec![GROUNDS[1], LONELY], random.random(), pause);
    let mut visitors =
        Vec::from_iter((0..scenario.players).map(|index| Visitor::new(&roles, format!("p{index}"))));

    let closing = CancellationToken::new();
    let roaming =
        join_all(visitors.iter_mut().map(|visitor| visitor.roam(&scenario.programme.acts, &closing)));
    let storm = async {
        let _ends_roaming = closing.drop_guard_ref();
        endure(&roles, scenario).await;
        let calm_since = Instant::now();
        futures::join!(history.advance(), fair::close(&mut pipeline));
        let recovery = calm_since.elapsed();
        until("every role is ready", async || roles.are_ready()).await;
        (history.finish().await, recovery)
    };
    let ((summary, recovery), _) = futures::join!(storm, roaming);

    let rest = async {
        if scenario.holds_demands {
            until("a demand is met", async || operators::demand_once(&roles, &mut random).await).await;
        }
        settle(&roles, scenario, &mut pipeline, &mut random).await
    };
    let onlookers =
        join_all(visitors.iter_mut().map(Visitor::look_on)).then(|_| std::future::pending::<()>());
    let books = tokio::select! {
        biased;
        books = rest => books,
        () = onlookers => unreachable!("they look on for good"),
    };
    for index in 0..visitors.len() {
        let (leaving, staying) = visitors[index..].split_first_mut().expect("it is in range");
        tokio::select! {
            biased;
            () = async { leaving.compare_views_and_leave(&entities(&roles, &mut random).await).await } => {}
            () = join_all(staying.iter_mut().map(Visitor::look_on)).then(|_| std::future::pending()) => {}
        }
    }

    fair::clear_grounds(&mut pipeline).await;
    require_nothing_left_over(
        cluster,
        scenario.roles.iter().filter(|role| matches!(role, Role::Worker(_))).count(),
    )
    .await;
    let entities = entities(&roles, &mut random).await;
    assert_eq!(books.objections(&entities), [""; 0]);
    for visitor in &visitors {
        let name = format!("guest:{}", visitor.name());
        let avatars = Vec::from_iter(entities.iter().filter(|entity| entity.player == name));
        assert_eq!(avatars.len(), 1, "{name} has one avatar");
        visitor.check(&Books::purse(avatars[0]));
    }
    eventually("the audit holds", async || operators::audit_once(&roles, &mut random).await).await;
    let purses = entities.iter().map(Books::purse);
    Tally {
        faults: scenario.incidents.len() as u64,
        operations: summary.checked,
        acts: purses.map(|purse| u64::from(purse.turns) + purse.errands.values().sum::<u64>()).sum(),
        skips: cluster.store().roster().await.expect("the store is in memory").time.calendar.skips(),
        simulated: began.elapsed(),
        recovery,
        fingerprint: cluster.network().fingerprint(),
    }
}

async fn endure(roles: &Roles<'_>, scenario: &Scenario) {
    let random = || roles.cluster.random();
    let operators = join3(
        OptionFuture::from(scenario.holds_demands.then(|| operators::demand(roles, random()))),
        OptionFuture::from(scenario.skips_time.then(|| operators::skip_time(roles, random()))),
        OptionFuture::from(scenario.audits.then(|| operators::audit(roles, random()))),
    );
    tokio::select! {
        biased;
        _ = join_all(scenario.incidents.iter().map(|incident| incident.happen(roles))) => {}
        () = operators.then(|_| std::future::pending()) => {}
    }
}

/// Waits until all that was under way has arrived.
async fn settle(
    roles: &Roles<'_>,
    scenario: &Scenario,
    pipeline: &mut Pipeline<()>,
    random: &mut Random,
) -> Books {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let books = Books::read(pipeline, &scenario.programme).await;
        let objections = books.objections(&entities(roles, random).await);
        let Counts { parcels, .. } = counts(roles.cluster).await;
        if objections.is_empty() && parcels == 0 {
            return books;
        }
        assert!(Instant::now() < deadline, "{parcels} parcels wait, and the books say {objections:?}");
        sleep(LOOK_INTERVAL).await;
    }
}

async fn entities(roles: &Roles<'_>, random: &mut Random) -> Vec<StoredEntity> {
    eventually("the entities are listed", async || {
        let leader = roles.any_gateway(random).leader().ok()?;
        leader.entities(Default::default()).map_ok(|page| page.entities).try_concat().await.ok()
    })
    .await
}

async fn counts(cluster: &Cluster) -> Counts {
    cluster.store().counts().await.expect("the store is in memory")
}

/// No claim, parcel or journal, no key but those of live roles, and no record of an exchange or demand.
async fn require_nothing_left_over(cluster: &Cluster, workers: usize) {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let Counts { claims, parcels, journal_records, .. } = counts(cluster).await;
        let keys = cluster.directory().contents().await;
        let is_lasting = |key: &str| {
            ["world", "leader", "candidates/", "present/"].iter().any(|kind| key.starts_with(kind))
        };
        let (listed, keys): (Vec<_>, Vec<_>) =
            keys.iter().filter(|(key, _)| !is_lasting(key)).partition(|(key, _)| key.starts_with("workers/"));
        if claims + parcels + journal_records == 0 && keys.is_empty() && listed.len() == workers {
            break;
        }
        let left = format_args!(
            "{claims} claims, {parcels} parcels, {journal_records} records, {keys:?} and {listed:?}"
        );
        assert!(Instant::now() < deadline, "left over are {left}");
        sleep(LOOK_INTERVAL).await;
    }
    fair::require_no_ended_records(&**cluster.store()).await;
}
