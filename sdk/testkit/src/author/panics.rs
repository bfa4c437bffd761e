//! Notices the panics that a worker catches, so that a fault in a step fails its test.

use std::{cell::Cell, panic, sync::Once};

thread_local! {
    static FIRST: Cell<Option<String>> = const { Cell::new(None) };
}

/// Also gives the first panic that was raised and caught on this thread meanwhile.
pub fn during<T>(work: impl FnOnce() -> T) -> (T, Option<String>) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            FIRST.try_with(|first| first.set(first.take().or(Some(panic.to_string())))).ok();
            earlier(panic);
        }));
    });
    FIRST.take();
    (work(), FIRST.take())
}
