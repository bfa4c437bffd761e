//! Connections that have not logged in. A real client is one only for a moment, so the oldest of too many is
//! closed, and they cannot fill a port.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use opentelemetry::metrics::Counter;
use tokio_util::sync::CancellationToken;

use crate::metrics;

/// One connection, for as long as a copy of this is kept.
#[derive(Clone)]
pub struct Visitor(Arc<Standing>);

struct Standing {
    is_in: CancellationToken,
    evicted: CancellationToken,
}

impl Visitor {
    pub fn let_in(&self) {
        self.0.is_in.cancel();
    }

    pub(super) fn is_in(&self) -> &CancellationToken {
        &self.0.is_in
    }

    /// Fires if its connection must be closed.
    pub fn evicted(&self) -> CancellationToken {
        self.0.evicted.clone()
    }
}

pub struct Strangers {
    oldest_first: VecDeque<Weak<Standing>>,
    most: usize,
    evictions: &'static Counter<u64>,
}

impl Strangers {
    pub fn new(most: usize, evictions: &'static Counter<u64>) -> Self {
        Self { oldest_first: VecDeque::new(), most, evictions }
    }

    pub fn admit(&mut self, evicted: CancellationToken) -> Visitor {
        if self.oldest_first.len() >= self.most {
            self.oldest_first.retain(|one| one.upgrade().is_some_and(|one| !one.is_in.is_cancelled()));
        }
        if self.oldest_first.len() >= self.most
            && let Some(oldest) = self.oldest_first.pop_front().and_then(|oldest| oldest.upgrade())
        {
            metrics::count(self.evictions, "crowded");
            oldest.evicted.cancel();
        }
        let standing = Arc::new(Standing { is_in: CancellationToken::new(), evicted });
        self.oldest_first.push_back(Arc::downgrade(&standing));
        Visitor(standing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_oldest_of_too_many_that_still_wait_is_evicted() {
        let mut strangers = Strangers::new(2, &metrics::DROPS);
        let mut admit = || strangers.admit(CancellationToken::new());
        let (known, slow) = (admit(), admit());
        known.let_in();
        (0..10).for_each(|_| drop(admit()));
        let second = admit();
        assert!(!slow.evicted().is_cancelled());
        let third = admit();
        let evicted = [known, slow, second, third].map(|visitor| visitor.evicted().is_cancelled());
        assert_eq!(evicted, [false, true, false, false]);
    }
}
