//! Counters that are raised by CAS, and bots. Both are paced, so that a small cluster is not just overloaded.

use std::{
    fmt, mem,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use anyhow::{bail, ensure};
use futures::future::try_join_all;
use leasehold_client::{Client, Outcome, Servers};
use leasehold_tests::counters::{self, Counter};
use serde::{Deserialize, Serialize};
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep},
};

use super::{
    Entrance,
    bots::{self, BOTS, Bot},
};

const COUNTERS: usize = 32;
pub const PACE: Duration = Duration::from_millis(100);

#[derive(Default, Serialize, Deserialize)]
pub struct Figures {
    changes: u64,
    pub failures: u64,
    pub last_failure: String,
    /// From a change's first attempt to its acknowledgement.
    longest_change: Duration,
    pub inputs: u64,
    pub longest_input: Duration,
    pub reconnections: usize,
}

impl Figures {
    pub const HEADINGS: &str = " changes  failed  longest ms  inputs  longest ms  reconnections";
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { changes, failures, inputs, reconnections, .. } = self;
        let [change, input] = [self.longest_change, self.longest_input].map(|wait| wait.as_millis());
        write!(f, "{changes:>8}{failures:>8}{change:>12}{inputs:>8}{input:>12}{reconnections:>15}")
    }
}

#[derive(Default)]
pub struct Progress {
    pub figures: Figures,
    pub is_stopping: bool,
    pub inputs: [u64; BOTS],
    changes: [u64; COUNTERS],
}

#[derive(Clone, Default)]
pub struct Board(Arc<Mutex<Progress>>);

impl Board {
    pub fn lock(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().expect("nobody panics with it")
    }

    fn fail(&self, cause: impl fmt::Debug) {
        let figures = &mut self.lock().figures;
        (figures.failures, figures.last_failure) = (figures.failures + 1, format!("{cause:?}"));
    }
}

pub struct Load {
    entrance: Entrance,
    servers: Servers,
    board: Board,
    running: JoinHandle<anyhow::Result<Vec<Counter>>>,
    acknowledged: Vec<Counter>,
}

impl Load {
    pub async fn start(entrance: Entrance) -> anyhow::Result<Self> {
        let (servers, board) = (Servers::with_token(&entrance.api, &entrance.api_token)?, Board::default());
        let (client, bots) = (servers.client(), bots::gather(&entrance, &servers).await?);
        let counters = try_join_all((0..COUNTERS).map(|index| count(index, client.clone(), board.clone())));
        let bots = try_join_all(bots.into_iter().map(|bot| Bot::play(bot, board.clone())));
        let calls = call_without_retry(servers.clone(), board.clone());
        let running = tokio::spawn(async {
            let (counters, turns, ()) = futures::try_join!(counters, bots, calls)?;
            ensure!(turns.iter().any(|turns| *turns > 2), "no bot kept crossing the border: {turns:?}");
            Ok(counters)
        });
        Ok(Self { entrance, servers, board, running, acknowledged: Vec::new() })
    }

    pub async fn advance(&mut self) -> anyhow::Result<Figures> {
        let counts = || {
            let progress = self.board.lock();
            [&progress.changes[..], &progress.inputs].concat()
        };
        let before = counts();
        while counts().iter().zip(&before).any(|(now, before)| *now < before + 3) {
            tokio::select! {
                ended = &mut self.running => bail!("the load has ended: {:?}", ended?.map(drop)),
                () = sleep(PACE) => {}
            }
        }
        Ok(mem::take(&mut self.board.lock().figures))
    }

    pub async fn stop(&mut self) -> anyhow::Result<()> {
        self.board.lock().is_stopping = true;
        self.acknowledged = (&mut self.running).await??;
        Ok(())
    }

    pub async fn verify(&self) -> anyhow::Result<()> {
        counters::audit(self.servers.pipeline(), &self.acknowledged).await;
        let inputs = self.board.lock().inputs;
        bots::verify(&self.entrance, inputs).await
    }
}

/// As a service with a plain gRPC client does.
async fn call_without_retry(servers: Servers, board: Board) -> anyhow::Result<()> {
    while !board.lock().is_stopping {
        match servers.send("player/bot-0", r#"{"grant": {"wood": 1}}"#, None).await {
            Ok(Ok(_)) => {}
            failed => board.fail(failed),
        }
        sleep(PACE).await;
    }
    Ok(())
}

async fn count(index: usize, client: Client, board: Board) -> anyhow::Result<Counter> {
    let mut counter = Counter::default();
    while !board.lock().is_stopping {
        let started = Instant::now();
        loop {
            let outcome = client.apply(counters::chunk(index), counter.raise()).await;
            if !matches!(outcome, Outcome::Applied(_) | Outcome::Conflict { .. }) {
                board.fail(&outcome);
            }
            if counter.settle(outcome) {
                break;
            }
        }
        {
            let Progress { figures, changes, .. } = &mut *board.lock();
            changes[index] += 1;
            figures.changes += 1;
            figures.longest_change = figures.longest_change.max(started.elapsed());
        }
        sleep(PACE).await;
    }
    Ok(counter)
}
