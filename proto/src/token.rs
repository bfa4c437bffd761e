//! Makes the JWTs that a gateway takes, from its secrets.

use std::{fmt, str::FromStr, time::Duration};

pub use jsonwebtoken::errors::Error;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use serde::{Deserialize, Serialize, de::IntoDeserializer};
use serde_json::{Value, json};

/// No player's token has it.
pub const API_AUDIENCE: &str = "leasehold-api";

/// What a caller of the API may do. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clearance {
    Read,
    Write,
    Admin,
}

impl FromStr for Clearance {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
}

impl fmt::Display for Clearance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// `secret` is the gateway's `--api-secret`.
pub fn for_api(secret: &[u8], access: Clearance, lifetime: Duration) -> Result<String, Error> {
    sign(secret, json!({ "aud": API_AUDIENCE, "access": access }), lifetime)
}

/// The other arguments are the gateway's `--jwt-secret`, `--jwt-issuer` and `--jwt-audience`.
pub fn for_player(
    secret: &[u8],
    name: &str,
    issuer: Option<&str>,
    audience: Option<&str>,
    lifetime: Duration,
) -> Result<String, Error> {
    let claims = [("sub", Some(name)), ("iss", issuer), ("aud", audience)];
    sign(secret, claims.into_iter().filter_map(|(claim, value)| Some((claim, value?))).collect(), lifetime)
}

fn sign(secret: &[u8], mut claims: Value, lifetime: Duration) -> Result<String, Error> {
    claims["exp"] = get_current_timestamp().saturating_add(lifetime.as_secs()).into();
    jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &EncodingKey::from_secret(secret)?)
}
