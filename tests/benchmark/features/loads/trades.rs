//! Each player keeps one exchange going with a partner half the crowd away.

use std::time::Instant;

use anyhow::ensure;
use leasehold_tests::Cluster;

use super::total;
use crate::features::{
    crowd::{Crowd, News},
    game::{Event, Input, STARTING_COINS},
    measure::{Load, Scale, WORK, Work},
};

pub struct Trades {
    crowd: Crowd,
    done: u64,
}

impl Load for Trades {
    const TAKES_LEASES: bool = true;

    async fn prepare(world: &Cluster, scale: Scale) -> anyhow::Result<Self> {
        Ok(Self { crowd: Crowd::join(world, scale.size).await?, done: 0 })
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        let (crowd, traders) = (&self.crowd, self.crowd.members.len());
        let offer = |player| {
            crowd.send(player, Input::Trade(crowd.members[(player + traders / 2) % traders].avatar));
            Some(Instant::now())
        };
        let trade = async {
            let (end, mut latencies, mut open) = (Instant::now() + WORK, Vec::new(), traders);
            let mut offered_at: Vec<_> = (0..traders).map(offer).collect();
            while open > 0 {
                let heard = crowd.hear().await?;
                let (News::Event(Event::Traded), Some(start)) =
                    (&heard.news, offered_at[heard.player].take())
                else {
                    return Err(heard.unexpected());
                };
                latencies.push(heard.at - start);
                if heard.at < end {
                    offered_at[heard.player] = offer(heard.player);
                } else {
                    open -= 1;
                }
            }
            Ok(latencies)
        };
        let work = Work::time(world, trade).await?;
        self.done = work.latencies.len() as u64;
        Ok(work)
    }

    async fn check(&mut self, world: &Cluster) -> anyhow::Result<()> {
        let (coins, deliveries) =
            (total(world, |own| own.coins).await?, total(world, |own| own.received).await?);
        let minted = STARTING_COINS * self.crowd.members.len() as u64;
        ensure!(coins == minted, "{minted} coins have become {coins}");
        ensure!(deliveries == 2 * self.done, "{} trades made {deliveries} deliveries", self.done);
        self.crowd.require_silence()
    }
}
