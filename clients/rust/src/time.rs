//! The world clock. A refusal is [`LinkError::Unsent`].

use std::time::Duration;

use leasehold_proto::{
    LinkError,
    v1::{self, Clock, Skip, TimeRequest, time_request::Change},
};
use tokio::time::{Instant, sleep};

use crate::Servers;

const LOOK_INTERVAL: Duration = Duration::from_millis(20);
/// Long enough for another coordinator to lead.
const PATIENCE: Duration = Duration::from_secs(15);

impl Servers {
    pub async fn clock(&self) -> Result<Clock, LinkError> {
        self.time(TimeRequest::default()).await
    }

    /// In game seconds a second.
    pub async fn set_clock_speed(&self, speed: f64) -> Result<Clock, LinkError> {
        self.time(TimeRequest { change: Some(Change::Speed(speed)), ..TimeRequest::default() }).await
    }

    /// Starts a skip, and gives it. Without `force`, every connected player must be asleep.
    pub async fn start_skip(&self, hours: u32, force: bool) -> Result<Skip, LinkError> {
        let after_skips = Some(self.clock().await?.skip.unwrap_or_default().number);
        let request =
            TimeRequest { change: Some(Change::SkipHours(hours)), needs_consent: !force, after_skips };
        Ok(self.time(request).await?.skip.unwrap_or_default())
    }

    /// Gives the clock once this skip has ended, whether or not it got to its last hour.
    pub async fn follow_skip(&self, skip: Skip, mut progress: impl FnMut(Skip)) -> Result<Clock, LinkError> {
        let mut heard_at = Instant::now();
        loop {
            match self
                .clock()
                .await
                .map(|clock| (clock, clock.skip.filter(|latest| latest.number == skip.number)))
            {
                Ok((_, Some(latest))) if latest.under_way => {
                    heard_at = Instant::now();
                    progress(latest);
                }
                Ok((clock, _)) => return Ok(clock),
                Err(error) if heard_at.elapsed() > PATIENCE => return Err(error),
                Err(_) => {}
            }
            sleep(LOOK_INTERVAL).await;
        }
    }

    /// Ends the skip that is under way, if any, at the hour that it has reached.
    pub async fn abort_skip(&self) -> Result<Clock, LinkError> {
        self.time(TimeRequest { change: Some(Change::Abort(v1::Nothing {})), ..TimeRequest::default() }).await
    }

    async fn time(&self, request: TimeRequest) -> Result<Clock, LinkError> {
        self.ask(|mut world| async move { world.time(request).await }).await
    }
}
