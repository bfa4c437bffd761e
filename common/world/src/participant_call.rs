//! Lets a demand's handle know that it is being used from inside a participant.
//!
//! A participant that waited for a demand could be waiting for its own transition.

use std::cell::RefCell;

/// A release that waits for the end of the transition.
pub type Deferred = Box<dyn Send>;

thread_local! {
    static DEFERRED: RefCell<Option<Vec<Deferred>>> = const { RefCell::new(None) };
}

/// `call` must not unwind.
pub fn during<T>(deferred: &mut Vec<Deferred>, call: impl FnOnce() -> T) -> T {
    DEFERRED.set(Some(std::mem::take(deferred)));
    let result = call();
    *deferred = DEFERRED.take().unwrap_or_default();
    result
}

pub fn is_under_way() -> bool {
    DEFERRED.with_borrow(Option::is_some)
}

/// Drops `value` now, or, inside a participant, when its transition is over.
pub fn drop_outside(value: impl Send + 'static) {
    if is_under_way() {
        DEFERRED.with_borrow_mut(|deferred| deferred.get_or_insert_default().push(Box::new(value)));
    }
}
