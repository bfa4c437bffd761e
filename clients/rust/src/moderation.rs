use std::time::Duration;

use leasehold_proto::{
    LinkError, MAX_TIMEOUT, Replies,
    v1::{self, moderate_request::Sanction},
};

use crate::{Servers, servers::items};

impl Servers {
    /// Ends the player's session on whichever gateway has it. They may log in again.
    pub async fn kick(&self, player: &str, reason: &str) -> Result<(), LinkError> {
        self.moderate(player, reason, Sanction::Kick(v1::Nothing {})).await
    }

    /// A kick that also refuses logins and resumes, for a time or for good. It replaces any earlier ban.
    pub async fn ban(&self, player: &str, reason: &str, time: Option<Duration>) -> Result<(), LinkError> {
        let sanction =
            time.map_or(Sanction::Ban(v1::Nothing {}), |time| Sanction::BanSeconds(time.as_secs()));
        self.moderate(player, reason, sanction).await
    }

    pub async fn unban(&self, player: &str) -> Result<(), LinkError> {
        self.moderate(player, "", Sanction::Unban(v1::Nothing {})).await
    }

    /// It reads the whole store.
    pub async fn bans(&self) -> Result<Replies<v1::Ban>, LinkError> {
        let patient = self.for_scans();
        let pages =
            patient.ask(|mut world| async move { world.list_bans(v1::ListBansRequest {}).await }).await?;
        Ok(items(pages, |page| page.bans))
    }

    async fn moderate(&self, player: &str, reason: &str, sanction: Sanction) -> Result<(), LinkError> {
        let request =
            &v1::ModerateRequest { player: player.into(), reason: reason.into(), sanction: Some(sanction) };
        let patient = self.clone().with_timeout(MAX_TIMEOUT);
        patient.ask(|mut world| async move { world.moderate(request.clone()).await }).await.map(drop)
    }
}
