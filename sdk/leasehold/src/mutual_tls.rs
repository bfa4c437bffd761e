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

impl TlsOptions {
    /// The files, once they have been read, and whether they are a member's.
    pub fn load(&self) -> anyhow::Result<Option<(Tls, bool)>> {
        let tls = Tls {
            identity: self.tls_cert.clone().zip(self.tls_key.clone()),
            authorities: self.tls_ca.clone(),
        };
        if tls.identity.is_none() {
            return Ok(None);
        }
        let is_member = tls.check().context("the --tls files cannot be used")?;
        Ok(Some((tls, is_member)))
    }

    /// For reaching other roles.
    pub fn dialer(&self) -> anyhow::Result<Dialer> {
        Ok(Dialer::to_members(self.load()?.unwrap_or_default().0))
    }
}
