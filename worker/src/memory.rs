//! glibc keeps the most memory that a process ever used, unless it is asked to give that back.

/// Asking takes a walk through the heap, so it waits until a fall has lasted for this many looks.
const LOOKS: u8 = 4;
/// A smaller fall is not worth that.
const LEAST_FALL: usize = 32;

#[derive(Default)]
pub struct HighWater {
    most_units: usize,
    low_looks: u8,
}

impl HighWater {
    /// Says whether it is time to [`give_back`].
    pub fn look(&mut self, units: usize) -> bool {
        self.most_units = self.most_units.max(units);
        self.low_looks = if 2 * units + LEAST_FALL <= self.most_units { self.low_looks + 1 } else { 0 };
        let is_time = self.low_looks == LOOKS;
        if is_time {
            *self = Self::default();
        }
        is_time
    }
}

pub fn give_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "it takes no pointer, and touches only what is free")]
    unsafe {
        libc::malloc_trim(0);
    }
}
