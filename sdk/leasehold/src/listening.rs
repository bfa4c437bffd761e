use std::{io::ErrorKind, net::SocketAddr};

use anyhow::{Context, anyhow, bail};
use socket2::SockRef;
use tokio::net::{TcpListener, lookup_host};

/// `lacking` is what is missing for listening beyond loopback.
pub async fn bind(option: &str, address: &str, lacking: Option<&str>) -> anyhow::Result<TcpListener> {
    let resolved =
        lookup_host(address).await.with_context(|| format!("{option} {address} is not a host:port"))?;
    let resolved: Vec<SocketAddr> = resolved.collect();
    if let Some(lacking) = lacking.filter(|_| !resolved.iter().all(|address| address.ip().is_loopback())) {
        bail!("{option} {address} is not a loopback address. Any other needs {lacking}");
    }
    let listener = TcpListener::bind(&*resolved).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "cannot listen on {address}: the port is taken; stop the process that has it, or choose another {option}"
        ),
        _ => anyhow!("cannot listen on {address}: {error}; choose another {option}"),
    })?;
    // Tokio's queue holds 128, and in a rush of logins the rest would wait seconds to be let in. The system caps this.
    SockRef::from(&listener).listen(i32::MAX)?;
    Ok(listener)
}
