use std::{num::NonZero, time::Instant};

use leasehold_tests::seeds::{Tally, run_all};

const SEEDS_PER_LINE: u64 = 2000;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 0)]
    first: u64,
    #[arg(long, default_value_t = 100_000)]
    count: u64,
    #[arg(long, default_value_t = std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN))]
    threads: NonZero<usize>,
    /// Stops after this many have failed.
    #[arg(long, default_value_t = 20)]
    failures: usize,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let (began, mut total, mut passed, mut failed) = (Instant::now(), Tally::default(), 0, Vec::new());
    let tell = |passed: u64, Tally { faults, operations, acts, skips, simulated, recovery, .. }: Tally| {
        println!(
            "{passed} seeds passed in {:.0?}: {faults} faults, {operations} operations checked, {acts} acts, \
             {skips} skips, {:.1} simulated hours, longest recovery {recovery:.1?}",
            began.elapsed(),
            simulated.as_secs_f64() / 3600.0,
        );
    };
    run_all((options.first..).take(options.count as usize), options.threads.get(), |seed, result| {
        match result {
            Ok(tally) => {
                total.add(tally);
                passed += 1;
                if passed % SEEDS_PER_LINE == 0 && passed < options.count {
                    tell(passed, total);
                }
            }
            Err(failure) => {
                println!("seed {seed} fails: {failure}");
                failed.push(seed);
            }
        }
        failed.len() < options.failures
    });
    tell(passed, total);
    anyhow::ensure!(failed.is_empty(), "these seeds fail: {failed:?}");
    Ok(())
}
