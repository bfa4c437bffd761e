//! What an operator asks of a running cluster.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use leasehold_client::{Capabilities, ChunkId, ClusterStatus, Name, Need};
use leasehold_tests::{Cluster, Shape, eventually, until};
use serde_json::json;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
};

use crate::{BINARY, command_line::run, dev};

async fn refusal(world: &Cluster, arguments: &[&str]) -> String {
    let output = world.command(arguments).output().await.unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(1), &[][..]));
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn drain_empties_a_worker_until_it_is_undone_and_never_the_last_one() {
    let dev = dev().await;
    let scope = dev.servers().scope("a test").await.unwrap();
    let chunks = Vec::from_iter((0..16).map(|x| ChunkId::overworld(x, 50)));
    let need = Need::new(Name::new("wilderness"), Capabilities::BACKGROUND).in_chunks(chunks);
    let _demand = scope.demand(need).await.unwrap();
    let both_serve = |status: &ClusterStatus| {
        status.workers.iter().filter(|worker| worker.chunks > 0 && !worker.draining).count() == 2
    };
    dev.await_status("both have chunks", both_serve).await;

    // The second order changes nothing.
    for _ in 0..2 {
        let said = vec![json!({ "worker": "worker-1", "draining": true })];
        assert_eq!(run(&dev, "drain worker-1").await, (0, said));
    }
    until("the other has all", async || {
        let workers = &run(&dev, "status").await.1[0]["workers"];
        let (drained, other) = (&workers[0], &workers[1]);
        drained["draining"] == true && drained["chunks"] == 0 && other["chunks"].as_u64() >= Some(16)
    })
    .await;
    assert!(refusal(&dev, &["drain", "worker-2"]).await.contains("no other worker can take the units"));
    assert!(refusal(&dev, &["drain", "nobody"]).await.contains("no worker is named \"nobody\""));
    assert_eq!(run(&dev, "drain").await, (2, vec![]));

    let undone = dev.command(&["drain", "worker-1", "--undo"]).output().await.unwrap();
    assert_eq!((undone.status.code(), &*undone.stdout), (Some(0), &b"worker-1 takes units again\n"[..]));
    dev.await_status("both have chunks again", both_serve).await;
}

async fn count_and_pass_on(listener: TcpListener, address: String, count: Arc<AtomicUsize>) {
    while let Ok((mut near, _)) = listener.accept().await {
        count.fetch_add(1, Relaxed);
        if let Ok(mut far) = TcpStream::connect(&address).await {
            tokio::spawn(async move { copy_bidirectional(&mut near, &mut far).await });
        }
    }
}

#[tokio::test]
async fn polling_opens_no_new_connections_between_roles() {
    const POLLS: usize = 20;
    let shape = Shape { coordinators: 0, workers: 0, ..Shape::default() };
    let mut cluster = Cluster::unstarted(BINARY, &shape).await;
    cluster.start_roles(&shape);
    let (connections, mut members) = (Arc::new(AtomicUsize::new(0)), Vec::new());
    for role in ["coordinator", "worker"] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let advertised = listener.local_addr().unwrap().to_string();
        let member = cluster.member(role, 0, &cluster.etcd.urls(), &["--advertise", &advertised]);
        tokio::spawn(count_and_pass_on(listener, member.address.clone(), connections.clone()));
        members.push(member);
    }
    cluster.await_workers(1).await;

    let (servers, before) = (cluster.servers(), connections.load(Relaxed));
    for _ in 0..POLLS {
        let poll = async || {
            futures::try_join!(servers.status(), servers.overview(""), servers.regions(None, false)).ok()?;
            servers.audit().await.ok().filter(|audit| audit.problems.is_empty())
        };
        eventually("all is answered", poll).await;
    }
    // Each link is dialled at its first use, and again if a busy machine misses a ping.
    let opened = connections.load(Relaxed) - before;
    assert!(opened < POLLS, "{opened} connections were opened");
}
