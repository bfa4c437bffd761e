//! The gRPC settings and conversions that every client and service shares.

use std::{error::Error, sync::Arc};

use futures::{Stream, StreamExt, TryFutureExt, TryStreamExt, stream};
use opentelemetry::propagation::Injector;
use serde::{Serialize, de::DeserializeOwned};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::{
    Code, Request, Response, Status, Streaming,
    metadata::{MetadataKey, MetadataMap},
};
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub use crate::dial::*;
use crate::{
    LinkError, Replies,
    exchange::{Answers, Batch, Exchange},
    v1::{self, Packed, exchange_client::ExchangeClient, exchange_server::ExchangeServer},
};

/// The largest message between roles, and from a role to a client. Senders stop far below it.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

pub type ResponseStream<T> = stream::BoxStream<'static, Result<T, Status>>;

/// A channel with no credentials.
pub fn channel(url: &str) -> Result<Channel, BadUrl> {
    Dialer::default().channel(url)
}

/// A request that continues the current trace.
pub fn traced<T>(message: T) -> Request<T> {
    struct Carrier<'a>(&'a mut MetadataMap);
    impl Injector for Carrier<'_> {
        fn set(&mut self, key: &str, value: String) {
            if let (Ok(key), Ok(value)) = (MetadataKey::from_bytes(key.as_bytes()), value.parse()) {
                self.0.insert(key, value);
            }
        }
    }

    let mut request = Request::new(message);
    let span = tracing::Span::current();
    if !span.is_disabled() {
        opentelemetry::global::get_text_map_propagator(|propagator| {
            propagator.inject_context(&span.context(), &mut Carrier(request.metadata_mut()));
        });
    }
    request
}

fn causes(status: &Status) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(status.source(), |&cause| cause.source())
}

/// Its connection closed before it went out, as when the server stops. The next call makes a new one.
pub fn was_still_queued(status: &Status) -> bool {
    causes(status).filter_map(|cause| cause.downcast_ref()).any(hyper::Error::is_canceled)
}

impl From<Status> for LinkError {
    fn from(status: Status) -> Self {
        let root = causes(&status).last().map_or_else(|| status.message().to_owned(), ToString::to_string);
        if causes(&status).any(|cause| cause.is::<tonic::ConnectError>()) {
            Self::Unsent(format!("cannot connect: {root}"))
        } else if was_still_queued(&status)
            || matches!(status.code(), Code::FailedPrecondition | Code::InvalidArgument)
        {
            Self::Unsent(root)
        } else if matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied) {
            Self::Denied(root)
        } else if status.code() == Code::Unimplemented {
            Self::Unsent("that port does not serve this call".into())
        } else {
            Self::Broken(root)
        }
    }
}

impl From<LinkError> for Status {
    fn from(error: LinkError) -> Self {
        match error {
            // One role denied another, which is no fault of the caller's token.
            LinkError::Unsent(reason) | LinkError::Denied(reason) => Self::failed_precondition(reason),
            LinkError::Broken(reason) => Self::unavailable(reason),
        }
    }
}

/// The messages of a streaming call.
pub fn replies<T: Send + 'static>(
    call: impl Future<Output = Result<Response<Streaming<T>>, Status>> + Send + 'static,
) -> Replies<T> {
    call.map_ok(Response::into_inner).try_flatten_stream().map_err(LinkError::from).boxed()
}

/// Ends a call that streams both ways. hyper keeps one open for as long as its requests last, even if nobody reads
/// the replies, and the server would keep all that belongs to it.
pub struct HangUp(DropGuard);

impl HangUp {
    /// Gives the requests to send, which end when this is dropped.
    pub fn of<T>(requests: impl Stream<Item = T>) -> (impl Stream<Item = T>, Self) {
        let hung_up = CancellationToken::new();
        (requests.take_until(hung_up.clone().cancelled_owned()), Self(hung_up.drop_guard()))
    }

    /// Hangs up when the replies are dropped.
    pub fn with<T>(self, replies: impl Stream<Item = T>) -> impl Stream<Item = T> {
        replies.inspect(move |_| {
            let _held = &self.0;
        })
    }
}

/// Waits for the first message, so that the server's deadline and load shedding cover that wait.
pub async fn respond<T: Send + 'static>(
    mut replies: Replies<T>,
) -> Result<Response<ResponseStream<T>>, Status> {
    let first = replies.try_next().await?;
    Ok(Response::new(stream::iter(first.map(Ok)).chain(replies.map_err(Status::from)).boxed()))
}

impl Packed {
    pub fn of(value: &impl Serialize) -> Self {
        Self { body: crate::pack(value) }
    }

    pub fn open<T: DeserializeOwned>(&self) -> Result<T, LinkError> {
        crate::unpack(&self.body)
            .map_err(|error| LinkError::Broken(format!("{error}; do all roles run the same Leasehold?")))
    }
}

/// A gateway or worker in another process.
pub struct RemoteExchange(ExchangeClient<Channel>);

impl RemoteExchange {
    pub fn new(channel: Channel) -> Self {
        Self(ExchangeClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }
}

impl Exchange for RemoteExchange {
    fn exchange(&self, batch: Batch) -> Replies<Answers> {
        let (mut client, request) = (self.0.clone(), traced(batch));
        replies(async move { client.exchange(request).await })
    }
}

pub struct ExchangeService(Arc<dyn Exchange>);

impl ExchangeService {
    pub fn server(exchange: Arc<dyn Exchange>) -> ExchangeServer<Self> {
        ExchangeServer::new(Self(exchange))
    }
}

#[tonic::async_trait]
impl v1::exchange_server::Exchange for ExchangeService {
    type ExchangeStream = ResponseStream<Answers>;

    async fn exchange(&self, request: Request<Batch>) -> Result<Response<Self::ExchangeStream>, Status> {
        respond(self.0.exchange(request.into_inner())).await
    }
}
