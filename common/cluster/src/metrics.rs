//! Every figure that a role exports. Prometheus writes `_` for `.`, and adds `_seconds` and `_total`.

use std::sync::LazyLock;

pub use opentelemetry::KeyValue;
use opentelemetry::{
    global,
    metrics::{Counter, Gauge, Histogram},
};

const SECONDS: [f64; 14] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];

macro_rules! instruments {
    ($($(#[doc = $help:literal])+ $name:ident: $kind:ident = $exported:literal;)*) => {
        $($(#[doc = $help])+
        pub static $name: LazyLock<instruments!(@type $kind)> = LazyLock::new(|| {
            let meter = global::meter("leasehold");
            instruments!(@builder $kind, meter, $exported).with_description(concat!($($help),+).trim()).build()
        });)*
    };
    (@type count) => { Counter<u64> };
    (@type level) => { Gauge<f64> };
    (@type seconds) => { Histogram<f64> };
    (@builder count, $meter:ident, $exported:literal) => { $meter.u64_counter($exported) };
    (@builder level, $meter:ident, $exported:literal) => { $meter.f64_gauge($exported) };
    (@builder seconds, $meter:ident, $exported:literal) => {
        $meter.f64_histogram($exported).with_unit("s").with_boundaries(SECONDS.into())
    };
}

instruments! {
    /// How long a worker's tick takes.
    TICK_TIME: seconds = "leasehold.worker.tick";
    /// From sending a commit to its receipt.
    COMMIT_TIME: seconds = "leasehold.worker.commit";
    /// The share of the last seconds in which a worker was busy, by `worker`.
    WORKER_LOAD: level = "leasehold.worker.load";
    /// The live units of a worker, by `worker`.
    UNITS: level = "leasehold.worker.units";
    /// The entities of a worker, by `worker`.
    ENTITIES: level = "leasehold.worker.entities";
    /// Requests that workers have decided.
    REQUESTS: count = "leasehold.worker.requests";

    /// 1 on the leader, and 0 on a standby.
    LEADS: level = "leasehold.coordinator.leads";
    /// The workers that the leader knows, and 0 on a standby.
    WORKERS: level = "leasehold.coordinator.workers";
    /// The leases that the leader has given, and 0 on a standby.
    LEASES: level = "leasehold.coordinator.leases";
    /// Units that were moved, by `reason`: balance, drain or failover.
    MOVES: count = "leasehold.coordinator.moves";
    /// Workers that were evicted while they had leases.
    FAILOVERS: count = "leasehold.coordinator.failovers";
    /// From a dead worker's last sign of life until all its units ran again.
    FAILOVER_TIME: seconds = "leasehold.coordinator.failover";

    /// The players who are connected to a gateway.
    PLAYERS: level = "leasehold.gateway.players";
    /// Frames that were sent to players.
    FRAMES: count = "leasehold.gateway.frames";
    /// The bytes of those frames.
    FRAME_BYTES: count = "leasehold.gateway.frame_bytes";
    /// How long it takes to make and send one tick's frames.
    FANOUT_TIME: seconds = "leasehold.gateway.fanout";
    /// Players' connections that a gateway closed or refused, by `reason`.
    DROPS: count = "leasehold.gateway.drops";

    /// Calls and connections that a gRPC port refused, by `reason`.
    REFUSED_CALLS: count = "leasehold.refusals";
    /// Panics, each of which cost one step of game code or else a process.
    PANICS: count = "leasehold.panics";
}

/// Adds one to a counter that is split by `reason`.
pub fn count(counter: &Counter<u64>, reason: &'static str) {
    counter.add(1, &[KeyValue::new("reason", reason)]);
}
