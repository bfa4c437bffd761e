//! Starts time skips, and moves them on an hour at a time. The store has all their state, so the next leader
//! simply carries on.

use std::{sync::Arc, time::Duration};

use leasehold_proto::{
    LinkError,
    v1::{self, time_request::Change},
};
use leasehold_store::{Roster, Store, StoreError, Times};
use leasehold_world::{
    calendar::{ClockChange, SPEED_NOTICE},
    player::{Sleep, Vote},
};
use tokio::time::sleep;

const LOOK_INTERVAL: Duration = Duration::from_millis(1);

/// The skip that players have agreed on, unless their sleep is from before the last one.
pub fn consent(vote: Option<Vote>, now: Times) -> Option<ClockChange> {
    let Some(Vote::AllAsleep(Sleep { hours: Some(hours), after })) = vote else { return None };
    (after == now.calendar.skips()).then_some(ClockChange::Skip { hours, is_forced: false, after })
}

/// Ends with the skip.
pub async fn drive(store: Arc<dyn Store>, start: Option<ClockChange>) -> Result<(), StoreError> {
    let mut now = store.clock(start).await?.unwrap_or_default();
    while now.calendar.skip_under_way(now.utc).is_some() {
        let Roster { time, all_have_caught_up, .. } = store.roster().await?;
        now = if all_have_caught_up {
            store.clock(Some(ClockChange::Advance(time.calendar.revision))).await?.unwrap_or(time)
        } else {
            sleep(LOOK_INTERVAL).await;
            time
        };
    }
    Ok(())
}

/// An operator's request.
pub async fn serve(store: &Arc<dyn Store>, request: v1::TimeRequest) -> Result<v1::Clock, LinkError> {
    let change = async |change| {
        let answer = store.clock(change).await.map_err(|error| LinkError::Broken(error.to_string()))?;
        answer.map_err(|refusal| LinkError::Unsent(refusal.to_string()))
    };

    let now = match request.change {
        None => change(None).await?,
        Some(Change::Speed(speed)) => {
            change(Some(ClockChange::Speed(speed))).await?;
            sleep(SPEED_NOTICE).await;
            change(None).await?
        }
        Some(Change::Abort(_)) => change(Some(ClockChange::Abort)).await?,
        Some(Change::SkipHours(hours)) => {
            let after = request.after_skips.unwrap_or(change(None).await?.calendar.skips());
            change(Some(ClockChange::Skip { hours, is_forced: !request.needs_consent, after })).await?
        }
    };
    Ok(v1::Clock::of(&now.calendar, now.utc))
}
