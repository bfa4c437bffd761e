//! A worker's load, and the other figures that it exports each second.

use std::time::Duration;

use leasehold_cluster::metrics::{self, KeyValue};
use tokio::time::Instant;

use crate::{machine::Machine, meter::BusyTime};

const INTERVAL: Duration = Duration::from_secs(1);
/// The weight of the latest interval in the load.
const SMOOTHING: f64 = 0.4;

pub struct Gauges {
    pub busy: BusyTime,
    /// The share of the last seconds in which the worker was busy.
    pub load: f64,
    label: [KeyValue; 1],
    read_at: Instant,
}

impl Gauges {
    pub fn new(worker: &str) -> Self {
        let label = [KeyValue::new("worker", worker.to_owned())];
        Self { busy: BusyTime::default(), load: 0.0, label, read_at: Instant::now() }
    }

    pub fn follow(&mut self, machine: &mut Machine, now: Instant) {
        if now - self.read_at >= INTERVAL {
            let busy = self.busy.take().div_duration_f64(now - std::mem::replace(&mut self.read_at, now));
            self.load += (busy.min(1.0) - self.load) * SMOOTHING;
            self.record(self.load, machine.live_units_and_entities());
            metrics::REQUESTS.add(machine.take_decided(), &[]);
        }
    }

    fn record(&self, load: f64, (units, entities): (usize, usize)) {
        metrics::WORKER_LOAD.record(load, &self.label);
        metrics::UNITS.record(units as f64, &self.label);
        metrics::ENTITIES.record(entities as f64, &self.label);
    }
}

impl Drop for Gauges {
    fn drop(&mut self) {
        self.record(0.0, (0, 0));
    }
}
