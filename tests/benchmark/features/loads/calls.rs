//! Services grant coins under idempotency keys, one call at a time each. Some calls repeat an old key.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::future::try_join_all;
use leasehold_client::Servers;
use leasehold_tests::Cluster;

use super::call;
use crate::features::{
    game::Call,
    measure::{Load, Scale, WORK, Work},
};

const KEYS_PER_CALLER: u64 = 100;
const CALLS_PER_REPEAT: u64 = 10;

pub struct Calls(Vec<Caller>);

/// It alone grants to its account, so the reply to its nth key is always n.
struct Caller {
    servers: Servers,
    account: String,
    granted: u64,
}

impl Caller {
    async fn grant(&mut self, number: u64) -> anyhow::Result<()> {
        let key = format!("{}:{number}", self.account);
        let balance: u64 = call(&self.servers, &self.account, &Call::Grant(1), Some(&key)).await?;
        ensure!(balance == number, "the key {key} got the reply {balance}");
        self.granted = self.granted.max(number);
        Ok(())
    }

    async fn keep_calling(&mut self) -> anyhow::Result<Vec<Duration>> {
        let (end, mut latencies) = (Instant::now() + WORK, Vec::new());
        while Instant::now() < end {
            let (start, made) = (Instant::now(), latencies.len() as u64 + 1);
            let is_repeat = made.is_multiple_of(CALLS_PER_REPEAT);
            self.grant(if is_repeat { made / CALLS_PER_REPEAT } else { self.granted + 1 }).await?;
            latencies.push(start.elapsed());
        }
        Ok(latencies)
    }
}

impl Load for Calls {
    const TAKES_LEASES: bool = true;

    async fn prepare(world: &Cluster, scale: Scale) -> anyhow::Result<Self> {
        let servers = world.servers();
        let with_history = async |index| {
            let account = format!("record/account/{index}");
            let mut caller = Caller { servers: servers.clone(), account, granted: 0 };
            for number in 1..=KEYS_PER_CALLER {
                caller.grant(number).await?;
            }
            anyhow::Ok(caller)
        };
        Ok(Self(try_join_all((0..(scale.size as u64).div_ceil(KEYS_PER_CALLER)).map(with_history)).await?))
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        let calls = async { Ok(try_join_all(self.0.iter_mut().map(Caller::keep_calling)).await?.concat()) };
        Work::time(world, calls).await
    }

    /// One more grant shows each balance.
    async fn check(&mut self, _: &Cluster) -> anyhow::Result<()> {
        try_join_all(self.0.iter_mut().map(|caller| caller.grant(caller.granted + 1))).await.map(drop)
    }
}
