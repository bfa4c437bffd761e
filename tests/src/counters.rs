//! A load whose every lost, repeated or stale change shows.
//!
//! Each counter has one writer, which raises it by CAS. So a conflict means that an acknowledged change was
//! lost or that a retry was applied anew, unless the attempt before it ended in doubt.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use leasehold_client::{ChunkId, Expect, ObjectId, Op, Outcome, Pipeline, Version};
use tokio::{task::JoinHandle, time::Instant};

use crate::until;

pub const COUNTER: ObjectId = ObjectId(1);

pub fn chunk(index: usize) -> ChunkId {
    ChunkId::overworld(index as i32 % 8, index as i32 / 8)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counter {
    pub value: u32,
    version: Version,
    in_doubt: bool,
    /// Operations that ended unavailable or timed out.
    pub failures: u32,
}

impl Counter {
    pub fn raise(&self) -> Op {
        let expect = if self.value == 0 { Expect::Untouched } else { Expect::Value(self.value) };
        Op::cas(COUNTER, expect, Some((self.value + 1).into()))
    }

    /// Says whether the counter's value is now known.
    pub fn settle(&mut self, outcome: Outcome) -> bool {
        match outcome {
            Outcome::Applied(Some(ref entry)) | Outcome::Conflict { found: Some(ref entry), .. }
                if self.in_doubt || matches!(outcome, Outcome::Applied(_)) =>
            {
                assert!(
                    entry.value == self.value + 1 && entry.version > self.version,
                    "{entry:?} after {self:?}"
                );
                (self.value, self.version, self.in_doubt) = (entry.value, entry.version, false);
                return true;
            }
            Outcome::TimedOut(_) => self.in_doubt = true,
            Outcome::Unavailable(_) => {}
            other => panic!("{other:?} after {self:?}"),
        }
        self.failures += 1;
        false
    }
}

pub struct Counters {
    values: Arc<Vec<AtomicU32>>,
    stop: Arc<AtomicBool>,
    longest_wait_ms: Arc<AtomicU64>,
    task: JoinHandle<(Vec<Counter>, Pipeline<usize>)>,
}

impl Counters {
    /// One counter in each of `count` chunks.
    pub fn start(mut pipeline: Pipeline<usize>, count: usize) -> Self {
        let values = Arc::new(Vec::from_iter((0..count).map(|_| AtomicU32::new(0))));
        let stop = Arc::new(AtomicBool::new(false));
        let longest_wait_ms = Arc::new(AtomicU64::new(0));
        let (shown, stopped, longest) = (values.clone(), stop.clone(), longest_wait_ms.clone());
        let task = tokio::spawn(async move {
            let (mut counters, mut sent_at) = (vec![Counter::default(); count], vec![Instant::now(); count]);
            (0..count).for_each(|index| pipeline.submit(chunk(index), counters[index].raise(), index));
            while let Some((index, outcome)) = pipeline.next().await {
                let is_known = counters[index].settle(outcome);
                let waited = std::mem::replace(&mut sent_at[index], Instant::now()).elapsed();
                longest.fetch_max(waited.as_millis() as u64, Relaxed);
                shown[index].store(counters[index].value, Relaxed);
                if !is_known || !stopped.load(Relaxed) {
                    pipeline.submit(chunk(index), counters[index].raise(), index);
                }
            }
            (counters, pipeline)
        });
        Self { values, stop, longest_wait_ms, task }
    }

    /// Of the operations that have ended since the last call.
    pub fn take_longest_wait(&self) -> Duration {
        Duration::from_millis(self.longest_wait_ms.swap(0, Relaxed))
    }

    /// Waits until every counter has had changes that were sent after this call.
    pub async fn advance(&self) {
        let targets: Vec<_> = self.values.iter().map(|value| value.load(Relaxed) + 3).collect();
        until("every counter advances", async || {
            assert!(!self.task.is_finished(), "the load has failed");
            self.values.iter().zip(&targets).all(|(value, target)| value.load(Relaxed) >= *target)
        })
        .await;
    }

    /// Stops, and checks that the world has exactly what was acknowledged.
    pub async fn finish(self) -> Vec<Counter> {
        self.stop.store(true, Relaxed);
        let (counters, pipeline) = self.task.await.unwrap();
        audit(pipeline, &counters).await;
        counters
    }
}

pub async fn audit(mut pipeline: Pipeline<usize>, counters: &[Counter]) {
    (0..counters.len()).for_each(|index| pipeline.submit(chunk(index), Op::Get(COUNTER), index));
    let deadline = Instant::now() + crate::PATIENCE;
    while let Some((index, outcome)) = pipeline.next().await {
        match outcome {
            Outcome::Read(found) => {
                let acknowledged = (counters[index].value, counters[index].version);
                assert_eq!(found.map(|entry| (entry.value, entry.version)), Some(acknowledged));
            }
            _ if Instant::now() < deadline => pipeline.submit(chunk(index), Op::Get(COUNTER), index),
            failed => panic!("{failed:?}"),
        }
    }
}
