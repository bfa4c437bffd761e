use std::{net::SocketAddr, sync::Arc};

use anyhow::ensure;
use tokio::{io::AsyncReadExt, net::TcpStream};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, Error, RootCertStore,
        crypto::ring,
        pki_types::{CertificateDer, pem::PemObject},
        version::TLS13,
    },
};

/// In TLS 1.3 a client has the server's certificate before it is refused for lacking one of its own.
pub async fn shows(
    address: SocketAddr,
    name: String,
    authority: &str,
    certificate: &str,
) -> anyhow::Result<bool> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(authority.as_bytes())?)?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is what the roles use")]
    let config = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_protocol_versions(&[&TLS13])?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let socket = TcpStream::connect(address).await?;
    let mut stream = TlsConnector::from(Arc::new(config)).connect(name.try_into()?, socket).await?;
    let read = stream.read_u8().await;
    let cause = read.as_ref().err().and_then(|error| error.get_ref()?.downcast_ref());
    ensure!(
        matches!(cause, Some(Error::AlertReceived(_))),
        "{address} does not ask for a certificate: {read:?}"
    );
    let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
    Ok(shown == Some(&CertificateDer::from_pem_slice(certificate.as_bytes())?))
}
