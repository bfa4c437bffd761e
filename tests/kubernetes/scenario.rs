//! A world's life on Kubernetes, under load.

use std::{net::IpAddr, time::Instant};

use anyhow::{Context, ensure};
use leasehold::Game;
use leasehold_demo::Demo;
use serde_json::json;

use crate::{
    CHART, Options, backup,
    namespace::{Namespace, until},
    probe::{BOTS, Entrance, Figures, Probe, Request},
    release::Release,
};

#[derive(PartialEq)]
enum Requests {
    AllSucceed,
    MayTimeOut,
}

struct Scenario<'a> {
    namespace: &'a Namespace,
    world: Release<'a>,
    probe: Probe,
}

pub fn run(namespace: &Namespace, options: &Options) -> anyhow::Result<()> {
    let started = Instant::now();
    let mut world = Release::new(namespace, "world", options);
    world.values["worker"]["replicas"] = json!(1);
    world.apply()?;
    println!("installed in {:.0?}", started.elapsed());
    world.test()?;

    let token = |words: &str| world.leasehold(&format!("token --valid-for 2h {words}"));
    let entrance = Entrance {
        api: "http://world-api:7701".into(),
        play: "ws://world-play:7700".into(),
        api_token: token("--access admin")?,
        player_tokens: (0..BOTS)
            .map(|bot| token(&format!("--player bot-{bot}")))
            .collect::<Result<_, _>>()?,
    };
    let mut probe = Probe::start(namespace, &options.probe_image)?;
    probe.ask::<()>(&Request::Start(entrance))?;
    let mut scenario = Scenario { namespace, world, probe };

    println!("{:<36}{:>8}{}", "step", "seconds", Figures::HEADINGS);
    scenario.scale()?;
    scenario.renew_certificates()?;
    let secrets = scenario.world.secrets()?;
    scenario.upgrade_the_chart_alone()?;
    scenario.force_delete_pods()?;
    scenario.upgrade(options)?;
    scenario.replace_etcd()?;
    ensure!(secrets.len() == 5 && scenario.world.secrets()? == secrets, "an upgrade changed a Secret");
    scenario.probe.ask::<()>(&Request::Stop)?;
    scenario.audit()?;
    println!("every acknowledged change and all ore is there, no player was lost, and the audit holds");
    scenario.restore_as_another_release(options)?;
    println!("its backup runs as a second release in the namespace");
    scenario.world.uninstall()?;
    scenario.world.apply()?;
    scenario.audit()?;
    println!("a reinstall finds the world; all took {:.0?}", started.elapsed());
    Ok(())
}

impl Scenario<'_> {
    /// A step ends once all pods are ready again, and every counter and bot has moved on since.
    fn step(
        &mut self,
        name: &str,
        requests: Requests,
        act: impl FnOnce(&mut Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let started = Instant::now();
        act(self).and_then(|()| self.world.settle()).with_context(|| name.to_owned())?;
        let figures: Figures = self.probe.ask(&Request::Advance).with_context(|| name.to_owned())?;
        println!("{name:<36}{:>8}{figures}", started.elapsed().as_secs());
        if figures.failures > 0 {
            println!("  the last failure: {}", figures.last_failure);
            ensure!(requests == Requests::MayTimeOut, "{name}: requests failed");
        }
        Ok(())
    }

    fn scale(&mut self) -> anyhow::Result<()> {
        for workers in [4, 2] {
            self.step(&format!("scale to {workers} workers"), Requests::AllSucceed, |this| {
                this.world.values["worker"]["replicas"] = json!(workers);
                this.world.apply()?;
                let pods = this.world.pods("=worker")?;
                until("each worker holds chunks, under its pod's name", || {
                    let status = this.world.ask("status")?;
                    let listed = status["workers"].as_array().context("no workers are listed")?;
                    let is_busy = |name: &str| {
                        listed.iter().any(|worker| worker["name"] == name && worker["chunks"] != 0)
                    };
                    Ok(listed.len() == workers && pods.iter().all(|pod| is_busy(&pod.name)))
                })
            })?;
        }
        Ok(())
    }

    fn renew_certificates(&mut self) -> anyhow::Result<()> {
        self.step("renew the certificates", Requests::AllSucceed, |Self { world, probe, namespace }| {
            let (pods, old) = (world.pods("!=test")?, world.secret("tls-roles", "tls.crt")?);
            let authority = world.secret("tls-roles", "ca.crt")?;
            world.values["tls"]["generation"] = json!(2);
            world.submit()?;
            let (roles, etcd) = (world.secret("tls-roles", "tls.crt")?, world.secret("tls-etcd", "tls.crt")?);
            ensure!(roles != old, "the certificate is as it was");
            for pod in pods.iter().filter(|pod| !pod.name.contains("gateway")) {
                let (port, name, certificate) = match pod.name.contains("etcd") {
                    true => (2379, format!("{}.world-etcd.{}.svc", pod.name, namespace.name), etcd.clone()),
                    false => (7710, "leasehold".into(), roles.clone()),
                };
                let address = (pod.address.parse::<IpAddr>()?, port).into();
                let shows = Request::Shows { address, name, authority: authority.clone(), certificate };
                until(&format!("{} shows the new certificate", pod.name), || {
                    Ok(probe.ask(&shows)? || world.nudge_pods().map(|()| false)?)
                })?;
            }
            ensure!(world.pods("!=test")? == pods, "a pod was restarted");
            Ok(())
        })
    }

    fn upgrade_the_chart_alone(&mut self) -> anyhow::Result<()> {
        let (secrets, token) = (self.world.secrets()?, self.world.leasehold("token --player early")?);
        self.step(
            "upgrade the chart's version",
            Requests::AllSucceed,
            |Self { world, namespace, .. }| {
                let (folder, pods) = (namespace.shell.create_temp_dir()?, world.pods("!=test")?);
                namespace
                    .helm("package --version=99.0.0 --destination")
                    .arg(folder.path())
                    .arg(CHART)
                    .read()?;
                let source = std::mem::replace(&mut world.chart, folder.path().join("leasehold-99.0.0.tgz"));
                world.apply()?;
                world.chart = source;
                let upgraded = namespace.list("deployments --selector=helm.sh/chart=leasehold-99.0.0")?;
                ensure!(upgraded.len() == 3, "the chart's version is as it was");
                ensure!(world.pods("!=test")? == pods, "a pod was restarted");
                ensure!(world.secrets()? == secrets, "a Secret has changed");
                Ok(())
            },
        )?;
        // The new pod reads the Secrets anew, and a login through it reaches the older ones.
        self.step("restart a gateway", Requests::AllSucceed, |Self { world, probe, namespace }| {
            let old = world.pods("=gateway")?;
            namespace.kubectl("delete pod").arg(&old[0].name).read()?;
            world.settle()?;
            let new = world.pods("=gateway")?.into_iter().find(|pod| pod.name != old[1].name);
            let address = (new.context("no gateway is new")?.address.parse::<IpAddr>()?, 7700).into();
            probe.ask(&Request::LogIn { address, token })
        })
    }

    fn force_delete_pods(&mut self) -> anyhow::Result<()> {
        let worker = self.world.pods("=worker")?.remove(0).name;
        self.force_delete("a worker", &worker)?;
        let status = self.world.ask("status")?;
        self.force_delete("the leader", status["leader"].as_str().context("nobody leads")?)?;
        self.force_delete("the store", "world-store-0")?;
        self.force_delete("an etcd member", "world-etcd-0")
    }

    fn force_delete(&mut self, what: &str, pod: &str) -> anyhow::Result<()> {
        self.step(&format!("force-delete {what}"), Requests::MayTimeOut, |this| {
            Ok(this
                .namespace
                .kubectl("delete pod --force --grace-period=0")
                .arg(pod)
                .ignore_stderr()
                .read()
                .map(drop)?)
        })
    }

    fn upgrade(&mut self, options: &Options) -> anyhow::Result<()> {
        let next = options.next_image.to_string();
        let behind = |world: &Release| {
            let pods = world
                .pods("!=test")?
                .into_iter()
                .filter(|pod| pod.image != next && !pod.name.contains("etcd"));
            anyhow::Ok(Vec::from_iter(pods.map(|pod| pod.name)))
        };
        self.step("upgrade the image", Requests::AllSucceed, |Self { world, .. }| {
            world.values["image"] = json!(options.next_image);
            world.apply()?;
            let behind = behind(world)?;
            ensure!(behind == ["world-store-0"], "only the store should be left to upgrade, not {behind:?}");
            Ok(())
        })?;
        self.step("replace the store", Requests::MayTimeOut, |this| {
            Ok(this.namespace.kubectl("delete pod world-store-0").read().map(drop)?)
        })?;
        ensure!(behind(&self.world)?.is_empty(), "the store still has the old image");
        Ok(())
    }

    /// It logs in anew, with the tokens from before any upgrade.
    fn audit(&mut self) -> anyhow::Result<()> {
        self.probe.ask::<()>(&Request::Verify)?;
        let audit = self.world.ask("audit")?;
        ensure!(audit["ok"] == true, "the audit fails: {audit}");
        Ok(())
    }

    /// The cure for a member that has lost its volume. It comes back smaller, so that the test needs fewer.
    fn replace_etcd(&mut self) -> anyhow::Result<()> {
        self.step(
            "replace etcd with an empty one",
            Requests::MayTimeOut,
            |Self { world, namespace, .. }| {
                namespace.kubectl("delete statefulset world-etcd --cascade=foreground").read()?;
                world.values["etcd"]["replicas"] = json!(1);
                world.submit()
            },
        )
    }

    fn restore_as_another_release(&self, options: &Options) -> anyhow::Result<()> {
        let mut other = Release::new(self.namespace, "other", options);
        for (component, replicas) in [("etcd", 1), ("coordinator", 0), ("worker", 1), ("gateway", 1)] {
            other.values[component]["replicas"] = json!(replicas);
        }
        let region = "[[region]]\nname = \"elsewhere\"\nareas = [{ from = [9, 9], to = [9, 9] }]";
        other.values["world"] = json!(format!("{}\n{region}", Demo::WORLD));
        other.submit()?;
        backup::copy(self.namespace, &self.world, &other)?;
        other.values["coordinator"]["replicas"] = json!(1);
        other.apply()?;
        other.test()?;
        until("the world file is in force", || Ok(other.leasehold("regions")?.contains("elsewhere")))?;
        let counter = |release: &Release| anyhow::Ok(release.ask("state get 0,0 1")?["entry"].clone());
        let acknowledged = counter(&self.world)?;
        ensure!(!acknowledged.is_null() && counter(&other)? == acknowledged, "the restored world differs");
        other.leasehold("state clear 0,0 1")?;
        ensure!(counter(&self.world)? == acknowledged, "the releases share a world");
        Ok(())
    }
}
