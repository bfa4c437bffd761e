use futures::{StreamExt, stream};
use leasehold_proto::{
    grpc,
    v1::{self, change::To, expect::Kind, outcome, world_client::WorldClient},
};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

use crate::dev;

pub fn set(object: u64, value: u32) -> v1::Change {
    v1::Change { object, to: Some(To::Set(v1::Content { value, ..Default::default() })) }
}

#[tokio::test]
async fn plain_grpc_reaches_every_operation() {
    let dev = dev().await;
    let mut world = WorldClient::new(grpc::channel(&dev.urls()).unwrap());
    let chunk = || "-3,4".to_owned();
    let expect = |kind| Some(v1::Expect { kind: Some(kind) });

    let create = v1::ChangeRequest {
        chunk: chunk(),
        change: Some(set(1, 5)),
        expect: expect(Kind::Untouched(v1::Nothing {})),
    };
    let created = world.change(create.clone()).await.unwrap().into_inner();
    let conflict = world.change(create).await.unwrap().into_inner();
    assert_eq!((created.kind(), conflict.kind()), (outcome::Kind::Applied, outcome::Kind::Conflict));
    assert_eq!((conflict.conflict_object, &conflict.entries), (Some(1), &created.entries));
    assert_eq!(
        world.get(v1::GetRequest { chunk: chunk(), object: 1 }).await.unwrap().get_ref().entries,
        created.entries
    );

    let conditions =
        vec![v1::Condition { object: 1, expect: expect(Kind::Version(created.entries[0].version)) }];
    let changes = vec![v1::Change { object: 1, to: Some(To::Clear(v1::Nothing {})) }, set(2, 6)];
    let moved = world
        .transact(v1::TransactRequest { chunk: chunk(), conditions, changes })
        .await
        .unwrap()
        .into_inner();
    assert_eq!(moved.entries.iter().map(|entry| entry.object).collect::<Vec<_>>(), [2]);
    assert_eq!(
        world.list(v1::ListRequest { chunk: chunk() }).await.unwrap().get_ref().entries,
        moved.entries
    );

    let unknown = world.list(v1::ListRequest { chunk: "overwold/0,0".into() }).await.unwrap().into_inner();
    assert_eq!(
        (unknown.kind(), &*unknown.reason),
        (outcome::Kind::Rejected, "this world has no space named \"overwold\"")
    );
    let vague =
        v1::ChangeRequest { chunk: chunk(), change: Some(v1::Change { object: 2, to: None }), expect: None };
    assert_eq!(world.change(vague).await.unwrap_err().code(), tonic::Code::InvalidArgument);
}

#[tokio::test]
async fn health_and_reflection_are_served() {
    let dev = dev().await;
    let channel = grpc::channel(&dev.urls()).unwrap();
    let mut health = HealthClient::new(channel.clone());
    let serves = async || {
        health.check(HealthCheckRequest::default()).await.unwrap().get_ref().status()
            == ServingStatus::Serving
    };
    leasehold_tests::until("it is healthy", serves).await;

    let message_request = Some(MessageRequest::FileContainingSymbol("leasehold.v1.World".into()));
    let request = stream::iter([ServerReflectionRequest { message_request, ..Default::default() }]);
    let mut answers =
        ServerReflectionClient::new(channel).server_reflection_info(request).await.unwrap().into_inner();
    let answer = answers.next().await.unwrap().unwrap().message_response;
    assert!(
        matches!(answer, Some(MessageResponse::FileDescriptorResponse(files)) if !files.file_descriptor_proto.is_empty())
    );
}

#[tokio::test]
async fn a_stuck_server_sheds_further_calls() {
    let (arrive, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let stuck = axum::Router::new().fallback(move || {
        arrive.send(()).unwrap();
        std::future::pending::<()>()
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        leasehold_cluster::server::serve(
            listener,
            leasehold_cluster::server::Door::Loopback,
            stuck,
            &Default::default(),
        )
        .await
    });
    let connect = || WorldClient::new(grpc::channel(&url).unwrap());

    let mut waiting = Vec::new();
    for _ in 0..8 {
        let world = connect();
        for _ in 0..2048 {
            let mut world = world.clone();
            waiting.push(tokio::spawn(async move { world.list(v1::ListRequest::default()).await }));
            arrivals.recv().await.unwrap();
        }
    }
    let shed = connect().list(v1::ListRequest::default()).await.unwrap_err();
    assert_eq!(shed.code(), tonic::Code::ResourceExhausted, "{shed}");
    assert!(arrivals.is_empty());
}

#[tokio::test]
async fn a_stopping_gateway_refuses_no_call_that_reaches_it() {
    let mut cluster = crate::cluster(leasehold_tests::Shape { workers: 1, ..Default::default() }).await;
    let world = WorldClient::new(grpc::channel(&cluster.urls()).unwrap());
    let (answered, mut answers) = tokio::sync::watch::channel(0);
    let callers = Vec::from_iter((0..32).map(|object| {
        let (mut world, answered) = (world.clone(), answered.clone());
        tokio::spawn(async move {
            loop {
                match world
                    .change(v1::ChangeRequest {
                        chunk: "0,0".into(),
                        change: Some(set(object, 1)),
                        expect: None,
                    })
                    .await
                {
                    Ok(_) => answered.send_modify(|count| *count += 1),
                    Err(status) => return status,
                }
            }
        })
    }));
    answers.wait_for(|count| *count > 100).await.unwrap();
    assert!(cluster.gateways[0].terminate().await.success());
    for caller in callers {
        let status = caller.await.unwrap();
        assert_ne!(status.code(), tonic::Code::ResourceExhausted, "{status}");
    }
}
