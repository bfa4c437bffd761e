use std::time::Duration;

use leasehold_tests::chaos::overload::{self, Load};

/// Longer than the default deadline, so that queues fill.
const LENGTH: Duration = Duration::from_secs(9);
const MEMORY_GROWTH: u64 = 32 << 20;

async fn withstand(load: Load, named_cause: &str) {
    let report = overload::run(crate::BINARY.as_ref(), load, LENGTH).await;
    assert!(!report.was_worker_evicted && report.thirds.iter().all(|third| third.done > 0), "{report}");
    let clear = report.total.refused.iter().filter(|(reason, _)| reason.contains(named_cause));
    assert!(clear.map(|(_, count)| count).sum::<u64>() > 2 * report.total.timed_out, "{report}");
    assert!(report.memory.iter().all(|(_, bytes)| bytes[3] < bytes[0] + MEMORY_GROWTH), "{report}");
    assert_eq!(report.afterwards.done, report.afterwards.offered, "{report}");
}

#[tokio::test]
async fn ten_times_the_capacity_on_the_api_is_refused_and_passes() {
    withstand(Load::Api, "overloaded").await;
}

#[tokio::test]
async fn ten_times_the_capacity_in_inputs_is_refused_and_passes() {
    withstand(Load::Players, "256 uncommitted").await;
}
