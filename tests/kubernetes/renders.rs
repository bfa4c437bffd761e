//! What can be checked without running a pod.

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::{CHART, namespace::Namespace};

const VALUES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kubernetes/values");

/// Arguments of `helm template`, and what the refusal must name.
const REFUSED: [(&str, &str); 12] = [
    ("w --set=workers.replicas=3", "workers"),
    ("w --set=worker.replicas=many", "replicas"),
    ("w --set=etcd.replicas=2", "replicas"),
    ("w --set=players.guests=no", "guests"),
    ("w --set=telemetry.otlpEndpoint=collector:4317", "otlpEndpoint"),
    ("w --set=ingress.api.enabled=true", "ingress.api needs a host"),
    ("w --set=tls.existingSecrets.roles=own", "one authority"),
    ("w --set=etcd.external.existingSecret=own", "etcd.external.urls"),
    ("w --set=worker.autoscaling.enabled=true,worker.autoscaling.minReplicas=99", "above maxReplicas"),
    ("w --set=players.jwksUrl=https://login.example/keys", "players.issuer"),
    ("w --set=players.jwksUrl=http://login.example/keys,players.issuer=a,players.audience=b", "jwksUrl"),
    ("my.world", "no dots"),
];

pub fn check(namespace: &Namespace) -> anyhow::Result<()> {
    namespace.helm("lint --strict --quiet").arg(CHART).quiet().run()?;
    for (arguments, cause) in REFUSED {
        let output =
            namespace.helm("template").args(arguments.split(' ')).arg(CHART).ignore_status().output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(
            !output.status.success() && said.contains(cause),
            "{arguments} is not refused for {cause}: {said}"
        );
    }

    let optional = dry_run(namespace, "optional.yaml")?;
    for role in ["w-worker", "w-gateway"] {
        find(&optional, "HorizontalPodAutoscaler", role)?;
    }
    find(&optional, "Ingress", "w-play").and(find(&optional, "Ingress", "w-api"))?;
    let dashboard = find(&optional, "ConfigMap", "w-grafana")?["data"]["leasehold.json"].as_str();
    ensure!(serde_json::from_str::<Value>(dashboard.unwrap_or_default())?["panels"].is_array());
    let world = find(&optional, "ConfigMap", "w-world")?["data"]["world.toml"].to_string();
    ensure!(world.contains("{{ braces }} and $(VARIABLES)"), "the world file became {world}");
    let gateway = find(&optional, "Deployment", "w-gateway")?.to_string();
    ensure!(
        !gateway.contains("tls-roles") && !gateway.contains("LEASEHOLD_STORE"),
        "a gateway can reach the store"
    );

    ensure!(
        optional.iter().all(|object| object["kind"] != "Secret" || object["immutable"] == true),
        "applying a second render would replace a Secret"
    );

    let outside = dry_run(namespace, "outside.yaml")?;
    for kind in ["Secret", "StatefulSet", "PersistentVolumeClaim"] {
        ensure!(
            outside.iter().all(|object| object["kind"] != kind),
            "a {kind} is made though all is brought"
        );
    }
    let names = |role, secret| anyhow::Ok(find(&outside, "Deployment", role)?.to_string().contains(secret));
    for secret in ["own-postgres", "own-roles"] {
        ensure!(names("w-worker", secret)? && !names("w-gateway", secret)?, "the wrong roles get {secret}");
    }

    // The API server knows these kinds only if the Prometheus operator is installed.
    let monitors = "template w --show-only=templates/monitoring.yaml --set=telemetry.serviceMonitor.enabled=true,telemetry.prometheusRule.enabled=true";
    let monitors = namespace.helm(monitors).arg(CHART).read()?;
    for part in ["kind: ServiceMonitor", "targetLabel: release", "kind: PrometheusRule", r#"release="w"}"#] {
        ensure!(monitors.contains(part), "{part:?} is missing from {monitors}");
    }
    println!(
        "the chart lints, refuses {} wrong inputs, and the API server accepts its options",
        REFUSED.len()
    );
    Ok(())
}

/// The objects as the API server would store them.
fn dry_run(namespace: &Namespace, values: &str) -> anyhow::Result<Vec<Value>> {
    // Without the test pod, which needs a service account that a new namespace may still lack.
    let manifests = namespace
        .helm("template w --no-hooks")
        .arg(CHART)
        .arg(format!("--values={VALUES}/{values}"))
        .read()?;
    let create = "create --filename=- --dry-run=server --validate=strict --warnings-as-errors --output=json";
    let objects = namespace.kubectl(create).stdin(manifests).read()?;
    Ok(serde_json::Deserializer::from_str(&objects).into_iter().collect::<Result<_, _>>()?)
}

fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> anyhow::Result<&'a Value> {
    let found = objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.with_context(|| format!("there is no {kind} {name}"))
}
