use std::time::Duration;

use leasehold_tests::chaos::{
    self, Run,
    growth::{Measure, Samples},
};

async fn survive(postgres: bool) {
    let run = Run { postgres, length: Duration::from_secs(12), seed: rand::random() };
    println!("{run:?}");
    let report = chaos::run(crate::BINARY.as_ref(), run).await;
    let is_exercised = !report.faults.is_empty() && report.history.checked > 0 && report.inputs > 0;
    assert!(is_exercised && report.acts > 0, "{report}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn random_faults_break_no_promise_on_redb() {
    survive(false).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn random_faults_break_no_promise_on_postgres() {
    survive(true).await;
}

#[test]
fn a_leak_is_told_from_warming_up_and_from_a_spike() {
    let mut samples = Samples::default();
    for step in 0..30 {
        let values =
            [("leaking", 20 + step), ("warming", 20 + step.min(9)), ("spiking", 20 + step / 29 * 99)];
        let readings = values.map(|(name, value)| ((name.into(), Measure::Descriptors), value));
        samples.add(step as f64 / 30.0, readings.into());
    }
    assert_eq!(samples.into_growth().rising(), [&("leaking".into(), Measure::Descriptors)]);
}
