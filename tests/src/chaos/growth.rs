//! Whether memory, descriptors and files stay flat over a run.

use std::{collections::BTreeMap, fmt};

const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Memory,
    /// Of a process that is restarted now and then. It depends on when that last was.
    MemorySinceRestart,
    Descriptors,
    Size,
    Records,
}

impl Measure {
    /// The most that it may be in the last third of a run, given the second. The first is for warming up.
    fn ceiling(self, before: u64) -> u64 {
        match self {
            Self::Memory => before + before / 20 + MIB,
            Self::MemorySinceRestart => before + before / 5,
            Self::Descriptors | Self::Records => before + before / 10 + 3,
            Self::Size => before + before / 10 + MIB,
        }
    }

    fn show(self, value: u64) -> String {
        match self {
            Self::Descriptors | Self::Records => value.to_string(),
            _ => format!("{:.2} MiB", value as f64 / MIB as f64),
        }
    }
}

/// Whose it is, and of what.
type Gauge = (String, Measure);
pub type Reading = (Gauge, u64);

#[derive(Default)]
pub struct Samples(BTreeMap<Gauge, [Vec<u64>; 3]>);

impl Samples {
    /// `progress` is the share of the run that has passed.
    pub fn add(&mut self, progress: f64, readings: Vec<Reading>) {
        let third = ((3.0 * progress) as usize).min(2);
        readings.into_iter().for_each(|(gauge, value)| self.0.entry(gauge).or_default()[third].push(value));
    }

    pub fn into_growth(self) -> Growth {
        let median = |mut values: Vec<u64>| {
            values.sort_unstable();
            values.get(values.len() / 2).copied()
        };
        Growth(self.0.into_iter().map(|(gauge, thirds)| (gauge, thirds.map(median))).collect())
    }
}

/// The median of each third of a run. A short run may have no sample in one.
pub struct Growth(BTreeMap<Gauge, [Option<u64>; 3]>);

impl Growth {
    /// What is not shown to be flat.
    pub fn rising(&self) -> Vec<&Gauge> {
        let is_flat = |measure: Measure, [_, second, last]: [Option<u64>; 3]| {
            second.zip(last).is_some_and(|(second, last)| last <= measure.ceiling(second))
        };
        self.0.iter().filter(|(gauge, thirds)| !is_flat(gauge.1, **thirds)).map(|(gauge, _)| gauge).collect()
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Median | First third | Second | Last |\n| --- | --- | --- | --- |")?;
        self.0.iter().try_for_each(|((owner, measure), thirds)| {
            let thirds = thirds.map(|median| median.map_or("-".into(), |median| measure.show(median)));
            writeln!(f, "| {measure:?} of {owner} | {} |", thirds.join(" | "))
        })
    }
}
