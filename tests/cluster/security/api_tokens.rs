use std::time::Duration;

use leasehold_client::{
    Area, ChunkId, LinkError, Login, ObjectId, Outcome, Player, Rejection, Servers, WatchError,
    token::{self, Clearance},
};
use leasehold_proto::{
    grpc::Dialer,
    v1::{self, operations_client::OperationsClient, world_client::WorldClient},
};
use leasehold_tests::{Cluster, free_address, until};
use prost::Message;
use tokio::{io::AsyncReadExt, net::TcpStream};
use tonic::Code;

use super::{API_SECRET, JWT_SECRET};
use crate::{BINARY, dev, http};

const HOUR: Duration = Duration::from_secs(3600);
const CHUNK: ChunkId = ChunkId::overworld(0, 0);

pub async fn guarded_dev() -> Cluster {
    let mut dev = dev().await;
    dev.gateways.clear();
    dev.player_urls.clear();
    dev.environment =
        vec![("LEASEHOLD_API_SECRET", API_SECRET.into()), ("LEASEHOLD_JWT_SECRET", JWT_SECRET.into())];
    dev.add_gateway(&["dev", "--data", &dev.path("guarded")]);
    let client = servers(&dev, Clearance::Write).client();
    until("it serves", async || client.set(CHUNK, ObjectId(1), 7).await.is_applied()).await;
    dev
}

pub fn servers(dev: &Cluster, access: Clearance) -> Servers {
    Servers::with_token(&dev.urls(), &token::for_api(API_SECRET.as_bytes(), access, HOUR).unwrap()).unwrap()
}

fn is_denied<T>(answer: Result<T, LinkError>) -> bool {
    matches!(answer, Err(LinkError::Denied(_)))
}

#[tokio::test]
async fn each_token_opens_only_its_own_level() {
    let dev = guarded_dev().await;
    let [reader, writer, admin] =
        [Clearance::Read, Clearance::Write, Clearance::Admin].map(|access| servers(&dev, access));
    assert_eq!(reader.client().get(CHUNK, ObjectId(1)).await.entry().unwrap().value, 7);
    let refused = reader.client().set(CHUNK, ObjectId(1), 8).await;
    assert_eq!(
        refused,
        Outcome::Rejected(Rejection::Denied("this needs a token with --access write".into()))
    );
    assert!(is_denied(reader.send("player/a", "{}", None).await) && is_denied(reader.scope("a").await));
    reader.clock().await.unwrap();
    for lesser in [&reader, &writer] {
        assert!(is_denied(lesser.set_clock_speed(2.0).await) && is_denied(lesser.unpark().await));
        assert!(is_denied(lesser.backup().await) && is_denied(lesser.drain("worker-1", false).await));
    }
    admin.set_clock_speed(2.0).await.unwrap();
    let as_reader =
        Dialer::with_token(&token::for_api(API_SECRET.as_bytes(), Clearance::Read, HOUR).unwrap());
    let channel = as_reader.channel(&dev.urls()).unwrap();
    let change = WorldClient::new(channel.clone()).change(v1::ChangeRequest::default()).await;
    let kill =
        OperationsClient::new(channel).kill_worker(v1::KillWorkerRequest { name: "worker-1".into() }).await;
    assert_eq!([change.unwrap_err().code(), kill.unwrap_err().code()], [Code::PermissionDenied; 2]);

    let for_player = |secret: &str| token::for_player(secret.as_bytes(), "ada", None, None, HOUR).unwrap();
    let expired = serde_json::json!({ "aud": "leasehold-api", "access": "admin", "exp": jsonwebtoken::get_current_timestamp() - 2 });
    let key = jsonwebtoken::EncodingKey::from_secret(API_SECRET.as_bytes()).unwrap();
    let outsiders = [
        for_player(JWT_SECRET),
        for_player(API_SECRET),
        token::for_api(JWT_SECRET.as_bytes(), Clearance::Admin, HOUR).unwrap(),
        jsonwebtoken::encode(&Default::default(), &expired, &key).unwrap(),
    ];
    for outsider in
        outsiders.iter().map(|token| Servers::with_token(&dev.urls(), token).unwrap()).chain([dev.servers()])
    {
        assert!(is_denied(outsider.status().await) && is_denied(outsider.client().now().await));
        assert!(matches!(
            outsider.client().get(CHUNK, ObjectId(1)).await,
            Outcome::Rejected(Rejection::Denied(_))
        ));
        assert!(matches!(outsider.watch(Area::Chunk(CHUNK)).next().await, Err(WatchError::Refused(_))));
    }
    assert_eq!(admin.client().get(CHUNK, ObjectId(1)).await.entry().unwrap().value, 7);
    let log = dev.gateways[0].log();
    assert!(!log.contains(API_SECRET) && !log.contains(JWT_SECRET) && !log.contains("eyJ"));
}

#[tokio::test]
async fn the_command_line_makes_and_shows_tokens_and_a_silent_caller_is_closed() {
    let dev = guarded_dev().await;
    let mut silent = TcpStream::connect(&dev.gateways[0].address).await.unwrap();
    let make = async |holder: [&str; 2]| {
        let made = tokio::process::Command::new(BINARY)
            .arg("token")
            .args(holder)
            .envs(dev.environment.clone())
            .output()
            .await;
        String::from_utf8(made.unwrap().stdout).unwrap()
    };
    let (for_api, for_player) = (make(["--access", "read"]).await, make(["--player", "Zoë"]).await);
    let run = async |line: &[&str]| dev.command(line).output().await.unwrap();
    assert!(run(&["status", "--token", &for_api]).await.status.success());
    assert!(run(&["unpark", "--api-secret", API_SECRET]).await.status.success());
    assert!(String::from_utf8(run(&["status"]).await.stderr).unwrap().contains("leasehold token"));
    let player = Player::join(&dev.player_urls[0], Login::token(for_player)).await.unwrap();
    assert_eq!(player.scene().joined.as_ref().unwrap().player, "Zoë");
    for login in [Login::token(for_api), Login::guest("a")] {
        assert!(Player::join(&dev.player_urls[0], login).await.is_err());
    }
    tokio::time::timeout(leasehold_tests::PATIENCE, silent.read_to_end(&mut Vec::new())).await.unwrap().ok();
}

#[tokio::test]
async fn on_loopback_only_its_own_page_reaches_the_api() {
    let mut dev = dev().await;
    let (address, metrics) = (dev.gateways[0].address.clone(), free_address());
    let call = async |headers: &[(&str, &str)]| {
        let mut request = http().post(format!("http://{address}/leasehold.v1.World/GetStatus"));
        for (name, value) in [&[("content-type", "application/grpc-web+proto")], headers].concat() {
            request = request.header(name, value);
        }
        let response = request.body(vec![0; 5]).send().await.unwrap();
        (response.status().as_u16(), response.bytes().await.unwrap())
    };
    let (status, body) = call(&[("origin", &format!("http://{address}"))]).await;
    let length = u32::from_be_bytes(body[1..5].try_into().unwrap()) as usize;
    assert_eq!((status, v1::ClusterStatus::decode(&body[5..][..length]).unwrap().workers.len()), (200, 2));
    for foreign in [
        &[("origin", "https://elsewhere.example")][..],
        &[("origin", "http://127.0.0.1:1")],
        &[("origin", "null")],
        &[("origin", "http://rebound.example"), ("host", "rebound.example")],
    ] {
        assert_eq!(call(foreign).await.0, 403, "{foreign:?}");
    }
    dev.add_gateway(&["dev", "--data", &dev.path("other"), "--metrics-listen", &metrics]);
    for page in [format!("http://{address}/"), format!("http://{metrics}/metrics")] {
        until("it is served", async || http().get(&page).send().await.is_ok_and(|page| page.status() == 200))
            .await;
        assert!(
            http()
                .get(&page)
                .header("host", "rebound.example")
                .send()
                .await
                .unwrap()
                .status()
                .is_client_error()
        );
    }
}

#[tokio::test]
async fn strangers_cannot_fill_the_port() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let dev = guarded_dev().await;
    let mut strangers = Vec::new();
    for _ in 0..4500 {
        strangers.push(TcpStream::connect(&dev.gateways[0].address).await.unwrap());
    }
    servers(&dev, Clearance::Read).with_timeout(leasehold_tests::PATIENCE).status().await.unwrap();
}
