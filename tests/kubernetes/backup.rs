//! Copies a world between releases from outside the cluster, as the manual says to.

use std::{env, path};

use anyhow::Context;
use xshell::cmd;

use crate::{
    namespace::{Background, Namespace, until},
    release::Release,
};

/// `to` must never have had a coordinator.
pub fn copy(namespace: &Namespace, from: &Release, to: &Release) -> anyhow::Result<()> {
    // Not `current_exe`, which fails in a local cluster's namespaces.
    let me = path::absolute(env::args_os().next().context("this program has no name")?)?;
    let (shell, leasehold) = (&namespace.shell, me.with_file_name("leasehold-under-test"));
    let folder = shell.create_temp_dir()?;
    let _inside = shell.push_dir(folder.path());

    let (_forwarding, api) = forward(namespace, &format!("{}-api :7701", from.name))?;
    cmd!(shell, "{leasehold} backup world.backup --server http://{api}")
        .env("LEASEHOLD_TOKEN", from.leasehold("token --access admin")?)
        .read()?;

    for file in ["tls.crt", "tls.key", "ca.crt"] {
        shell.write_file(file, to.secret("tls-roles", file)?)?;
    }
    until("the store is ready", || Ok(to.pods("=store")?.iter().any(|pod| pod.is_serving)))?;
    let (_forwarding, store) = forward(namespace, &format!("{}-store :7710", to.name))?;
    cmd!(shell, "{leasehold} restore world.backup --store https://{store}")
        .args(["--tls-cert", "tls.crt", "--tls-key", "tls.key", "--tls-ca", "ca.crt"])
        .read()?;
    Ok(())
}

/// Gives the local address.
fn forward(namespace: &Namespace, service_and_port: &str) -> anyhow::Result<(Background, String)> {
    let words = format!("port-forward --address=127.0.0.1 service/{service_and_port}");
    let mut forwarding = Background::start(namespace.kubectl(&words))?;
    let line = forwarding.read_line()?;
    let address = line.split(' ').find(|word| word.contains(':')).with_context(|| line.clone())?;
    Ok((forwarding, address.into()))
}
