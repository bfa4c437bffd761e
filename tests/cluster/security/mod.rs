mod api_tokens;
mod mutual_tls;
mod player_tokens;

use std::process::Command;

pub use api_tokens::{guarded_dev, servers};

use crate::BINARY;

pub const API_SECRET: &str = "the API's secret, of thirty-two bytes or more";
pub const JWT_SECRET: &str = "the players' secret, of thirty-two bytes or more";

/// What a role says as it refuses to start.
fn complaint(line: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(BINARY).args(line.split(' ')).current_dir(&folder).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn no_port_opens_beyond_loopback_without_credentials() {
    let member = "--etcd http://127.0.0.1:1 --store http://127.0.0.1:1 --listen 0.0.0.0:0";
    for (line, needed) in [
        ("store --data data --listen 0.0.0.0:0".into(), "--tls-cert"),
        (format!("worker {member}"), "--tls-cert"),
        (format!("coordinator {member}"), "--tls-cert"),
        ("dev --listen 127.0.0.1:0 --api-listen 0.0.0.0:0".into(), "--api-secret"),
        (
            "dev --listen 127.0.0.1:0 --api-listen 127.0.0.1:0 --metrics-listen 0.0.0.0:0".into(),
            "--metrics-token",
        ),
        ("dev --api-secret short".into(), "32 bytes"),
        (format!("dev --api-secret {0} --jwt-secret {0}", "a".repeat(32)), "must differ"),
        ("dev --jwks-url https://127.0.0.1:1/keys".into(), "--jwt-issuer"),
        ("dev --jwks-url http://keys.invalid --jwt-issuer a --jwt-audience b".into(), "https://"),
    ] {
        let said = complaint(&line);
        assert!(said.contains(needed), "{line}: {said}");
    }
}

#[test]
fn help_and_errors_show_no_secret() {
    let options = ["JWT_SECRET", "JWKS_URL", "API_SECRET", "METRICS_TOKEN", "TOKEN", "STORE"];
    for command in ["dev", "gateway", "worker", "token", "status"] {
        let environment = options.map(|option| (format!("LEASEHOLD_{option}"), "hunter2"));
        let help = Command::new(BINARY).args([command, "--help"]).envs(environment).output().unwrap();
        assert!(help.status.success() && !String::from_utf8(help.stdout).unwrap().contains("hunter2"));
    }
    for line in [
        "worker --etcd http://127.0.0.1:1 --store http://me:hunter2@127.0.0.1:1 --listen 127.0.0.1:0",
        "gateway --etcd http://me:hunter2@127.0.0.1:1",
        "status --server http://me:hunter2@127.0.0.1:1",
        "dev --jwt-secret hunter2",
    ] {
        assert!(!complaint(line).contains("hunter2"), "{line}");
    }
}
