//! The options for TLS between roles.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use leasehold_proto::{grpc::Dialer, tls::Tls};

#[derive(Debug, Args)]
#[command(next_help_heading = "TLS between roles")]
pub struct TlsOptions {
    /// This role's certificate, in PEM. That of a store, coordinator or worker has the DNS name "leasehold"
    #[arg(long, value_name = "FILE", requires_all = ["tls_key", "tls_ca"])]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The authorities that sign this world's roles, and nothing else
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_ca: Option<PathBuf>,
}

/// The options, once their files have been read and found usable.
#[derive(Default)]
pub struct RoleTls {
    pub files: Option<Tls>,
    /// Whether the certificate is that of a store, coordinator or worker.
    #[cfg_attr(not(feature = "etcd"), expect(dead_code, reason = "only the cluster roles ask"))]
    pub is_member: bool,
}

impl TlsOptions {
    pub fn load(&self) -> anyhow::Result<RoleTls> {
        let files = Tls {
            identity: self.tls_cert.clone().zip(self.tls_key.clone()),
            authorities: self.tls_ca.clone(),
        };
        if files.identity.is_none() {
            return Ok(RoleTls::default());
        }
        let is_member = files.check().context("the --tls files cannot be used")?;
        Ok(RoleTls { files: Some(files), is_member })
    }

    pub fn dialer(&self) -> anyhow::Result<Dialer> {
        Ok(self.load()?.dialer())
    }
}

impl RoleTls {
    /// For reaching other roles.
    pub fn dialer(&self) -> Dialer {
        Dialer::to_members(self.files.clone().unwrap_or_default())
    }
}
