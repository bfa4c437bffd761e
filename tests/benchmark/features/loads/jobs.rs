//! Each player keeps a few jobs outstanding, and queues another for each result.

use std::{collections::HashMap, time::Instant};

use anyhow::ensure;
use leasehold_tests::Cluster;

use super::total;
use crate::features::{
    crowd::{Crowd, News},
    game::{Event, Input},
    measure::{Load, Scale, WORK, Work},
};

const JOBS_PER_PLAYER: usize = 10;

pub struct Jobs {
    crowd: Crowd,
    outstanding: usize,
    queued: usize,
}

impl Jobs {
    /// Gives the task's number, and when it was queued.
    fn queue(&mut self, player: usize) -> (usize, Instant) {
        self.queued += 1;
        self.crowd.send(player, Input::Queue(self.queued));
        (self.queued, Instant::now())
    }
}

impl Load for Jobs {
    const TAKES_LEASES: bool = true;

    async fn prepare(world: &Cluster, Scale { size, .. }: Scale) -> anyhow::Result<Self> {
        Ok(Self {
            crowd: Crowd::join(world, size.div_ceil(JOBS_PER_PLAYER)).await?,
            outstanding: size,
            queued: 0,
        })
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        let keep_busy = async {
            let (end, mut latencies) = (Instant::now() + WORK, Vec::new());
            let mut open: HashMap<_, _> =
                (0..self.outstanding).map(|index| self.queue(index / JOBS_PER_PLAYER)).collect();
            while !open.is_empty() {
                let heard = self.crowd.hear().await?;
                let News::Event(Event::Done(task)) = &heard.news else { return Err(heard.unexpected()) };
                latencies.push(heard.at - open.remove(task).ok_or_else(|| heard.unexpected())?);
                open.extend((heard.at < end).then(|| self.queue(heard.player)));
            }
            Ok(latencies)
        };
        Work::time(world, keep_busy).await
    }

    async fn check(&mut self, world: &Cluster) -> anyhow::Result<()> {
        let results = total(world, |own| own.received).await?;
        ensure!(results == self.queued as u64, "{} jobs had {results} results", self.queued);
        self.crowd.require_silence()
    }
}
