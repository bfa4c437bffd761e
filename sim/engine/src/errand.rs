//! Game code that runs off the tick.

use std::{future::poll_fn, pin::pin, task::Poll};

use futures::future::{AbortRegistration, Abortable};
use leasehold_game::Failure;
use leasehold_world::{Sender, UnitId};

use crate::{
    Running,
    steps::{REASON_CHARS, guarded},
};

pub const CUT_SHORT: &str = "it did not finish in time";

pub fn describe(failure: Failure) -> String {
    failure.to_string().chars().take(REASON_CHARS).collect()
}

/// A panic or an abort is a failure.
pub async fn run<T>(
    running: &Running,
    unit: UnitId,
    abort: AbortRegistration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, String> {
    // In a block of its own, so that an aborted future is dropped under the guard too.
    let mut work =
        pin!(async { Abortable::new(work, abort).await.unwrap_or(Err(CUT_SHORT.into())).map_err(describe) });
    let me = Sender { unit, entity: None };
    poll_fn(|context| {
        guarded(running, me, || work.as_mut().poll(context)).unwrap_or_else(|panic| Poll::Ready(Err(panic)))
    })
    .await
}
