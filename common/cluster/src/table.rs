//! What the lease directory holds, as each role mirrors it.

use std::{fmt, hash::Hash};

use leasehold_world::{
    Build, Incarnation, Map, Name, Set, UnitId, WorldId,
    fidelity::{Edition, Target, Tier},
    limits::TIERS,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::directory::Update;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    World,
    /// Lasts as long as the leader's session.
    Leader,
    /// Written by the leader for each incarnation that is not sealed.
    Worker(Incarnation),
    /// Lasts as long as that worker's session, and says what its game has registered.
    Presence(Incarnation),
    /// Lasts as long as that life of a coordinator, and says which world file it has.
    Candidate(u64),
    Lease(UnitId),
    /// Written by the leader while a region is under a barrier.
    Barrier(Name),
    /// Written by the leader while a worker gives up its units, and gets no more.
    Drain(Incarnation),
    /// Written by the leader while a worker takes over in a failover that is traced, with that trace.
    Takeover(Incarnation),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::World => f.write_str("world"),
            Self::Leader => f.write_str("leader"),
            Self::Worker(incarnation) => write!(f, "workers/{incarnation}"),
            Self::Presence(incarnation) => write!(f, "present/{incarnation}"),
            Self::Lease(unit) => write!(f, "leases/{unit}"),
            Self::Candidate(life) => write!(f, "candidates/{life}"),
            Self::Barrier(region) => write!(f, "barriers/{region}"),
            Self::Drain(incarnation) => write!(f, "drains/{incarnation}"),
            Self::Takeover(incarnation) => write!(f, "takeovers/{incarnation}"),
        }
    }
}

fn incarnation(text: &str) -> Option<Incarnation> {
    u64::from_str_radix(text, 16).ok().map(Incarnation)
}

impl Key {
    fn parse(text: &str) -> Option<Self> {
        match text.split_once('/').unwrap_or((text, "")) {
            ("world", "") => Some(Self::World),
            ("leader", "") => Some(Self::Leader),
            ("workers", id) => incarnation(id).map(Self::Worker),
            ("present", id) => incarnation(id).map(Self::Presence),
            ("leases", unit) => unit.parse().ok().map(Self::Lease),
            ("candidates", life) => life.parse().ok().map(Self::Candidate),
            ("barriers", region) => region.parse().ok().map(Self::Barrier),
            ("drains", id) => incarnation(id).map(Self::Drain),
            ("takeovers", id) => incarnation(id).map(Self::Takeover),
            _ => None,
        }
    }
}

/// The leader's decision that one worker runs one unit, and at which tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub holder: Incarnation,
    pub target: Target,
    /// The worker that is about to get it, and prepares meanwhile.
    pub successor: Option<Incarnation>,
}

impl fmt::Display for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Target { tier, edition, serial } = self.target;
        write!(f, "{} {} {edition} {serial}", self.holder, tier.0)?;
        self.successor.map_or(Ok(()), |successor| write!(f, " {successor}"))
    }
}

impl Lease {
    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let (holder, tier) = (incarnation(words.next()?)?, Tier(words.next()?.parse().ok()?));
        let target =
            Target { tier, edition: words.next()?.parse().ok()?, serial: words.next()?.parse().ok()? };
        let successor = words.next().and_then(incarnation);
        (1..TIERS).contains(&tier.index()).then_some(Self { holder, target, successor })
    }
}

/// Why a worker is drained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drain {
    /// By an operator, who may take that back.
    Ordered,
    Stopping,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidacy {
    pub name: String,
    pub edition: Edition,
    /// The newest of the store's formats that it supports.
    pub format: u32,
}

/// The value of a worker's presence. It also reads as its catalog alone.
#[derive(Serialize, Deserialize)]
pub struct Presence<C> {
    pub build: Build,
    #[serde(flatten)]
    pub catalog: C,
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our own types always serialize")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PublishedWorld {
    pub id: WorldId,
    pub generator_version: u32,
    plan: serde_json::Value,
}

#[derive(Debug, thiserror::Error)]
pub enum WorldError {
    #[error("the lease directory now belongs to world {found}, not to {own}; check --etcd and --etcd-prefix")]
    Other { own: WorldId, found: WorldId },
    #[error("the plan in the lease directory cannot be read ({0}); do all roles run the same Leasehold?")]
    Unreadable(#[from] serde_json::Error),
}

impl PublishedWorld {
    pub fn new(id: WorldId, generator_version: u32, plan: &impl Serialize) -> Self {
        let plan = serde_json::to_value(plan).expect("a plan always serializes");
        Self { id, generator_version, plan }
    }

    pub fn plan<T: DeserializeOwned>(&self) -> Result<T, WorldError> {
        Ok(T::deserialize(&self.plan)?)
    }

    pub fn require(&self, own: WorldId) -> Result<(), WorldError> {
        if self.id == own { Ok(()) } else { Err(WorldError::Other { own, found: self.id }) }
    }
}

/// How to reach a role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contact {
    pub name: String,
    pub address: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leader {
    pub contact: Contact,
    /// Random, to tell a coordinator from its own earlier life.
    pub life: u64,
}

#[derive(Debug, Default)]
pub struct Table {
    pub world: Option<PublishedWorld>,
    pub leader: Option<Leader>,
    pub workers: Map<Incarnation, Contact>,
    /// Each with its game's catalog, as JSON.
    pub present: Map<Incarnation, String>,
    /// The build of the game that each present worker runs.
    pub builds: Map<Incarnation, Build>,
    pub candidates: Map<u64, Candidacy>,
    pub leases: Map<UnitId, Lease>,
    pub barriers: Set<Name>,
    pub drains: Map<Incarnation, Drain>,
    /// Each with a `traceparent`.
    pub takeovers: Map<Incarnation, String>,
}

impl Table {
    /// Gives the keys that may have changed. Keys and values that are not ours count as absent.
    pub fn apply(&mut self, update: Update) -> Vec<Key> {
        let changes = match update {
            Update::Reset(everything) => {
                let before = self.keys().map(|key| (key, None));
                let now =
                    everything.into_iter().filter_map(|(key, value)| Some((Key::parse(&key)?, Some(value))));
                before.chain(now).collect::<Map<_, _>>()
            }
            Update::Changes(changes) => {
                changes.into_iter().filter_map(|(key, value)| Some((Key::parse(&key)?, value))).collect()
            }
        };
        changes.iter().for_each(|(key, value)| self.set(*key, value.as_deref()));
        changes.into_keys().collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        ([Key::World, Key::Leader].into_iter())
            .chain(self.workers.keys().copied().map(Key::Worker))
            .chain(self.present.keys().copied().map(Key::Presence))
            .chain(self.candidates.keys().copied().map(Key::Candidate))
            .chain(self.barriers.iter().copied().map(Key::Barrier))
            .chain(self.drains.keys().copied().map(Key::Drain))
            .chain(self.takeovers.keys().copied().map(Key::Takeover))
            .chain(self.leases.keys().copied().map(Key::Lease))
    }

    /// The value as it is written in the directory.
    pub fn value(&self, key: Key) -> Option<String> {
        match key {
            Key::World => self.world.as_ref().map(to_json),
            Key::Leader => self.leader.as_ref().map(to_json),
            Key::Worker(id) => self.workers.get(&id).map(to_json),
            Key::Presence(id) => self.present.get(&id).cloned(),
            Key::Candidate(life) => self.candidates.get(&life).map(to_json),
            Key::Barrier(region) => self.barriers.contains(&region).then(String::new),
            Key::Drain(id) => self.drains.get(&id).map(to_json),
            Key::Takeover(id) => self.takeovers.get(&id).cloned(),
            Key::Lease(unit) => self.leases.get(&unit).map(Lease::to_string),
        }
    }

    pub fn lessee(&self, unit: UnitId) -> Option<Incarnation> {
        self.leases.get(&unit).map(|lease| lease.holder)
    }

    pub fn successor(&self, unit: UnitId) -> Option<Incarnation> {
        self.leases.get(&unit)?.successor
    }

    /// The worker that should hold the unit, if it can be reached.
    pub fn holder(&self, unit: UnitId) -> Option<Incarnation> {
        self.lessee(unit).filter(|holder| self.workers.contains_key(holder))
    }

    pub fn leader_address(&self) -> Option<String> {
        self.leader.as_ref().map(|leader| leader.contact.address.clone())
    }

    fn set(&mut self, key: Key, value: Option<&str>) {
        fn json<T: DeserializeOwned>(value: Option<&str>) -> Option<T> {
            serde_json::from_str(value?).ok()
        }
        fn put<K: Hash + Eq, V>(map: &mut Map<K, V>, key: K, value: Option<V>) {
            match value {
                Some(value) => map.insert(key, value),
                None => map.swap_remove(&key),
            };
        }
        match key {
            Key::World => self.world = json(value),
            Key::Leader => self.leader = json(value),
            Key::Worker(id) => put(&mut self.workers, id, json(value)),
            Key::Presence(id) => {
                put(&mut self.present, id, value.map(Into::into));
                put(&mut self.builds, id, json::<Presence<()>>(value).map(|presence| presence.build));
            }
            Key::Candidate(life) => put(&mut self.candidates, life, json(value)),
            Key::Drain(id) => put(&mut self.drains, id, json(value)),
            Key::Takeover(id) => put(&mut self.takeovers, id, value.map(Into::into)),
            Key::Lease(unit) => put(&mut self.leases, unit, value.and_then(Lease::parse)),
            Key::Barrier(region) if value.is_some() => drop(self.barriers.insert(region)),
            Key::Barrier(region) => drop(self.barriers.swap_remove(&region)),
        }
    }
}

/// Sets a watched value, and wakes its watchers only if that changed it.
pub fn publish<T: PartialEq>(watched: &tokio::sync::watch::Sender<T>, value: T) {
    watched.send_if_modified(|current| {
        let changed = *current != value;
        *current = value;
        changed
    });
}
