//! TLS as a PostgreSQL URL asks for it. The server is always verified.

use std::{
    error::Error,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

#[derive(Default)]
pub struct Trust {
    /// `None` stands for the system's.
    pub roots: Option<PathBuf>,
    pub takes_any_name: bool,
    pub certificate: Option<PathBuf>,
    /// Without it, the key is in the certificate's file.
    pub key: Option<PathBuf>,
}

impl Trust {
    /// It reads the files anew, so renewed ones count from the next connection.
    pub fn load(&self) -> Result<ClientConfig, Box<dyn Error + Send + Sync>> {
        let provider = leasehold_proto::tls::provider();
        let listed = match &self.roots {
            Some(file) => certificates("sslrootcert", file)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { listed, roots, takes_any_name: self.takes_any_name, algorithms };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.certificate {
            Some(file) => {
                let key = self.key.as_ref().unwrap_or(file);
                let key = PrivateKeyDer::from_pem_file(key)
                    .map_err(|_| format!("sslkey {} cannot be read as a PEM key", key.display()))?;
                builder.with_client_auth_cert(certificates("sslcert", file)?, key)?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(config)
    }
}

fn certificates(option: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(format!("{option} {} holds no PEM certificate", file.display())),
        found => found.map_err(|error| format!("{option} {} cannot be read: {error}", file.display())),
    }
}

/// rustls's own has no `verify-ca`, and refuses a server whose certificate is its own authority.
#[derive(Debug)]
struct Verifier {
    listed: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    takes_any_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(own)?;
        if !self.listed.iter().any(|listed| listed == own) {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, self.algorithms.all)?;
        }
        if !self.takes_any_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
