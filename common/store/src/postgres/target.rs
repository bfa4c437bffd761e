//! Which server a URL names, and how it is verified.

use std::{
    env,
    net::IpAddr,
    path::PathBuf,
    sync::{Arc, Once, atomic::AtomicUsize},
    time::Duration,
};

use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};

use super::{causes, tls::Trust};

/// It has no `Debug`, and no error repeats its URL, because that may hold a password.
pub struct Target {
    /// One for each host.
    pub hosts: Vec<Config>,
    /// The index of the one to try first.
    pub likeliest: AtomicUsize,
    pub warns_of_loss: Once,
    pub trust: Arc<Trust>,
}

#[derive(Debug, thiserror::Error)]
#[error("the PostgreSQL URL cannot be used: {0}")]
pub struct BadPostgresUrl(String);

impl Target {
    pub fn parse(url: &str) -> Result<Self, BadPostgresUrl> {
        let bad = |cause: &str| BadPostgresUrl(cause.into());
        // Otherwise part of a password would be taken for a name, and errors give names.
        if url.split_once('@').is_some_and(|(before, after)| before.contains('?') || after.contains('@')) {
            return Err(bad("in a name, a password or an option, write @ as %40 and ? as %3F"));
        }
        let (server, options) = url.split_once('?').unwrap_or((url, ""));
        let (mut trust, mut mode, mut rest) = (Trust::default(), None, Vec::new());
        let (mut certificate, mut key) = (None, None);
        for option in options.split('&').filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            match name {
                "sslmode" => mode = Some(value),
                "sslrootcert" => trust.files.authorities = (value != "system").then(|| PathBuf::from(value)),
                "sslcert" => certificate = Some(PathBuf::from(value)),
                "sslkey" => key = Some(PathBuf::from(value)),
                _ => rest.push(option),
            }
        }
        let parse = |server: &str, options: &[&str]| {
            format!("{server}?{}", options.join("&")).parse::<Config>().map_err(|error| {
                if url.contains("password=") { bad("an option is wrong") } else { bad(&causes(&error)) }
            })
        };
        let listed = parse(server, &rest)?;
        rest.retain(|option| !["host=", "hostaddr=", "port="].iter().any(|name| option.starts_with(name)));
        let mut config = parse(&without_hosts(server), &rest)?;
        if listed.get_hosts().is_empty() {
            return Err(bad("it names no host"));
        }
        if key.is_some() && certificate.is_none() {
            return Err(bad("sslkey needs sslcert"));
        }
        // Without sslkey, the key is in the certificate's file.
        trust.files.identity = certificate.clone().zip(key.or(certificate));
        let needs_tls = match mode.as_deref() {
            Some("disable") => false,
            None | Some("allow" | "prefer") => {
                !is_local(&listed) || trust.files.authorities.is_some() || trust.files.identity.is_some()
            }
            Some("require" | "verify-full") => true,
            Some("verify-ca") if trust.files.authorities.is_none() => {
                return Err(bad("verify-ca needs an sslrootcert file"));
            }
            Some("verify-ca") => {
                trust.takes_any_name = true;
                true
            }
            Some(_) => return Err(bad("sslmode must be disable, prefer, require, verify-ca or verify-full")),
        };
        config.ssl_mode(if needs_tls { SslMode::Require } else { SslMode::Disable });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(2));
        }
        if config.get_application_name().is_none() {
            config.application_name("leasehold");
        }
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        let hosts =
            for_each_host(&config, &listed).ok_or_else(|| bad("give a port and a hostaddr for each host"))?;
        Ok(Self { hosts, likeliest: 0.into(), warns_of_loss: Once::new(), trust: trust.into() })
    }
}

fn without_hosts(url: &str) -> String {
    let start = url.find('@').map(|at| at + 1).or(url.find("://").map(|at| at + 3)).unwrap_or(0);
    let (before, rest) = url.split_at(start);
    format!("{before}{}", rest.find('/').map_or("", |at| &rest[at..]))
}

/// The library would try them all by itself, and wait for ever on one that accepts a connection and hangs.
fn for_each_host(common: &Config, listed: &Config) -> Option<Vec<Config>> {
    let config = |(index, host): (usize, &Host)| {
        let mut config = common.clone();
        match host {
            Host::Tcp(name) => config.host(name),
            #[cfg(unix)]
            Host::Unix(folder) => config.host_path(folder),
        };
        match listed.get_ports() {
            [] => &mut config,
            [port] => config.port(*port),
            ports if ports.len() == listed.get_hosts().len() => config.port(ports[index]),
            _ => return None,
        };
        if !listed.get_hostaddrs().is_empty() {
            config.hostaddr(*listed.get_hostaddrs().get(index)?);
        }
        Some(config)
    };
    listed.get_hosts().iter().enumerate().map(config).collect()
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_is_for_loopback_unless_it_is_asked_for() {
        for (url, mode) in [
            ("postgres://me@localhost/world", SslMode::Disable),
            ("postgresql://me@[::1],127.0.0.1:5433/world?sslmode=prefer", SslMode::Disable),
            ("postgres:///world?host=/run/postgresql", SslMode::Disable),
            ("postgres://me@db.invalid/world?sslmode=disable", SslMode::Disable),
            ("postgres://me@db.invalid/world", SslMode::Require),
            ("postgres://me@db.invalid/world?sslmode=prefer", SslMode::Require),
            ("postgres://me@localhost,db.invalid/world?sslmode=allow", SslMode::Require),
            ("postgres://me@localhost/world?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://me@localhost/world?sslrootcert=%2Fca.pem", SslMode::Require),
        ] {
            assert_eq!(Target::parse(url).unwrap().hosts[0].get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn no_refusal_repeats_a_password() {
        for url in [
            "postgres://me:a@secret@localhost/world",
            "postgres://me:a?secret=1@localhost/world",
            "postgres://localhost/world?password=secret@1",
            "postgres://localhost/world?password=a&secret=1",
            "postgres://me:secret/world",
            "postgres://me:secret@localhost/world?sslmode=on",
            "postgres://me:secret@localhost/world?pool=1",
        ] {
            let refusal = Target::parse(url).err().expect(url).to_string();
            assert!(!refusal.contains("secret"), "{refusal}");
        }
    }
}
