use leasehold_tests::seeds::{Tally, run, run_all};

/// Each has failed, for a fault of the product or of the simulation.
const FAILED_ONCE: &[u64] = &[
    195, 849, 1314, 1476, 1480, 1770, 2019, 2199, 2373, 2401, 2814, 3619, 3648, 3786, 4268, 4279, 4311, 4615,
    4692, 5530, 5626, 5798, 6063, 6288, 6731, 9061, 10741, 20815, 31387, 32783, 58417, 60179, 62839, 68977,
    72703, 72807, 76640, 78514, 81543, 92165, 99104, 99886,
];

#[test]
fn the_promises_hold_under_each_seeds_faults() {
    let mut total = Tally::default();
    run_all(FAILED_ONCE.iter().copied().chain(0..200), 2, |seed, result| {
        let tally = result.unwrap_or_else(|failure| panic!("seed {seed} fails: {failure}"));
        total.add(tally);
        true
    });
    assert!(
        total.operations > 2000 && total.acts > 1000 && total.skips > 6,
        "too little was tried: {total:?}"
    );
}

#[test]
fn a_seed_replays_exactly() {
    let runs = Vec::from_iter((1000..1005).map(run));
    assert_eq!(Vec::from_iter((1000..1005).map(run)), runs);
    assert_ne!(runs[0], runs[1]);
}
