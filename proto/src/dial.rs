//! Connections to other processes, and what each call on them shows: a protocol version and a token.

use std::{io, time::Duration};

use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tonic::{
    Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{self, Endpoint, Uri},
};

use crate::tls::{MEMBER_NAME, Tls};

/// Rises with any change to a packed message that an older build would misread.
pub const PROTOCOL: u32 = 2;
pub const PROTOCOL_HEADER: &str = "leasehold-protocol";

pub const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(1);
pub const KEEPALIVE_TIMEOUT: Duration = Duration::from_secs(3);
pub const STREAM_WINDOW_BYTES: u32 = 4 << 20;
pub const CONNECTION_WINDOW_BYTES: u32 = 32 << 20;
pub const FRAME_BYTES: u32 = 1 << 20;
/// Within a cluster. A client may be far away.
pub const NEAR_CONNECT_LIMIT: Duration = Duration::from_secs(1);
const FAR_CONNECT_LIMIT: Duration = Duration::from_secs(5);

pub type Channel = InterceptedService<transport::Channel, Headers>;

#[derive(Clone)]
pub struct Headers {
    authorization: Option<AsciiMetadataValue>,
}

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert(PROTOCOL_HEADER, PROTOCOL.into());
        if let Some(authorization) = &self.authorization {
            request.metadata_mut().insert("authorization", authorization.clone());
        }
        Ok(request)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BadUrl {
    #[error("{0:?} is not a server's URL: write it like http://127.0.0.1:7701")]
    Form(String),
    #[error("a server's URL takes no user name or password")]
    Password,
    #[error("the token has characters that no token has")]
    Token,
}

/// The default has no credentials, and trusts the system's authorities for `https`.
#[derive(Clone, Default)]
pub struct Dialer {
    tls: Tls,
    expects_members: bool,
    token: Option<String>,
}

impl Dialer {
    /// A server's certificate must name the host of its URL.
    pub fn with_tls(tls: Tls) -> Self {
        Self { tls, ..Self::default() }
    }

    /// For other roles, whose certificates must have [`MEMBER_NAME`].
    pub fn to_members(tls: Tls) -> Self {
        Self { tls, expects_members: true, token: None }
    }

    pub fn with_token(token: &str) -> Self {
        Self { token: Some(token.trim().into()), ..Self::default() }
    }

    /// The URL of the role at this `host:port`.
    pub fn url_of(&self, address: &str) -> String {
        format!("{}://{address}", if self.tls.identity.is_some() { "https" } else { "http" })
    }

    /// Connects when first used, and again after a failure. Needs a Tokio runtime.
    pub fn channel(&self, url: &str) -> Result<Channel, BadUrl> {
        let connection = self.connection(url, |endpoint| {
            endpoint
                .http2_keep_alive_interval(KEEPALIVE_INTERVAL)
                .keep_alive_timeout(KEEPALIVE_TIMEOUT)
                .initial_stream_window_size(STREAM_WINDOW_BYTES)
                .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
                .max_frame_size(FRAME_BYTES)
        })?;
        let bearer = self.token.as_ref().map(|token| AsciiMetadataValue::try_from(format!("Bearer {token}")));
        let mut authorization = bearer.transpose().map_err(|_| BadUrl::Token)?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(InterceptedService::new(connection, Headers { authorization }))
    }

    /// The same, for a server that is not Leasehold's.
    pub fn connection(
        &self,
        url: &str,
        configure: impl FnOnce(Endpoint) -> Endpoint,
    ) -> Result<transport::Channel, BadUrl> {
        if url.contains('@') {
            return Err(BadUrl::Password);
        }
        let bad = || BadUrl::Form(url.into());
        let uri: Uri = url.parse().map_err(|_| bad())?;
        let authority = uri.authority().ok_or_else(bad)?.clone();
        // tonic is not told of TLS, because it would keep its first certificate for good.
        let endpoint = Endpoint::from_shared(format!("http://{authority}")).map_err(|_| bad())?;
        let limit = if self.expects_members { NEAR_CONNECT_LIMIT } else { FAR_CONNECT_LIMIT };
        let endpoint = configure(endpoint.connect_timeout(limit));
        match uri.scheme_str() {
            Some("http") => Ok(endpoint.connect_lazy()),
            Some("https") => {
                let (dialer, port) = (self.clone(), authority.port_u16().unwrap_or(443));
                let host = authority.host().trim_matches(['[', ']']).to_owned();
                let connect = move |_| dialer.clone().connect(host.clone(), port);
                Ok(endpoint.origin(uri).connect_with_connector_lazy(tower::service_fn(connect)))
            }
            _ => Err(bad()),
        }
    }

    async fn connect(
        self,
        host: String,
        port: u16,
    ) -> io::Result<TokioIo<tokio_rustls::client::TlsStream<TcpStream>>> {
        let socket = TcpStream::connect((&*host, port)).await?;
        socket.set_nodelay(true)?;
        self.tls
            .connect(if self.expects_members { MEMBER_NAME } else { &host }, socket)
            .await
            .map(TokioIo::new)
    }
}
