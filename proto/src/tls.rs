//! TLS settings. Files are read anew for each connection, so a renewed certificate needs no restart.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, ConfigBuilder, RootCertStore, ServerConfig, WantsVerifier,
    client::WantsClientCert,
    crypto::CryptoProvider,
    pki_types::{
        CertificateDer, PrivateKeyDer, ServerName,
        pem::{self, PemObject},
    },
    server::{ParsedCertificate, WebPkiClientVerifier},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

/// What the certificate of a store, coordinator or worker must name. Their addresses change too often for that.
pub const MEMBER_NAME: &str = "leasehold";

type ClientBuilder<State> = ConfigBuilder<ClientConfig, State>;

/// PEM files.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// A certificate chain and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Without it, the system's authorities are trusted.
    pub authorities: Option<PathBuf>,
}

/// The process's own, if a game has chosen one. HTTP and WebSocket clients use it too, once this has been called.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds in a fraction of the other's time"
)]
pub fn provider() -> Arc<CryptoProvider> {
    if CryptoProvider::get_default().is_none() {
        rustls::crypto::ring::default_provider().install_default().ok();
    }
    CryptoProvider::get_default().expect("one has been installed").clone()
}

fn unreadable(path: &Path, wanted: &str, error: &pem::Error) -> io::Error {
    // The other errors quote the file, which may be a key.
    let cause = if let pem::Error::Io(error) = error {
        error.to_string()
    } else {
        format!("it holds no PEM {wanted}")
    };
    io::Error::other(format!("{} cannot be read: {cause}", path.display()))
}

fn certificates(path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    found
        .and_then(|found| if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) })
        .map_err(|error| unreadable(path, "certificate", &error))
}

fn names_a_member(chain: Option<&[CertificateDer<'_>]>) -> bool {
    let name = ServerName::try_from(MEMBER_NAME).expect("it is a DNS name");
    let own = chain.and_then(<[_]>::first).and_then(|own| ParsedCertificate::try_from(own).ok());
    own.is_some_and(|own| rustls::client::verify_server_name(&own, &name).is_ok())
}

impl Tls {
    /// Reads the files, so that a mistake shows at start-up. Says whether the certificate has [`MEMBER_NAME`].
    pub fn check(&self) -> io::Result<bool> {
        self.client()?;
        Ok(self.identity()?.is_some_and(|(chain, _)| names_a_member(Some(&chain))))
    }

    pub async fn connect(&self, name: &str, socket: TcpStream) -> io::Result<client::TlsStream<TcpStream>> {
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        TlsConnector::from(Arc::new(self.client()?)).connect(name, socket).await
    }

    /// The client must show a certificate of the same authorities. Says whether that has [`MEMBER_NAME`].
    pub async fn accept(&self, socket: TcpStream) -> io::Result<(server::TlsStream<TcpStream>, bool)> {
        let (chain, key) =
            self.identity()?.ok_or_else(|| io::Error::other("a server needs a certificate"))?;
        let clients = WebPkiClientVerifier::builder_with_provider(self.trusted()?.1.into(), provider())
            .build()
            .map_err(io::Error::other)?;
        let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder.map_err(io::Error::other)?.with_client_cert_verifier(clients);
        let mut config = builder.with_single_cert(chain, key).map_err(io::Error::other)?;
        config.alpn_protocols = vec![b"h2".into()];
        let stream = TlsAcceptor::from(Arc::new(config)).accept(socket).await?;
        let is_member = names_a_member(stream.get_ref().1.peer_certificates());
        Ok((stream, is_member))
    }

    fn client(&self) -> io::Result<ClientConfig> {
        let (_, roots) = self.trusted()?;
        self.client_for("h2", |builder| builder.with_root_certificates(roots))
    }

    /// Shows this identity, and leaves it to `verify` how a server is checked.
    pub fn client_for(
        &self,
        protocol: &str,
        verify: impl FnOnce(ClientBuilder<WantsVerifier>) -> ClientBuilder<WantsClientCert>,
    ) -> io::Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = verify(builder.map_err(io::Error::other)?);
        let mut config = match self.identity()? {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key).map_err(|error| {
                io::Error::other(format!("the key does not fit the certificate: {error}"))
            })?,
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![protocol.into()];
        Ok(config)
    }

    fn identity(&self) -> io::Result<Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>> {
        let Some((chain, key)) = &self.identity else { return Ok(None) };
        let key =
            PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, "private key", &error))?;
        Ok(Some((certificates(chain)?, key)))
    }

    /// The certificates that are trusted, as they are listed and as anchors.
    pub fn trusted(&self) -> io::Result<(Vec<CertificateDer<'static>>, RootCertStore)> {
        let listed = match &self.authorities {
            Some(path) => certificates(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        Ok((listed, roots))
    }
}
