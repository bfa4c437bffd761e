use std::sync::{Arc, Mutex};

use axum::{Json, Router, http::StatusCode, routing::get};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use leasehold_client::{Login, PlayError, Player};
use leasehold_tests::Shape;
use rcgen::{KeyPair, PKCS_ED25519, SigningKey};
use serde_json::{Value, json};

use super::JWT_SECRET;
use crate::{cluster, playing::until};

fn public(id: &str, key: &KeyPair) -> Value {
    json!({ "kty": "OKP", "crv": "Ed25519", "kid": id, "use": "sig", "x": BASE64_URL_SAFE_NO_PAD.encode(key.public_key_raw()) })
}

fn signed(id: &str, key: &KeyPair, changes: Value) -> Login {
    let mut claims = json!({ "sub": "ada", "iss": "studio", "aud": ["game", "shop"], "exp": get_current_timestamp() + 600 });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let text = [json!({ "alg": "EdDSA", "kid": id }), claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    Login::token(format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(key.sign(text.as_bytes()).unwrap())))
}

#[tokio::test]
async fn published_keys_are_followed_through_an_outage_and_a_rotation() {
    let published = Arc::new(Mutex::new(None::<Value>));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let environment = vec![
        ("LEASEHOLD_JWKS_URL", format!("http://{}/keys", listener.local_addr().unwrap())),
        ("LEASEHOLD_JWT_ISSUER", "studio".into()),
        ("LEASEHOLD_JWT_AUDIENCE", "game".into()),
    ];
    let page = published.clone();
    let keys = get(move || {
        std::future::ready(page.lock().unwrap().clone().map(Json).ok_or(StatusCode::BAD_GATEWAY))
    });
    tokio::spawn(axum::serve(listener, Router::new().route("/keys", keys)).into_future());
    let publish = |keys: Option<Value>| *published.lock().unwrap() = keys.map(|keys| json!({ "keys": keys }));
    let cluster = cluster(Shape { workers: 1, environment, ..Shape::default() }).await;
    let join = async |login| Player::join(&cluster.player_urls[0], login).await.map(drop);
    let refusal = async |login| match join(login).await {
        Err(PlayError::Closed { code: 4000, reason }) => reason,
        other => panic!("{other:?}"),
    };
    let (old, new) =
        (KeyPair::generate_for(&PKCS_ED25519).unwrap(), KeyPair::generate_for(&PKCS_ED25519).unwrap());

    let secret = json!({ "kty": "oct", "kid": "shared", "k": BASE64_URL_SAFE_NO_PAD.encode(JWT_SECRET) });
    publish(Some(json!([{ "kty": "unheard of" }, secret, public("old", &old)])));
    join(signed("old", &old, json!({}))).await.unwrap();
    for (login, cause) in [
        (signed("old", &old, json!({ "iss": "another" })), "issuer"),
        (signed("old", &old, json!({ "iss": null })), "iss"),
        (signed("old", &old, json!({ "aud": "shop" })), "audience"),
        (signed("old", &old, json!({ "aud": null })), "aud"),
        (signed("old", &old, json!({ "exp": get_current_timestamp() - 2 })), "expired"),
        (signed("old", &new, json!({})), "another key"),
        (Login::token("not a token"), "not a JWT"),
    ] {
        let reason = refusal(login).await;
        assert!(reason.contains(cause), "{reason}");
    }
    let claims =
        json!({ "sub": "ada", "iss": "studio", "aud": "game", "exp": get_current_timestamp() + 600 });
    for id in ["old", "shared"] {
        let (header, key) = (
            Header { kid: Some(id.into()), ..Header::default() },
            EncodingKey::from_secret(JWT_SECRET.as_bytes()),
        );
        refusal(Login::token(jsonwebtoken::encode(&header, &claims, &key.unwrap()).unwrap())).await;
    }

    publish(None);
    join(signed("old", &old, json!({}))).await.unwrap();
    let unchecked = join(signed("new", &new, json!({}))).await.unwrap_err();
    assert!(
        unchecked.to_string().contains("cannot be fetched")
            && !matches!(unchecked, PlayError::Closed { code: 4000, .. })
    );
    publish(Some(json!([public("new", &new)])));
    join(signed("new", &new, json!({}))).await.unwrap();
    assert!(refusal(signed("old", &old, json!({}))).await.contains("unknown key"));
}

#[tokio::test]
async fn a_session_outlasts_its_token_but_an_expired_one_starts_none() {
    let environment = vec![("LEASEHOLD_JWT_SECRET", JWT_SECRET.into())];
    let mut cluster = cluster(Shape { workers: 1, gateways: 2, environment, ..Shape::default() }).await;
    let brief = || {
        leasehold_client::token::for_player(
            JWT_SECRET.as_bytes(),
            "ada",
            None,
            None,
            std::time::Duration::from_secs(2),
        )
    };
    let (mut player, token) = leasehold_tests::eventually("a login is in time", async || {
        let token = brief().unwrap();
        Some((Player::join(&cluster.player_urls.join(","), Login::token(&token)).await.ok()?, token))
    })
    .await;
    let expires_by = get_current_timestamp() + 2;
    until(&mut player, |_| get_current_timestamp() > expires_by).await;
    let late = Player::join(&cluster.player_urls[1], Login::token(token)).await;
    assert!(late.err().unwrap().to_string().contains("expired"));

    let connections = player.connections();
    cluster.gateways.iter_mut().for_each(leasehold_tests::Process::restart);
    while player.connections() == connections {
        player.next().await.unwrap();
    }
    player.next().await.unwrap();
    player.leave().await.unwrap();
}
