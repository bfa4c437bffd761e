//! Who may play, and under which name.

use std::sync::Arc;

use leasehold_proto::v1::hello::Identity;
use leasehold_world::limits::PLAYER_NAME_BYTES;

use crate::{PlayerTokens, tokens::BadToken};

/// No token can name a player with this prefix, so a guest never gets a real player's avatar.
const GUEST_PREFIX: &str = "guest:";
const GUEST_NAME_BYTES: usize = 64;

/// What one connection is allowed.
#[derive(Clone, Default)]
pub struct Access {
    pub tokens: Option<Arc<PlayerTokens>>,
    pub guests: bool,
    /// It may watch any place, and run the benchmark.
    pub tools: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Denied {
    #[error("the first message must be a Hello with a token or a guest name")]
    NoIdentity,
    #[error("guests are not let in here; log in with a token")]
    NoGuests,
    #[error("this gateway has no --jwt-secret or --jwks-url, so it takes no tokens")]
    NoTokens,
    #[error(transparent)]
    Token(#[from] BadToken),
    #[error("the keys that tokens are checked with cannot be fetched just now")]
    KeysUnavailable,
    #[error(
        "a name has 1 to {0} bytes and no control characters, and a token's does not start with \"{GUEST_PREFIX}\""
    )]
    Name(usize),
    #[error("benchmarks run only as guests on loopback")]
    NoTools,
}

/// Whether a token may name this player.
pub fn check_account_name(name: &str) -> Result<(), Denied> {
    if name.starts_with(GUEST_PREFIX) {
        Err(Denied::Name(PLAYER_NAME_BYTES))
    } else {
        check_name(name, PLAYER_NAME_BYTES)
    }
}

fn check_name(name: &str, limit: usize) -> Result<(), Denied> {
    if (1..=limit).contains(&name.len()) && !name.chars().any(char::is_control) {
        Ok(())
    } else {
        Err(Denied::Name(limit))
    }
}

impl Access {
    /// The player's name.
    pub(crate) async fn identify(
        &self,
        identity: Option<Identity>,
        scratch_space: Option<u32>,
        is_resume: bool,
    ) -> Result<Arc<str>, Denied> {
        match (identity.ok_or(Denied::NoIdentity)?, scratch_space) {
            (Identity::Guest(_), _) if !self.guests => Err(Denied::NoGuests),
            (Identity::Guest(name), None) => {
                check_name(&name, GUEST_NAME_BYTES).map(|()| format!("{GUEST_PREFIX}{name}").into())
            }
            // No other name has a control character, so a benchmark never meets a real avatar.
            (Identity::Guest(name), Some(space)) if self.tools => {
                check_name(&name, GUEST_NAME_BYTES).map(|()| format!("\t{space}/{name}").into())
            }
            (_, Some(_)) => Err(Denied::NoTools),
            (Identity::Token(token), None) => {
                let checked =
                    self.tokens.as_ref().ok_or(Denied::NoTokens)?.check(token.trim(), is_resume).await;
                let name = checked.map_err(|_| Denied::KeysUnavailable)??;
                check_account_name(&name).map(|()| name.into())
            }
        }
    }
}
