//! Random faults against real processes, under the checks of the seeded simulation.

mod faults;
pub mod growth;
mod guest;
pub mod overload;
mod rig;

use std::{fmt, path::Path, time::Duration};

use faults::{Faults, Storm};
use futures::{TryStreamExt, future::join_all};
use growth::{Growth, Samples};
use guest::Guest;
use leasehold_client::{ChunkId, Pipeline, Servers, StoredEntity};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rig::Rig;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    PATIENCE, eventually,
    fair::{self, Act, Books, GROUNDS, Programme},
    history::{History, Summary},
};

const CLIENTS: usize = 6;
const CLIENT_PAUSE: Duration = Duration::from_millis(500);
/// Short, so that many operations end with their outcome unknown.
const CLIENT_TIMEOUT: Duration = Duration::from_millis(1500);
const PLAYERS: usize = 3;
const LOOK_INTERVAL: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub postgres: bool,
    /// No new faults begin after this.
    pub length: Duration,
    pub seed: u64,
}

pub struct Report {
    pub faults: Faults,
    pub history: Summary,
    /// The peddlers' turns.
    pub acts: u64,
    pub inputs: u64,
    pub logins: usize,
    pub reconnections: usize,
    pub growth: Growth,
}

/// Prints each fault as it begins, and panics when a promise is broken. The seed picks the faults and the work,
/// but real processes never replay exactly.
///
/// Some checks block, so the proxies need a runtime with a thread to spare.
pub async fn run(binary: &Path, run: Run) -> Report {
    let mut random = StdRng::seed_from_u64(run.seed);
    let mut rig = Rig::start(binary, run.postgres).await;
    let (servers, programme) =
        (rig.cluster.servers(), Programme { peddlers: 6, acts: Act::BUSY.into(), pause_ms: 6000 });
    let mut checks = Checks { pipeline: servers.pipeline(), servers, programme };
    fair::open(&mut checks.pipeline, &checks.programme).await;
    let history = start_history(&rig, random.random());
    let guests = (0..PLAYERS).map(|index| Guest::new(index, rig.player_urls(index), random.random()));
    let closing = CancellationToken::new();
    let roaming = Vec::from_iter(guests.map(|guest| tokio::spawn(guest.roam(closing.clone()))));

    let (mut storm, mut samples) = (Storm::new(run.length, random), Samples::default());
    while !storm.is_over() {
        storm.strike(&mut rig).await;
        rig.await_recovery().await;
        history.advance().await;
        assert!(roaming.iter().all(|guest| !guest.is_finished()), "a player has failed");
        checks.audit().await;
        // Parcels are under way, so only what waiting cannot mend counts here.
        checks.objections().await;
        samples.add(storm.progress(), rig.readings().await);
    }

    closing.cancel();
    let history = history.finish().await;
    fair::close(&mut checks.pipeline).await;
    let mut guests =
        Vec::from_iter(join_all(roaming).await.into_iter().map(|guest| guest.expect("it played")));
    tokio::select! {
        () = checks.await_balance() => {}
        _ = join_all(guests.iter_mut().map(Guest::look_on)) => {}
    }
    while let Some(index) = guests.iter().position(Guest::is_playing) {
        let (leaving, staying) = guests[index..].split_first_mut().expect("it was just found");
        tokio::select! {
            () = leaving.compare_views_and_leave() => {}
            _ = join_all(staying.iter_mut().map(Guest::look_on)), if !staying.is_empty() => {}
        }
    }
    fair::clear_grounds(&mut checks.pipeline).await;
    rig.require_nothing_left_over().await;
    checks.audit().await;
    checks.await_balance().await;
    let entities = checks.entities().await;
    Report {
        faults: storm.faults,
        history,
        acts: entities.iter().map(|entity| u64::from(Books::purse(entity).turns)).sum(),
        inputs: guests.iter().map(|guest| guest.check(&entities)).sum(),
        logins: guests.iter().map(Guest::logins).sum(),
        reconnections: guests.iter().map(|guest| guest.reconnections).sum(),
        growth: samples.into_growth(),
    }
}

/// One chunk is the fair's, and the others are far apart, so that they go to different workers.
fn start_history(rig: &Rig, seed: u64) -> History {
    let pipeline = |index| {
        let servers = Servers::new(&rig.api_urls(index)).expect("the URLs are well formed");
        servers.with_timeout(CLIENT_TIMEOUT).pipeline()
    };
    let chunks = (1..=3).map(|index| ChunkId::overworld(100 * index, 0)).chain([GROUNDS[1]]);
    History::start((0..CLIENTS).map(pipeline).collect(), chunks.collect(), seed, CLIENT_PAUSE)
}

/// They go straight to the gateways, past the proxies.
struct Checks {
    servers: Servers,
    pipeline: Pipeline<()>,
    programme: Programme,
}

impl Checks {
    async fn entities(&self) -> Vec<StoredEntity> {
        let list = async || self.servers.entities().await.ok()?.try_collect().await.ok();
        eventually("the entities are listed", list).await
    }

    async fn objections(&mut self) -> Vec<String> {
        let books = Books::read(&mut self.pipeline, &self.programme).await;
        books.objections(&self.entities().await)
    }

    async fn await_balance(&mut self) {
        let deadline = Instant::now() + PATIENCE;
        while let objections @ [_, ..] = &self.objections().await[..] {
            assert!(Instant::now() < deadline, "the books do not balance: {objections:?}");
            sleep(LOOK_INTERVAL).await;
        }
    }

    async fn audit(&self) {
        let report = eventually("all workers answer an audit", async || {
            let report = self.servers.audit().await.ok()?;
            (!report.problems.iter().any(|problem| problem.ends_with("did not answer"))).then_some(report)
        })
        .await;
        assert!(report.problems.is_empty() && report.parked == 0, "{report:?}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { checked, unavailable, timed_out, longest_outage } = self.history;
        let kinds = Vec::from_iter(self.faults.iter().map(|(kind, count)| format!("{count} {kind}")));
        writeln!(f, "Faults survived: {} ({})", self.faults.values().sum::<u64>(), kinds.join(", "))?;
        writeln!(
            f,
            "Operations checked: {checked}, beside {timed_out} timed out and {unavailable} unavailable"
        )?;
        writeln!(f, "Longest outage of a chunk: {longest_outage:.1?}")?;
        let Self { acts, inputs, logins, reconnections, growth, .. } = self;
        writeln!(f, "The game's books balance after {acts} acts, and {inputs} inputs in {logins} sessions")?;
        write!(f, "Players reconnected {reconnections} times\n\n{growth}")
    }
}
