//! An operator bans players from all over the crowd.

use std::{collections::HashMap, time::Duration};

use anyhow::ensure;
use futures::{TryStreamExt, try_join};
use leasehold_client::{Login, PlayError, Player};
use leasehold_tests::Cluster;

use crate::features::{
    crowd::{Crowd, News},
    measure::{Load, Scale, Work, paced},
};

const REASON: &str = "for the benchmark";
const LONGEST_ALLOWED: Duration = Duration::from_secs(1);
/// Short, so that the banned are gone for nearly all of the measurement, as they are when the idle cost is taken.
const SPREE: Duration = Duration::from_millis(500);

pub struct Bans {
    crowd: Crowd,
    banned: Vec<usize>,
}

fn is_ban(error: Option<&PlayError>) -> bool {
    matches!(error, Some(PlayError::Closed { reason, .. }) if reason.contains(REASON))
}

impl Load for Bans {
    const TAKES_LEASES: bool = true;

    async fn prepare(world: &Cluster, Scale { size, usual }: Scale) -> anyhow::Result<Self> {
        Ok(Self {
            crowd: Crowd::join(world, size).await?,
            banned: (0..size).step_by(2 * size / usual).collect(),
        })
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        let servers = world.servers();
        let ban = async |number: usize| {
            Ok(servers.ban(&self.crowd.members[self.banned[number]].name, REASON, None).await?)
        };
        let listen = async {
            let mut closed = HashMap::new();
            while closed.len() < self.banned.len() {
                let heard = self.crowd.hear().await?;
                match (&heard.news, self.banned.binary_search(&heard.player)) {
                    (News::Ended(error), Ok(number)) if is_ban(error.downcast_ref()) => {
                        closed.insert(number, heard.at)
                    }
                    _ => return Err(heard.unexpected()),
                };
            }
            Ok(closed)
        };
        let moderate = async {
            let (asked, closed) = try_join!(paced(self.banned.len(), SPREE, ban), listen)?;
            Ok(closed.into_iter().map(|(number, at)| at - asked[number]).collect())
        };
        let work = Work::time(world, moderate).await?;
        let longest = work.latencies.iter().max().copied().unwrap_or_default();
        ensure!(longest < LONGEST_ALLOWED, "a ban took {longest:?} to close its connection");
        Ok(work)
    }

    async fn check(&mut self, world: &Cluster) -> anyhow::Result<()> {
        let listed = world.servers().bans().await?.try_collect::<Vec<_>>().await?.len();
        ensure!(listed == self.banned.len(), "{listed} of {} bans are in force", self.banned.len());
        let guest = self.crowd.members[self.banned[0]].name.trim_start_matches("guest:");
        let refusal = Player::join(&world.player_urls[0], Login::guest(guest)).await.err();
        ensure!(is_ban(refusal.as_ref()), "a banned player's login got {refusal:?}");
        self.crowd.require_silence()
    }
}
