//! What the store knows without touching its tables: who is alive, and the time.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use leasehold_world::{Incarnation, Map, UtcMillis, WorldId, calendar::Calendar};
use tokio::time::Instant;

use crate::{Call, Member, Receipt, Reply, Roster, StoreError, Times};

/// A gap between calls that is longer than this means that the store was stalled or cut off.
const LONGEST_COUNTED_GAP: Duration = Duration::from_millis(100);
const SLOWEST_RATE: f64 = 0.99;

/// The one wall clock of a cluster.
#[derive(Clone)]
pub struct WallClock(pub Arc<dyn Fn() -> UtcMillis + Send + Sync>);

impl WallClock {
    pub fn system() -> Self {
        Self(Arc::new(|| UtcMillis(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()))
    }
}

struct Seat {
    member: Member,
    heard_at: Duration,
    sealed: bool,
    caught_up_to: u64,
}

pub(crate) struct Attendance {
    pub world: Option<WorldId>,
    pub calendar: Calendar,
    pub format: u32,
    seats: Map<Incarnation, Seat>,
    /// How long the store has been within reach.
    awake: Duration,
    last_call: Instant,
    wall_clock: WallClock,
    /// A time that was given out, and when.
    anchor: (UtcMillis, Instant),
}

impl Attendance {
    pub fn new(wall_clock: WallClock) -> Self {
        Self {
            world: None,
            calendar: Calendar::default(),
            format: 0,
            seats: Map::default(),
            awake: Duration::ZERO,
            last_call: Instant::now(),
            wall_clock,
            anchor: (UtcMillis::default(), Instant::now()),
        }
    }

    /// The time, which from now on is at least `floor`. It never runs backwards: after the wall clock is set
    /// back, it runs a little slow until that has caught up.
    pub fn time(&mut self, floor: UtcMillis) -> UtcMillis {
        let carried = self.anchor.0 + self.anchor.1.elapsed().mul_f64(SLOWEST_RATE);
        let given = floor.max((self.wall_clock.0)());
        if given > carried {
            self.anchor = (given, Instant::now());
        }
        given.max(carried)
    }

    pub fn times(&mut self, floor: UtcMillis) -> Times {
        Times { utc: self.time(floor), calendar: self.calendar }
    }

    pub fn seat(&mut self, member: Member) {
        self.seats.insert(
            member.incarnation,
            Seat { member, heard_at: self.awake, sealed: false, caught_up_to: 0 },
        );
    }

    pub fn unseat(&mut self, incarnation: Incarnation) {
        self.seats.shift_remove(&incarnation);
    }

    /// Every call passes here first. `None` sends it on to the tables.
    pub fn answer(&mut self, call: &Call) -> Result<Option<Reply>, StoreError> {
        let now = Instant::now();
        self.awake += now.duration_since(self.last_call).min(LONGEST_COUNTED_GAP);
        self.last_call = now;
        Ok(match call {
            Call::Heartbeat { incarnation } => {
                self.hear(*incarnation)?;
                Some(Reply::Heartbeat(self.times(UtcMillis::default())))
            }
            Call::Commit { commit } => {
                let seat = self.hear(commit.incarnation)?;
                seat.caught_up_to = seat.caught_up_to.max(commit.caught_up_to);
                let time = self.times(commit.time);
                let bare = !commit.writes() && !commit.fetch_parcels;
                bare.then(|| Reply::Commit(Receipt { time, format: self.format, ..Receipt::default() }))
            }
            Call::Roster {} => {
                let time = self.times(UtcMillis::default());
                let all_have_caught_up = self
                    .seats
                    .values()
                    .all(|seat| seat.sealed || seat.caught_up_to >= time.calendar.revision);
                let members =
                    self.seats.values().map(|seat| (seat.member.clone(), self.awake - seat.heard_at));
                Some(Reply::Roster(Roster {
                    world: self.world,
                    format: self.format,
                    members: members.collect(),
                    time,
                    all_have_caught_up,
                }))
            }
            Call::Evict { incarnation, silence } => match self.seats.get_mut(incarnation) {
                None => Some(Reply::Evict(true)),
                Some(seat) if self.awake - seat.heard_at < *silence => Some(Reply::Evict(false)),
                Some(seat) => {
                    // Checks fail from here on, which is before anyone else can claim its units.
                    seat.sealed = true;
                    None
                }
            },
            _ => None,
        })
    }

    fn hear(&mut self, incarnation: Incarnation) -> Result<&mut Seat, StoreError> {
        let seat = self.seats.get_mut(&incarnation).filter(|seat| !seat.sealed).ok_or(StoreError::Sealed)?;
        seat.heard_at = self.awake;
        Ok(seat)
    }
}
