use std::{fmt, ops::Add, time::Duration};

use serde::{Deserialize, Serialize};

macro_rules! number {
    ($(#[$doc:meta])* $name:ident, $format:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, $format, self.0)
            }
        }
    };
}

number!(
    /// One generated object of a chunk. The game chooses the numbers.
    ObjectId,
    "{}"
);
number!(
    /// Names one write. Versions only rise within a chunk, with gaps.
    Version,
    "{}"
);
number!(
    /// Issued by the store each time a unit is claimed. It only rises.
    Epoch,
    "{}"
);
number!(
    /// One life of one worker.
    Incarnation,
    "{:016x}"
);
number!(
    /// Tells one world's store and lease directory from another's.
    WorldId,
    "{:016x}"
);
number!(
    /// Names one exchange, and is never given to another.
    ExchangeId,
    "{}"
);
number!(
    /// Names one job through all its attempts, and is never given to another.
    JobId,
    "{}"
);
number!(
    /// Milliseconds since 1970 on the server's clock.
    UtcMillis,
    "{}"
);

impl UtcMillis {
    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for UtcMillis {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)))
    }
}
