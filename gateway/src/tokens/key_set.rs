//! The public keys that an identity provider publishes.

use std::{error::Error, sync::Arc, time::Duration};

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey,
    jwk::{Jwk, PublicKeyUse},
};
use leasehold_cluster::server::is_loopback_host;
use parking_lot::RwLock;
use reqwest::{Client, Url, redirect::Policy};
use serde::Deserialize;
use tokio::{sync::Mutex, time::Instant};

/// After this long, keys are fetched again beside the logins, so that a withdrawn one stops working.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// Tokens that name unknown keys make the provider no busier than this.
const FETCH_PAUSE: Duration = Duration::from_secs(2);
const FETCH_LIMIT: Duration = Duration::from_secs(3);
const SET_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BadAddress {
    #[error("it must be an https:// URL, or an http:// one on loopback")]
    Form,
    #[error(transparent)]
    Client(#[from] reqwest::Error),
}

/// Nothing can be said of the token until the provider is back.
pub struct Unavailable;

#[derive(Clone)]
pub struct KeySet(Arc<Shared>);

struct Shared {
    url: Url,
    client: Client,
    known: RwLock<Known>,
    /// Held during a fetch: when the last one began.
    tried_at: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct Known {
    keys: Vec<(Option<String>, DecodingKey)>,
    /// When the fetch of these keys began.
    as_of: Option<Instant>,
}

/// Each key is read by itself, so that one of an unknown kind does not spoil the others.
#[derive(Deserialize)]
struct Published {
    keys: Vec<serde_json::Value>,
}

impl KeySet {
    pub fn new(url: &str) -> Result<Self, BadAddress> {
        let url = Url::parse(url).map_err(|_| BadAddress::Form)?;
        let is_local = url.scheme() == "http" && url.host_str().is_some_and(is_loopback_host);
        if url.scheme() != "https" && !is_local {
            return Err(BadAddress::Form);
        }
        let client = Client::builder().timeout(FETCH_LIMIT);
        let client =
            if is_local { client.no_proxy().redirect(Policy::none()) } else { client.https_only(true) };
        let (known, tried_at) = Default::default();
        Ok(Self(Arc::new(Shared { url, client: client.build()?, known, tried_at })))
    }

    /// A token need not name its key if there is only one.
    pub async fn find(&self, id: Option<String>) -> Result<Option<DecodingKey>, Unavailable> {
        let asked_at = Instant::now();
        let look = || {
            let known = self.0.known.read();
            let fits =
                |(own, _): &&(Option<String>, _)| *own == id || (id.is_none() && known.keys.len() == 1);
            (known.keys.iter().find(fits).map(|(_, key)| key.clone()), known.as_of)
        };
        if let (Some(key), Some(as_of)) = look() {
            if as_of.elapsed() > FRESH_FOR && self.0.tried_at.try_lock().is_ok() {
                tokio::spawn(self.clone().refresh(asked_at));
            }
            return Ok(Some(key));
        }
        self.clone().refresh(asked_at).await;
        let (key, as_of) = look();
        if key.is_some() || as_of >= Some(asked_at) { Ok(key) } else { Err(Unavailable) }
    }

    /// All who asked before a fetch began share it. After a failure the keys stay as they were.
    async fn refresh(self, asked_at: Instant) {
        let mut tried_at = self.0.tried_at.lock().await;
        if *tried_at >= Some(asked_at) {
            return;
        }
        tokio::time::sleep_until(tried_at.map_or(asked_at, |last| last + FETCH_PAUSE)).await;
        let as_of = Some(Instant::now());
        *tried_at = as_of;
        match self.fetch().await {
            Ok(keys) => *self.0.known.write() = Known { keys, as_of },
            Err(error) => {
                let cause =
                    std::iter::successors(Some(&*error as &dyn Error), |&error| error.source()).last();
                tracing::warn!("the keys at --jwks-url cannot be fetched: {}", cause.unwrap_or(&*error));
            }
        }
    }

    async fn fetch(&self) -> Result<Vec<(Option<String>, DecodingKey)>, Box<dyn Error + Send + Sync>> {
        // The URL may hold a secret.
        let response =
            self.0.client.get(self.0.url.clone()).send().await.and_then(reqwest::Response::error_for_status);
        let (mut response, mut body) = (response.map_err(reqwest::Error::without_url)?, Vec::new());
        while let Some(part) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            body.extend(part);
            if body.len() > SET_BYTES {
                return Err("the answer is larger than 1 MiB".into());
            }
        }
        let usable = serde_json::from_slice::<Published>(&body)?.keys.into_iter().filter_map(|key| {
            let key: Jwk = serde_json::from_value(key).ok()?;
            let signs = matches!(key.common.public_key_use, None | Some(PublicKeyUse::Signature));
            // A secret that has been published is none.
            let public =
                DecodingKey::from_jwk(&key).ok().filter(|key| signs && key.family() != AlgorithmFamily::Hmac);
            Some((key.common.key_id, public?))
        });
        Ok(usable.collect())
    }
}
