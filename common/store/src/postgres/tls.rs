//! TLS as a PostgreSQL URL asks for it. The server is always verified.

use std::{io, sync::Arc};

use leasehold_proto::tls::{Tls, provider};
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};

#[derive(Default)]
pub struct Trust {
    pub files: Tls,
    pub takes_any_name: bool,
}

impl Trust {
    /// It reads the files anew, so renewed ones count from the next connection.
    pub fn load(&self) -> io::Result<ClientConfig> {
        let ((listed, roots), algorithms) =
            (self.files.trusted()?, provider().signature_verification_algorithms);
        let verifier = Arc::new(Verifier { listed, roots, takes_any_name: self.takes_any_name, algorithms });
        self.files.client_for("postgresql", |builder| {
            builder.dangerous().with_custom_certificate_verifier(verifier)
        })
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
