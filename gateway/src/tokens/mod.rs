//! Checks the JWTs of players and of the API's callers.

mod key_set;

use std::sync::Arc;

use jsonwebtoken::{
    DecodingKey, Validation,
    errors::{Error, ErrorKind},
};
use key_set::{KeySet, Unavailable};
use leasehold_proto::token::{API_AUDIENCE, Clearance};
use serde::Deserialize;

/// How far the issuer's clock may be ahead. A token is never taken after its expiry.
const CLOCK_SKEW_SECONDS: u64 = 60;
const RESUME_SECONDS: u64 = 24 * 3600;

/// Never quotes the token.
#[derive(Debug, thiserror::Error)]
#[error("the token is refused: {0}")]
pub struct BadToken(String);

impl From<Error> for BadToken {
    fn from(error: Error) -> Self {
        Self(match error.kind() {
            ErrorKind::ExpiredSignature => "it has expired".into(),
            ErrorKind::ImmatureSignature => "it is not valid yet".into(),
            ErrorKind::InvalidSignature => "its signature is from another key".into(),
            ErrorKind::InvalidAlgorithm => "it was signed with another algorithm".into(),
            ErrorKind::InvalidIssuer => "it is from another issuer".into(),
            ErrorKind::InvalidAudience => "it is meant for another audience".into(),
            ErrorKind::MissingRequiredClaim(claim) => format!("it has no usable \"{claim}\" claim"),
            _ => "it is not a JWT that can be checked here".into(),
        })
    }
}

fn validation(key: &DecodingKey, issuer: Option<&str>, audience: Option<&str>) -> Validation {
    let mut validation = Validation::new_for_family(key.family());
    validation.validate_nbf = true;
    validation.leeway = CLOCK_SKEW_SECONDS;
    validation.reject_tokens_expiring_in_less_than = CLOCK_SKEW_SECONDS;
    validation.iss = issuer.map(|issuer| [issuer.into()].into());
    validation.aud = audience.map(|audience| [audience.into()].into());
    validation.required_spec_claims.extend(issuer.map(|_| "iss".into()));
    validation.required_spec_claims.extend(audience.map(|_| "aud".into()));
    validation
}

/// What players' tokens are signed with.
pub struct Keys(KeySource);

enum KeySource {
    Secret(DecodingKey),
    Published(KeySet),
}

impl Keys {
    pub fn shared_secret(secret: &[u8]) -> Result<Self, Error> {
        Ok(Self(KeySource::Secret(DecodingKey::from_secret(secret)?)))
    }

    /// A JSON Web Key Set, which is fetched when it is first needed.
    pub fn published_at(url: &str) -> Result<Self, key_set::BadAddress> {
        Ok(Self(KeySource::Published(KeySet::new(url)?)))
    }
}

pub struct PlayerTokens {
    pub keys: Keys,
    pub issuer: Option<String>,
    /// Without it, a token that names any audience is meant for somebody else.
    pub audience: Option<String>,
}

#[derive(Deserialize)]
struct PlayerClaims {
    #[serde(default)]
    sub: String,
}

impl PlayerTokens {
    /// Gives the player's name. A session outlasts its token, so a resume, which has the session's secret too,
    /// may show one that has expired lately.
    pub(crate) async fn check(
        &self,
        token: &str,
        is_resume: bool,
    ) -> Result<Result<String, BadToken>, Unavailable> {
        let key = match (&self.keys.0, jsonwebtoken::decode_header(token)) {
            (_, Err(error)) => return Ok(Err(error.into())),
            (KeySource::Secret(key), _) => Some(key.clone()),
            (KeySource::Published(keys), Ok(header)) => keys.find(header.kid).await?,
        };
        let Some(key) = key else { return Ok(Err(BadToken("it was signed with an unknown key".into()))) };
        let mut validation = validation(&key, self.issuer.as_deref(), self.audience.as_deref());
        validation.leeway += if is_resume { RESUME_SECONDS } else { 0 };
        let decoded = jsonwebtoken::decode::<PlayerClaims>(token, &key, &validation);
        Ok(decoded.map(|token| token.claims.sub).map_err(BadToken::from))
    }
}

#[derive(Clone)]
pub struct ApiTokens(Arc<(DecodingKey, Validation)>);

#[derive(Deserialize)]
struct ApiClaims {
    access: Option<Clearance>,
}

impl ApiTokens {
    pub fn new(secret: &[u8]) -> Result<Self, Error> {
        let key = DecodingKey::from_secret(secret)?;
        let validation = validation(&key, None, Some(API_AUDIENCE));
        Ok(Self(Arc::new((key, validation))))
    }

    pub(crate) fn check(&self, token: &str) -> Result<Clearance, BadToken> {
        let (key, validation) = &*self.0;
        let claims = jsonwebtoken::decode::<ApiClaims>(token, key, validation)?.claims;
        claims.access.ok_or_else(|| BadToken("it has no \"access\" claim".into()))
    }
}
