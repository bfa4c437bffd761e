//! What a seed picks. Each leaves out many kinds of work and fault, so that the rest meet more often.

use std::time::Duration;

use leasehold::{Game, Random, RngExt};
use rand::seq::{IndexedRandom, IteratorRandom};

use super::{
    faults::{Fault, Incident},
    roles::{Place, Role},
};
use crate::fair::{Act, Fair, Programme};

#[derive(Debug)]
pub struct Scenario {
    pub roles: Vec<Role>,
    pub tick_hz: u32,
    pub programme: Programme,
    /// Those that read and change entries, and their longest pause.
    pub clients: (usize, Duration),
    pub players: usize,
    pub holds_demands: bool,
    pub skips_time: bool,
    pub audits: bool,
    pub incidents: Vec<Incident>,
}

impl Scenario {
    pub fn pick(random: &mut Random) -> Self {
        // One in twenty is several times the usual size and length.
        let scale = if random.random_bool(0.05) { 3 } else { 1 };
        let mut roles = Vec::from_iter((0..random.random_range(1..=2 + scale)).map(Role::Worker));
        roles.extend((0..random.random_range(1..=2 + scale / 3)).map(Role::Coordinator));
        roles.extend((0..random.random_range(1..=2)).map(Role::Gateway));
        let acts = Vec::from_iter(Act::BUSY.into_iter().filter(|_| random.random_bool(0.4)));
        let peddlers = if random.random_bool(0.75) { random.random_range(2..=2 + scale as u32) } else { 0 };
        let kinds = Vec::from_iter((0..random.random_range(1..=3)).map(|_| random.random_range(..KINDS)));
        let incidents = (0..random.random_range(1..=4 * scale)).map(|_| Incident {
            at: millis(random, 0..2000 * scale as u64),
            lasts: if random.random_bool(0.5) { millis(random, 0..400) } else { millis(random, 400..5000) },
            fault: pick_fault(*kinds.choose(random).expect("there is one"), &roles, random),
        });
        Self {
            incidents: incidents.collect(),
            roles,
            tick_hz: *[5, 5, 10, 20].choose(random).expect("there are some"),
            programme: Programme { peddlers, acts, pause_ms: random.random_range(300..2000) },
            clients: (random.random_range(2..=2 + scale), millis(random, 100..1000)),
            players: if random.random_bool(0.4) { random.random_range(1..=1 + scale) } else { 0 },
            holds_demands: random.random_bool(0.2),
            skips_time: random.random_bool(0.2),
            audits: random.random_bool(0.2),
        }
    }

    pub fn world_file(&self) -> String {
        format!("tick_hz = {}\n{}", self.tick_hz, Fair::WORLD)
    }
}

const KINDS: u8 = 14;

fn pick_fault(kind: u8, roles: &[Role], random: &mut Random) -> Fault {
    let workers = roles.iter().filter(|role| matches!(role, Role::Worker(_)));
    // Workers hold the state, so they get the most.
    let role = *workers.chain(roles).choose(random).expect("there is a worker");
    let others = roles.iter().filter(|other| **other != role).map(|other| Place::Role(*other));
    let others = Vec::from_iter(others.chain([Place::Store, Place::Directory, Place::Clients]));
    let some_others = Vec::from_iter(others.iter().copied().filter(|_| random.random_bool(0.6)));
    match kind {
        0 => Fault::Crash(role),
        1 => Fault::Drain(role),
        2 => Fault::Freeze(role),
        3 => {
            let (island, mainland): (Vec<_>, _) = others
                .into_iter()
                .partition(|other| matches!(other, Place::Role(_)) && !some_others.contains(other));
            Fault::Island { island: [vec![Place::Role(role)], island].concat(), mainland }
        }
        4 => Fault::Vanish(role),
        5 => Fault::Partition { role, from: some_others, outward: true, inward: true },
        6 => {
            let outward = random.random();
            Fault::Partition { role, from: some_others, outward, inward: !outward }
        }
        7 => Fault::CutStreams(role, some_others),
        8 => Fault::Trouble { share: random.random_range(0.01..0.3), delay: millis(random, 1..3000) },
        9 => Fault::StoreCrash,
        10 => Fault::SlowStore(millis(random, 10..1500)),
        11 => {
            let furthest: i64 = *[100, 10_000, 3_600_000].choose(random).expect("there are some");
            Fault::Clock {
                jump_ms: random.random_range(-furthest..=furthest),
                rate: random.random_range(0.5..2.0),
            }
        }
        12 if random.random() => Fault::LostDirectory,
        12 => Fault::RewoundDirectory,
        _ => Fault::SplitDirectory(roles.iter().copied().filter(|_| random.random()).collect()),
    }
}

fn millis(random: &mut Random, range: std::ops::Range<u64>) -> Duration {
    Duration::from_millis(random.random_range(range))
}
