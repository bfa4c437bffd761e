//! Clusters on a real PostgreSQL. The store's own tests have the contract.

use leasehold_client::ChunkId;
use leasehold_tests::{Cluster, Process, Shape, certificates::Authority, postgres::Postgres, until};

use crate::{
    BINARY, cluster,
    counters::{self, Counters},
};

const HOME: ChunkId = ChunkId::overworld(0, 0);

fn shape(workers: usize) -> Shape {
    Shape { postgres: true, workers, ..Shape::default() }
}

fn server(cluster: &mut Cluster) -> &mut Postgres {
    cluster.postgres.as_mut().unwrap()
}

async fn await_log(process: &Process, text: &str) {
    until(&format!("{} says {text:?}", process.name), async || process.log().contains(text)).await;
    assert!(!process.log().contains(Postgres::PASSWORD));
}

#[tokio::test]
async fn killing_or_freezing_a_worker_and_crashing_the_server_lose_nothing() {
    let mut cluster = cluster(shape(2)).await;
    let load = Counters::start(cluster.servers().pipeline(), 16);
    load.advance().await;

    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].restart();
    load.advance().await;

    let holder = cluster.holder(HOME).await;
    cluster.workers[holder].freeze();
    load.advance().await;
    cluster.workers[holder].thaw();
    await_log(&cluster.workers[holder], "was sealed").await;

    server(&mut cluster).restart().await;
    load.advance().await;

    let acknowledged = load.finish().await;
    server(&mut cluster).crash();
    cluster.processes().for_each(Process::restart);
    await_log(&cluster.coordinators[0], "waiting for the store: the store is unavailable: PostgreSQL").await;
    server(&mut cluster).restart().await;
    counters::audit(cluster.servers().pipeline(), &acknowledged).await;
    assert!(cluster.processes().all(|process| !process.log().contains(Postgres::PASSWORD)));
}

#[tokio::test]
async fn tls_is_verified_and_renewed_files_are_used_without_a_restart() {
    let mut cluster = Cluster::unstarted(BINARY, &shape(1)).await;
    let (url, etcd, folder) = (cluster.store_url.clone(), cluster.etcd.urls(), cluster.path(""));
    let mut tried = 0;
    let mut coordinator = |cluster: &mut Cluster, url: String| {
        (cluster.store_url, tried) = (url, tried + 1);
        cluster.member("coordinator", tried, &etcd, &[])
    };
    await_log(&coordinator(&mut cluster, format!("{url}?sslmode=require")), "server does not support TLS")
        .await;

    let [roots, certificate, key] =
        ["roots.pem", "my certificate.pem", "key.pem"].map(|name| cluster.path(name));
    let renew = async |server: &Postgres, name: &str| {
        let authority = Authority::new(folder.as_ref(), name);
        let (own, games) = (authority.issue("server", &["localhost"]), authority.issue("game", &["game"]));
        for (from, to) in [(own.cert, "server.crt"), (own.key, "server.key"), (own.ca, "root.crt")] {
            server.write(to, &std::fs::read_to_string(from).unwrap());
        }
        for (from, to) in [(games.ca, &roots), (games.cert, &certificate), (games.key, &key)] {
            std::fs::copy(from, to).unwrap();
        }
        let rules = "local all all trust\nhostssl all all all scram-sha-256 clientcert=verify-ca";
        server.write("pg_hba.conf", rules);
        server.set(&[("ssl_ca_file", "root.crt"), ("ssl", "on")]).await;
    };
    renew(server(&mut cluster), "first").await;
    let files = format!("sslrootcert={roots}&sslcert={}&sslkey={key}", certificate.replace(' ', "%20"));
    let named = url.replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1&";
    for (url, said) in [
        (url.clone(), "no encryption"),
        (format!("{named}sslmode=require"), "UnknownIssuer"),
        (format!("{named}sslrootcert={roots}"), "requires a valid client certificate"),
        (format!("{named}sslrootcert={roots}.gone"), "roots.pem.gone cannot be read"),
        (format!("{url}?sslmode=verify-full&{files}"), "not valid for name"),
        (format!("{named}{files}").replace(Postgres::PASSWORD, "wrong"), "password authentication failed"),
        (format!("{url}?sslmode=verify-ca&{files}"), "stands by"),
    ] {
        let mut process = coordinator(&mut cluster, url);
        await_log(&process, said).await;
        process.terminate().await;
    }

    cluster.store_url = format!("{named}sslmode=verify-full&{files}");
    cluster.start_roles(&shape(1));
    let load = Counters::start(cluster.servers().pipeline(), 4);
    load.advance().await;
    renew(server(&mut cluster), "second").await;
    server(&mut cluster).restart().await;
    load.advance().await;
    load.finish().await;
}

#[tokio::test]
async fn settings_that_would_lose_commits_stop_every_role_even_while_it_runs() {
    let mut cluster = cluster(shape(1)).await;
    let refusal =
        |setting: &str| format!("PostgreSQL has {setting} = off, which can lose acknowledged commits");
    server(&mut cluster).set(&[("fsync", "off")]).await;
    assert_eq!(cluster.workers[0].exit().await.code(), Some(1));
    await_log(&cluster.workers[0], &refusal("fsync")).await;
    assert_eq!(cluster.coordinators[0].exit().await.code(), Some(1));
    server(&mut cluster).set(&[("fsync", "on")]).await;
    for setting in ["synchronous_commit", "full_page_writes"] {
        server(&mut cluster).set(&[(setting, "off")]).await;
        cluster.coordinators[0].restart();
        assert_eq!(cluster.coordinators[0].exit().await.code(), Some(1));
        await_log(&cluster.coordinators[0], &refusal(setting)).await;
        server(&mut cluster).set(&[(setting, "on")]).await;
    }
    server(&mut cluster).sql("UPDATE leasehold.world SET format = format + 1");
    cluster.coordinators[0].restart();
    assert_eq!(cluster.coordinators[0].exit().await.code(), Some(1));
    await_log(&cluster.coordinators[0], "use a newer Leasehold").await;
}
