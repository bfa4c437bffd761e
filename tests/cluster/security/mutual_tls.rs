use std::{process::Command, sync::Arc};

use leasehold_client::{ChunkId, ObjectId, Servers};
use leasehold_proto::{grpc::Dialer, tls::Tls};
use leasehold_store::{RemoteStore, Store};
use leasehold_tests::{
    EtcdCluster, Process,
    certificates::{Authority, Certificate},
    free_address, until,
};

use super::complaint;
use crate::BINARY;

fn options(prefix: &str, Certificate { cert, key, ca }: &Certificate) -> String {
    format!("--{prefix}-cert {cert} --{prefix}-key {key} --{prefix}-ca {ca}")
}

#[tokio::test]
async fn roles_and_etcd_let_in_only_their_own_and_take_renewed_certificates_as_they_run() {
    let folder = tempfile::tempdir().unwrap();
    let authority = |name| Authority::new(folder.path(), name);
    let (first, second) = (authority("first"), authority("second"));
    let for_etcd = authority("etcd's").issue("etcd", &["127.0.0.1"]);
    let issue = |by: &Authority| (by.issue("member", &["leasehold"]), by.issue("gateway", &["gateway"]));
    let ((member, gateway), outdated) = (issue(&first), first.issue("outdated", &["leasehold"]));
    let etcd = EtcdCluster::start_with(1, Some(&for_etcd));
    let etcd_options = format!("--etcd https://{} {}", etcd.members[0].address, options("etcd", &for_etcd));
    let start = |name: &str, own: &Certificate, line: String| {
        let (mut command, address) = (Command::new(BINARY), free_address());
        command
            .args(format!("{line} --listen {address} {}", options("tls", own)).split(' '))
            .current_dir(&folder);
        Process::start(name, &address, command, folder.path())
    };
    let store = start("store", &member, "store --data data".into());
    let join = |role, name| {
        start(name, &member, format!("{role} --name {name} {etcd_options} --store https://{}", store.address))
    };
    let (_coordinator, mut worker, api) =
        (join("coordinator", "leader"), join("worker", "old"), free_address());
    let _gateway = start("gateway", &gateway, format!("gateway {etcd_options} --api-listen {api}"));
    let servers = Servers::new(&format!("http://{api}")).unwrap();
    let (client, chunk) = (servers.client(), ChunkId::overworld(0, 0));
    until("it is written", async || client.set(chunk, ObjectId(1), 7).await.is_applied()).await;

    let ask_store = async |scheme: &str, own: Option<&Certificate>, trusts: &Certificate| {
        let identity = own.map(|own| (own.cert.clone().into(), own.key.clone().into()));
        let dialer = Dialer::to_members(Tls { identity, authorities: Some(trusts.ca.clone().into()) });
        let store: Arc<dyn Store> =
            Arc::new(RemoteStore::new(&format!("{scheme}://{}", store.address), &dialer).unwrap());
        store.counts().await.map_err(|error| error.to_string())
    };
    ask_store("https", Some(&outdated), &member).await.unwrap();
    ask_store("http", None, &member).await.unwrap_err();
    ask_store("https", None, &member).await.unwrap_err();
    ask_store("https", Some(&second.issue("stranger", &["leasehold"])), &member).await.unwrap_err();
    assert!(ask_store("https", Some(&member), &for_etcd).await.unwrap_err().contains("UnknownIssuer"));
    assert!(
        ask_store("https", Some(&gateway), &member).await.unwrap_err().contains("does not open the store")
    );

    issue(&second);
    ask_store("https", Some(&outdated), &member).await.unwrap_err();
    let _successor = join("worker", "new");
    assert!(worker.terminate().await.success());
    until("the new worker has it", async || {
        client.get(chunk, ObjectId(1)).await.entry().is_some_and(|entry| entry.value == 7)
    })
    .await;
    assert!(servers.status().await.unwrap().store.is_some());
}

#[test]
fn wrong_files_are_named_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let authority = Authority::new(folder.path(), "authority");
    let (member, other) = (authority.issue("member", &["leasehold"]), authority.issue("other", &["other"]));
    for (files, cause) in [
        (other.clone(), "DNS name \"leasehold\""),
        (Certificate { key: other.key, ..member.clone() }, "does not fit"),
        (
            Certificate { key: member.cert.clone(), ..member.clone() },
            "member.crt cannot be read: it holds no PEM private key",
        ),
        (
            Certificate { ca: member.key.clone(), ..member.clone() },
            "member.key cannot be read: it holds no PEM certificate",
        ),
        (Certificate { cert: "missing.pem".into(), ..member }, "missing.pem cannot be read: No such file"),
    ] {
        let said = complaint(&format!("store --data data --listen 127.0.0.1:0 {}", options("tls", &files)));
        assert!(said.contains(cause), "{said}");
    }
}
