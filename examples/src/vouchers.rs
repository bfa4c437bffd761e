//! A job asks an outside service what a player's voucher is worth.

use std::time::Duration;

use leasehold::{Context, EntityContext, Failure, Game, Job, JobId, Site};
use serde::{Deserialize, Serialize};

const CODE_BYTES: usize = 32;

/// The studio's client of its voucher service.
pub trait VoucherService: Send + Sync + 'static {
    /// Uses the voucher up, and gives its gems: none for a bad or used code. A repeat of `key` gets the first
    /// answer. An error is a passing one.
    fn redeem(&self, key: JobId, code: &str) -> impl Future<Output = Result<u32, Failure>> + Send;
}

pub struct Vouchers<S>(pub S);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wallet {
    pub gems: u64,
    /// So that a player has one job at most.
    pub is_redeeming: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Redeem(String),
    Worth(u32),
}

impl<S: VoucherService> Game for Vouchers<S> {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = Wallet;
    /// A voucher's code.
    type Input = String;
    type Message = Message;
    type Event = String;

    fn generate(&self, _: &mut Site) {}

    fn input(&self, cx: &mut EntityContext<'_, Self>, code: String) {
        if code.len() <= CODE_BYTES && !cx.private().is_redeeming {
            cx.edit_private(|wallet| wallet.is_redeeming = true);
            cx.queue_job(&Message::Redeem(code), Duration::from_secs(60));
        }
    }

    async fn job(&self, job: Job<Self>) -> Result<Message, Failure> {
        let Message::Redeem(code) = job.request else { return Err("that is no request".into()) };
        Ok(Message::Worth(self.0.redeem(job.id, &code).await?))
    }

    fn job_done(&self, cx: &mut Context<'_, Self>, job: JobId, _: Message, result: Result<Message, String>) {
        let mut avatar = cx.as_entity().expect("only avatars redeem, and they are never gone");
        let me = avatar.id();
        avatar.edit_private(|wallet| wallet.is_redeeming = false);
        if let Ok(Message::Worth(gems)) = result {
            avatar.edit_private(|wallet| wallet.gems = wallet.gems.saturating_add(gems.into()));
        } else {
            avatar.emit_to(me, &format!("The voucher service is away. Your reference is {job}."));
        }
    }
}
