//! Chooses faults, and begins and ends them.

use std::{collections::BTreeMap, time::Duration};

use rand::{
    RngExt,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};
use tokio::time::{Instant, sleep};

use super::rig::{Link, Node, Rig, Side};
use crate::Way;

/// Three times the silence after which a worker is evicted.
const LONGEST_PAUSE: Duration = Duration::from_secs(6);
/// A restart would hide a leak. So the first process of each role is never stopped, and the store role only
/// in this first share of the run.
const STORE_RESTARTS_UNTIL: f64 = 0.3;
const DELAY: Duration = Duration::from_millis(300);

/// How many there were of each kind.
pub type Faults = BTreeMap<&'static str, u64>;

#[derive(Clone, Copy, Debug)]
enum Harm {
    Hold,
    Discard,
    Delay,
}

#[derive(Clone, Copy, Debug)]
enum Cut {
    All,
    AllEtcd,
    One(Side),
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Drain,
    Freeze,
    Partition(Cut, Harm, Way),
}

impl Fault {
    fn kind(self) -> &'static str {
        match self {
            Self::Kill => "kills",
            Self::Drain => "drains",
            Self::Freeze => "freezes",
            Self::Partition(_, Harm::Delay, _) => "slow links",
            Self::Partition(_, _, Way::Both) => "partitions",
            Self::Partition(..) => "one-way partitions",
        }
    }

    fn begin(self, rig: &mut Rig, node: Node) {
        match (self, &mut rig.cluster.postgres) {
            (Self::Kill, Some(server)) if node == Node::Store => server.crash(),
            (Self::Kill, _) => rig.process(node).kill(),
            (Self::Drain, _) => rig.process(node).ask_to_stop(),
            (Self::Freeze, _) => rig.process(node).freeze(),
            (Self::Partition(cut, harm, way), _) => {
                cut.links(rig, node).for_each(|Link { proxy, .. }| match harm {
                    Harm::Hold => proxy.freeze(way),
                    Harm::Discard => proxy.discard(way),
                    Harm::Delay => proxy.delay(way, DELAY),
                });
            }
        }
    }

    async fn end(self, rig: &mut Rig, node: Node) {
        match (self, &mut rig.cluster.postgres) {
            (Self::Kill, Some(server)) if node == Node::Store => server.restart().await,
            // A drain that has not finished by now is cut short, as by the end of a grace period.
            (Self::Kill | Self::Drain, _) => rig.process(node).restart(),
            (Self::Freeze, _) => rig.process(node).thaw(),
            (Self::Partition(cut, ..), _) => cut.links(rig, node).for_each(|link| link.proxy.heal()),
        }
    }
}

impl Cut {
    fn links(self, rig: &Rig, node: Node) -> impl Iterator<Item = &Link> {
        rig.links.iter().filter(move |link| match (node, self) {
            (Node::Store, _) => link.side == Side::Store,
            (Node::Etcd(member), _) => link.side == Side::Etcd(member),
            _ if link.node != node => false,
            (_, Self::All) => true,
            (_, Self::AllEtcd) => matches!(link.side, Side::Etcd(_)),
            (_, Self::One(side)) => link.side == side,
        })
    }
}

pub struct Storm {
    pub faults: Faults,
    began: Instant,
    length: Duration,
    random: StdRng,
}

impl Storm {
    pub fn new(length: Duration, random: StdRng) -> Self {
        Self { faults: Faults::new(), began: Instant::now(), length, random }
    }

    /// The share of the run that has passed.
    pub fn progress(&self) -> f64 {
        self.began.elapsed().div_duration_f64(self.length)
    }

    pub fn is_over(&self) -> bool {
        self.progress() >= 1.0
    }

    /// Begins up to three faults on different nodes, lets them overlap, and ends them in any order.
    pub async fn strike(&mut self, rig: &mut Rig) {
        let nodes = [&rig.nodes[..], &[Node::Store]].concat();
        let weight = |node: &Node| match node {
            Node::Worker(_) => 4.0,
            Node::Coordinator(_) | Node::Store => 3.0,
            Node::Gateway(_) | Node::Etcd(_) => 2.0,
        };
        let count = self.random.random_range(1..=3);
        let victims =
            nodes.sample_weighted(&mut self.random, count, weight).expect("the weights are positive");
        let mut begun = Vec::new();
        for node in Vec::from_iter(victims.copied()) {
            let fault = self.choose(rig, node);
            println!("{:7.1?} {}: {fault:?}", self.began.elapsed(), rig.process(node).name);
            fault.begin(rig, node);
            begun.push((node, fault));
            self.pause(count).await;
        }
        begun.shuffle(&mut self.random);
        for (node, fault) in begun {
            self.pause(count).await;
            fault.end(rig, node).await;
            *self.faults.entry(fault.kind()).or_default() += 1;
        }
        println!("{:7.1?} healed", self.began.elapsed());
    }

    /// The pauses of one strike add up to [`LONGEST_PAUSE`] at most, and to less in a short run.
    async fn pause(&mut self, faults: usize) {
        let longest = LONGEST_PAUSE.min(self.length / 4) / (2 * faults as u32);
        sleep(self.random.random_range(Duration::ZERO..longest)).await;
    }

    fn choose(&mut self, rig: &Rig, node: Node) -> Fault {
        let is_postgres = node == Node::Store && rig.cluster.postgres.is_some();
        let may_stop = match node {
            Node::Worker(index) | Node::Coordinator(index) | Node::Gateway(index) => index > 0,
            Node::Etcd(_) => true,
            Node::Store => is_postgres || self.progress() < STORE_RESTARTS_UNTIL,
        };
        match self.random.random_range(0..10) {
            0..3 if may_stop => Fault::Kill,
            3..5 if may_stop && !is_postgres => Fault::Drain,
            // PostgreSQL is many processes, so only its links are held.
            3..7 if !is_postgres => Fault::Freeze,
            _ => {
                let own =
                    rig.links.iter().filter(|link| link.node == node && !matches!(link.side, Side::Etcd(_)));
                let mut cuts = Vec::from_iter(own.map(|link| Cut::One(link.side)));
                cuts.extend((!cuts.is_empty()).then_some(Cut::AllEtcd).into_iter().chain([Cut::All]));
                Fault::Partition(
                    self.any(&cuts),
                    self.any(&[Harm::Hold, Harm::Hold, Harm::Discard, Harm::Discard, Harm::Delay]),
                    self.any(&[Way::Both, Way::Both, Way::ToServer, Way::ToClient]),
                )
            }
        }
    }

    fn any<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).expect("there is a choice")
    }
}
