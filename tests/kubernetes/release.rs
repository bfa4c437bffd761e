//! One release of the chart.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde_json::{Value, json};

use crate::{
    CHART, Options,
    namespace::{Namespace, PATIENCE, until},
};

pub struct Release<'a> {
    pub name: &'static str,
    pub chart: PathBuf,
    pub values: Value,
    namespace: &'a Namespace,
}

#[derive(Debug, PartialEq)]
pub struct Pod {
    pub name: String,
    pub address: String,
    pub image: String,
    /// Differs after a replacement or a restart.
    life: (Value, Value),
    pub is_serving: bool,
}

impl Pod {
    fn of(pod: &Value) -> Self {
        let (metadata, container) = (&pod["metadata"], &pod["status"]["containerStatuses"][0]);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            name: text(&metadata["name"]),
            address: text(&pod["status"]["podIP"]),
            image: text(&pod["spec"]["containers"][0]["image"]),
            life: (metadata["uid"].clone(), container["restartCount"].clone()),
            is_serving: container["ready"] == true && metadata["deletionTimestamp"].is_null(),
        }
    }
}

impl<'a> Release<'a> {
    pub fn new(namespace: &'a Namespace, name: &'static str, options: &Options) -> Self {
        let mut values = json!({ "image": options.image });
        if let Some(image) = &options.etcd_image {
            values["etcd"]["image"] = json!(image);
        }
        Self { name, chart: Path::new(CHART).into(), values, namespace }
    }

    /// Installs or upgrades, without waiting.
    pub fn submit(&self) -> anyhow::Result<()> {
        let helm = self.namespace.helm("upgrade --install --values=-").arg(self.name).arg(&self.chart);
        Ok(helm.stdin(self.values.to_string()).read().map(drop)?)
    }

    pub fn apply(&self) -> anyhow::Result<()> {
        self.submit()?;
        self.settle()
    }

    /// Waits until every pod that should be there is ready and up to date, and no other is left.
    pub fn settle(&self) -> anyhow::Result<()> {
        until(&format!("the pods of {} are ready", self.name), || {
            let all =
                self.namespace.list(&format!("deployments,statefulsets,pods {}", self.selector("!=test")))?;
            let (pods, owners): (Vec<_>, Vec<_>) = all.iter().partition(|object| object["kind"] == "Pod");
            let is_rolled_out = |owner: &&Value| {
                owner["status"]["observedGeneration"] == owner["metadata"]["generation"]
                    && (owner["kind"] != "Deployment"
                        || owner["status"]["updatedReplicas"] == owner["spec"]["replicas"])
            };
            let wanted: u64 = owners.iter().filter_map(|owner| owner["spec"]["replicas"].as_u64()).sum();
            Ok(owners.iter().all(is_rolled_out)
                && pods.len() as u64 == wanted
                && pods.iter().all(|pod| Pod::of(pod).is_serving))
        })
    }

    pub fn test(&self) -> anyhow::Result<()> {
        let words = format!("test {} --timeout={}s", self.name, PATIENCE.as_secs());
        Ok(self.namespace.helm(&words).read().map(drop)?)
    }

    pub fn uninstall(&self) -> anyhow::Result<()> {
        self.namespace.helm("uninstall").arg(self.name).read()?;
        until("its pods are gone", || Ok(self.pods("!=test")?.is_empty()))
    }

    /// `components` is the rest of a selector, such as `=worker`.
    pub fn pods(&self, components: &str) -> anyhow::Result<Vec<Pod>> {
        Ok(self.namespace.list(&format!("pods {}", self.selector(components)))?.iter().map(Pod::of).collect())
    }

    /// Makes the kubelet look at the pods' Secrets now, and not within a minute or two.
    pub fn nudge_pods(&self) -> anyhow::Result<()> {
        let words =
            format!("annotate pods --overwrite nudge={} {}", rand::random::<u32>(), self.selector("!=test"));
        Ok(self.namespace.kubectl(&words).read().map(drop)?)
    }

    fn selector(&self, components: &str) -> String {
        format!("--selector=app.kubernetes.io/instance={},app.kubernetes.io/component{components}", self.name)
    }

    /// The data of each of the chart's Secrets.
    pub fn secrets(&self) -> anyhow::Result<BTreeMap<String, Value>> {
        let secrets = self.namespace.list(&format!("secrets {}", self.selector("")))?;
        let entry = |secret: &Value| (secret["metadata"]["name"].to_string(), secret["data"].clone());
        Ok(secrets.iter().map(entry).collect())
    }

    pub fn secret(&self, suffix: &str, key: &str) -> anyhow::Result<String> {
        let get = self.namespace.kubectl(&format!("get secret {}-{suffix}", self.name));
        Ok(get.arg(format!("--output=go-template={{{{index .data {key:?} | base64decode}}}}")).read()?)
    }

    /// Runs a command in a gateway's pod, as the chart's notes say to.
    pub fn leasehold(&self, words: &str) -> anyhow::Result<String> {
        Ok(self
            .namespace
            .kubectl(&format!("exec deploy/{}-gateway -- leasehold {words}", self.name))
            .read()?)
    }

    pub fn ask(&self, words: &str) -> anyhow::Result<Value> {
        serde_json::from_str(&self.leasehold(&format!("{words} --json"))?).context("the answer is not JSON")
    }
}
