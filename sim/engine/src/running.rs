use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use leasehold_world::Sender;
use parking_lot::Mutex;

/// Tells another thread whose game code is running, in case that never returns.
#[derive(Debug, Default)]
pub struct Running {
    /// Odd during a call. Only the engine's thread writes it.
    calls: AtomicU64,
    whose: Mutex<Option<Sender>>,
}

impl Running {
    /// The call that is under way, by a number that no other call has.
    pub fn current(&self) -> Option<(u64, Sender)> {
        let call = self.calls.load(Relaxed);
        self.whose.lock().filter(|_| call % 2 == 1).map(|whose| (call, whose))
    }

    pub fn finished_calls(&self) -> u64 {
        self.calls.load(Relaxed) / 2
    }

    pub(crate) fn during<T>(&self, whose: Sender, call: impl FnOnce() -> T) -> T {
        *self.whose.lock() = Some(whose);
        let before = self.calls.load(Relaxed);
        self.calls.store(before + 1, Relaxed);
        let result = call();
        self.calls.store(before + 2, Relaxed);
        result
    }
}
