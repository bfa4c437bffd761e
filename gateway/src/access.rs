//! Who may play, and under which name.

use std::sync::Arc;

use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use leasehold_proto::v1::hello::Identity;
use leasehold_world::limits::PLAYER_NAME_BYTES;
use serde::Deserialize;

/// No token can name a player with this prefix, so a guest never gets a real player's avatar.
const GUEST_PREFIX: &str = "guest:";
const GUEST_NAME_BYTES: usize = 64;

/// What one connection is allowed.
#[derive(Clone, Default)]
pub struct Access {
    /// The shared secret of players' tokens, which are signed with HS256.
    pub token_secret: Option<Arc<[u8]>>,
    /// A token must name it. Without it, a token that names any audience is meant for somebody else.
    pub token_audience: Option<Arc<str>>,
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
    #[error("this gateway has no --jwt-secret, so it takes no tokens")]
    NoTokens,
    #[error("the token is refused: {0}")]
    Token(#[from] jsonwebtoken::errors::Error),
    #[error(
        "a name has 1 to {0} bytes and no control characters, and a token's does not start with \"{GUEST_PREFIX}\""
    )]
    Name(usize),
    #[error("benchmarks run only as guests on loopback")]
    NoTools,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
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
    pub(crate) fn identify(
        &self,
        identity: Option<Identity>,
        scratch_space: Option<u32>,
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
                let key = DecodingKey::from_secret(self.token_secret.as_ref().ok_or(Denied::NoTokens)?)?;
                let mut validation = Validation::new(Algorithm::HS256);
                validation.validate_nbf = true;
                if let Some(audience) = &self.token_audience {
                    validation.set_audience(&[audience]);
                    validation.required_spec_claims.insert("aud".into());
                }
                let name = jsonwebtoken::decode::<Claims>(token, &key, &validation)?.claims.sub;
                check_name(&name, PLAYER_NAME_BYTES)?;
                if name.starts_with(GUEST_PREFIX) {
                    Err(Denied::Name(PLAYER_NAME_BYTES))
                } else {
                    Ok(name.into())
                }
            }
        }
    }
}
