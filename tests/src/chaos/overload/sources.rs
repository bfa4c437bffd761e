//! Those who offer the work.

use std::collections::BTreeMap;

use futures::{TryStreamExt, future::join_all};
use leasehold_client::{Login, Op, Outcome, Pipeline, PlayError, Player};

use super::mill::{FLOUR, GRAIN};
use crate::{Cluster, counters::chunk, eventually};

const SERVICES: usize = 4;
const CHUNKS: usize = 32;
/// Enough that none reaches the limit on one player's inputs a second.
const PLAYERS: usize = 24;

#[derive(Debug, Default)]
pub struct Tally {
    pub offered: u64,
    pub done: u64,
    /// What is known not to have applied, by the reason given.
    pub refused: BTreeMap<String, u64>,
    pub timed_out: u64,
}

impl Tally {
    fn refuse(&mut self, reason: String) {
        *self.refused.entry(reason).or_default() += 1;
    }

    pub fn refusals(&self) -> u64 {
        self.refused.values().sum()
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.offered += other.offered;
        self.done += other.done;
        self.timed_out += other.timed_out;
        for (reason, count) in &other.refused {
            *self.refused.entry(reason.clone()).or_default() += count;
        }
        self
    }
}

pub trait Source: Sized {
    async fn connect_all(cluster: &Cluster) -> Vec<Self>;
    /// How many steps the world has run.
    async fn stored(cluster: &Cluster) -> u64;
    async fn offer(&mut self, tally: &mut Tally);
    /// Waits for news. Cancel safe.
    async fn hear(&mut self, tally: &mut Tally);
    fn open(&self) -> u64;
}

pub struct Service {
    pipeline: Pipeline<()>,
    turn: usize,
    open: u64,
}

impl Source for Service {
    async fn connect_all(cluster: &Cluster) -> Vec<Self> {
        let service = |turn| Self { pipeline: cluster.servers().pipeline(), turn, open: 0 };
        (0..SERVICES).map(service).collect()
    }

    async fn stored(cluster: &Cluster) -> u64 {
        let client = cluster.client();
        let flour = async |index| match client.get(chunk(index), FLOUR).await {
            Outcome::Read(found) => Some(found.map_or(0, |entry| u64::from(entry.value))),
            _ => None,
        };
        eventually("the chunks answer", async || join_all((0..CHUNKS).map(&flour)).await.into_iter().sum())
            .await
    }

    async fn offer(&mut self, _: &mut Tally) {
        (self.turn, self.open) = (self.turn + 1, self.open + 1);
        self.pipeline.submit(chunk(self.turn % CHUNKS), Op::set(GRAIN, 1), ());
    }

    async fn hear(&mut self, tally: &mut Tally) {
        let Some(((), outcome)) = self.pipeline.next().await else { return std::future::pending().await };
        self.open -= 1;
        match outcome {
            Outcome::Applied(_) => tally.done += 1,
            Outcome::Unavailable(reason) => tally.refuse(reason),
            Outcome::TimedOut(_) => tally.timed_out += 1,
            other => panic!("{other:?}"),
        }
    }

    fn open(&self) -> u64 {
        self.open
    }
}

pub struct Masher {
    player: Player,
    sent: u64,
    committed: u64,
}

impl Source for Masher {
    async fn connect_all(cluster: &Cluster) -> Vec<Self> {
        let join = async |index| {
            let player = Player::join(&cluster.player_urls[0], Login::guest(format!("p{index}"))).await;
            Self { player: player.expect("it logs in"), sent: 0, committed: 0 }
        };
        join_all((0..PLAYERS).map(join)).await
    }

    async fn stored(cluster: &Cluster) -> u64 {
        let avatars = cluster.servers().entities().await.expect("they are listed");
        let counts = avatars.map_ok(|avatar| avatar.private_json.parse::<u64>().expect("it is a count"));
        counts.try_collect::<Vec<_>>().await.expect("they are listed").into_iter().sum()
    }

    async fn offer(&mut self, tally: &mut Tally) {
        match self.player.send(&()).await {
            Ok(number) => self.sent = number,
            Err(refusal @ PlayError::Input(_)) => tally.refuse(refusal.to_string()),
            Err(error) => panic!("{error}"),
        }
    }

    async fn hear(&mut self, tally: &mut Tally) {
        self.player.next().await.expect("overload ends no session");
        let committed = self.player.scene().committed;
        tally.done += committed - std::mem::replace(&mut self.committed, committed);
    }

    fn open(&self) -> u64 {
        self.sent - self.committed
    }
}
