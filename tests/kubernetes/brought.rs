//! A release for which the operator brings etcd, PostgreSQL and every secret. It needs no volume.

use std::{fs, time::Instant};

use anyhow::ensure;
use leasehold_tests::certificates::{Authority, Certificate};
use serde_json::{Value, json};

use crate::{CHART, Options, namespace::Namespace, release::Release};

const SERVERS: &str = include_str!("brought.yaml");

pub fn run(namespace: &Namespace, options: &Options) -> anyhow::Result<()> {
    let started = Instant::now();
    create_secrets(namespace)?;
    let servers = start_servers(namespace, options)?;
    let mut release = Release::new(namespace, "brought", options);
    for role in ["coordinator", "worker", "gateway"] {
        release.values[role]["replicas"] = json!(1);
    }
    release.values["gateway"]["lingerSeconds"] = json!(0);
    release.values["keys"]["existingSecret"] = json!("own-keys");
    release.values["tls"]["existingSecrets"] = json!({ "roles": "own-roles", "gateway": "own-gateway" });
    release.values["store"]["postgres"]["existingSecret"] = json!("own-postgres-client");
    release.values["etcd"]["external"] =
        json!({ "urls": ["https://own-etcd:2379"], "existingSecret": "own-etcd-client" });
    release.apply()?;
    release.test()?;
    ensure!(release.secrets()?.is_empty() && release.pods("!=test")?.len() == 3, "the chart made its own");

    let token = release.leasehold("token --access read")?;
    let written = release.ask("state set 0,0 1 41")?;
    release.uninstall()?;
    release.apply()?;
    let read = release.ask(&format!("state get 0,0 1 --token {token}"))?;
    ensure!(read["entry"]["value"] == 41 && read["entry"] == written["entry"], "a reinstall finds {read}");
    let audit = release.ask("audit")?;
    ensure!(audit["ok"] == true, "the audit fails: {audit}");

    release.uninstall()?;
    namespace.kubectl("delete --wait=false --filename=-").stdin(servers).read()?;
    println!(
        "a release runs on the operator's etcd, PostgreSQL and secrets; that took {:.0?}",
        started.elapsed()
    );
    Ok(())
}

/// The roles, etcd and PostgreSQL each have an authority of their own, so a file in the wrong place opens nothing.
fn create_secrets(namespace: &Namespace) -> anyhow::Result<()> {
    let folder = namespace.shell.create_temp_dir()?;
    let create = |name: &str, data: Value| {
        let secret =
            json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name }, "stringData": data });
        namespace.kubectl("create --filename=-").stdin(secret.to_string()).read().map(drop)
    };
    let files = |authority: &Authority, host: &str| {
        let Certificate { cert, key, ca } = authority.issue(host, &[host]);
        let [cert, key, ca] = [cert, key, ca].map(fs::read_to_string);
        anyhow::Ok(json!({ "tls.crt": cert?, "tls.key": key?, "ca.crt": ca? }))
    };
    let random = || format!("{:032x}", rand::random::<u128>());
    create("own-keys", json!({ "api-secret": random(), "jwt-secret": random(), "metrics-token": random() }))?;

    let [roles, etcd, postgres] =
        ["roles", "etcd", "postgres"].map(|name| Authority::new(folder.path(), name));
    create("own-roles", files(&roles, "leasehold")?)?;
    create("own-gateway", files(&roles, "gateway")?)?;
    create("own-etcd", files(&etcd, "own-etcd")?)?;
    create("own-etcd-client", files(&etcd, "client")?)?;

    let (mut server, mut client, password) =
        (files(&postgres, "own-postgres")?, files(&postgres, "game")?, random());
    server["password"] = json!(password);
    server["pg_hba.conf"] = json!("hostssl all all all scram-sha-256 clientcert=verify-full");
    let mounted = "/etc/leasehold/postgres";
    client["url"] = json!(format!(
        "postgres://game:{password}@own-postgres/postgres\
         ?sslrootcert={mounted}/ca.crt&sslcert={mounted}/tls.crt&sslkey={mounted}/tls.key"
    ));
    create("own-postgres", server)?;
    Ok(create("own-postgres-client", client)?)
}

/// Gives their manifests. The roles wait until they are up.
fn start_servers(namespace: &Namespace, options: &Options) -> anyhow::Result<String> {
    let etcd_image = match &options.etcd_image {
        Some(image) => image.to_string(),
        None => namespace
            .helm("show values --jsonpath={.etcd.image.repository}:{.etcd.image.tag}")
            .arg(CHART)
            .read()?,
    };
    let manifests = SERVERS
        .replace("ETCD_IMAGE", &json!(etcd_image).to_string())
        .replace("POSTGRES_IMAGE", &json!(options.postgres_image).to_string());
    namespace.kubectl("create --filename=-").stdin(&manifests).read()?;
    Ok(manifests)
}
