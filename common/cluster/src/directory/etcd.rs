use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};
use tonic::transport::Endpoint;

use async_trait::async_trait;
use etcd_client::{
    Client, Compare, CompareOp, ConnectOptions, Error, EventType, GetOptions, KeyValue, PutOptions, Txn,
    TxnOp, WatchOptions,
};
use futures::{Stream, StreamExt, stream::BoxStream};
use leasehold_proto::{
    LinkError,
    grpc::{Dialer, MAX_MESSAGE_BYTES, NEAR_CONNECT_LIMIT},
};
use tokio::time::{sleep, timeout};

use super::{Change, Directory, DirectoryError, SESSION_LIFETIME, SessionId, Update};
use crate::Waiting;

const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// Short enough to reach another member within a session's lifetime.
const RENEW_TIMEOUT: Duration = Duration::from_millis(700);
/// A quiet watch is asked for a sign of life after this long, and given as long again to answer.
const WATCH_SILENCE: Duration = Duration::from_millis(1500);
const RECONNECT_DELAY: Duration = Duration::from_millis(100);
const PAGE_KEYS: i64 = 10_000;
/// etcd's own words.
const NO_SPACE: &str = "database space exceeded";

/// etcd-client balances over dead members too, so this keeps one client for each and fails over itself.
#[derive(Clone)]
pub struct Etcd {
    members: Arc<[(String, Client)]>,
    /// Counts failures. The member in use is this, modulo their number.
    turn: Arc<AtomicUsize>,
    prefix: Arc<str>,
}

impl Etcd {
    /// Connects when first used.
    pub async fn new(urls: &[String], prefix: &str, dialer: &Dialer) -> Result<Self, DirectoryError> {
        // etcd hangs up on pings that come more often than every 5 s.
        let pings = |endpoint: Endpoint| {
            endpoint
                .connect_timeout(NEAR_CONNECT_LIMIT)
                .http2_keep_alive_interval(Duration::from_secs(6))
                .keep_alive_timeout(Duration::from_secs(2))
        };
        let mut members = Vec::new();
        for url in urls.iter().map(|url| url.trim()) {
            let url = if url.contains("://") { url.into() } else { dialer.url_of(url) };
            let connection =
                dialer.connection(&url, pings).map_err(|bad| DirectoryError(format!("etcd: {bad}")))?;
            let options = ConnectOptions::new().with_require_leader(true);
            let client = Client::from_channel(etcd_client::Channel::Tonic(connection), Some(options)).await;
            let client = client.map_err(|error| DirectoryError(format!("etcd at {url:?}: {error}")))?;
            members.push((url, client));
        }
        if members.is_empty() {
            return Err(DirectoryError("no etcd URL was given".into()));
        }
        Ok(Self {
            members: members.into(),
            turn: Arc::default(),
            prefix: format!("{}/", prefix.trim_end_matches('/')).into(),
        })
    }

    /// Every lease leaves history in etcd, which by default keeps all of it until it is full and refuses
    /// writes. This drops what is older than `interval`, of all keys, for as long as it is awaited.
    pub async fn compact_forever(&self, interval: Duration) {
        let mut earlier = None;
        loop {
            let (turn, mut client) = self.member();
            if let Some(revision) = earlier {
                // It fails harmlessly if another coordinator, or etcd itself, has compacted further.
                timeout(CALL_TIMEOUT, client.compact(revision, None)).await.ok();
            }
            let now = self.on_turn(turn, CALL_TIMEOUT, client.get(&*self.prefix, None)).await;
            earlier = now.ok().and_then(|answer| Some(answer.header()?.revision()));
            sleep(interval).await;
        }
    }

    fn key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    fn read(&self, found: &KeyValue) -> (String, String) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        (text(&found.key()[self.prefix.len()..]), text(found.value()))
    }

    fn member(&self) -> (usize, Client) {
        let turn = self.turn.load(Ordering::Relaxed);
        (turn, self.members[turn % self.members.len()].1.clone())
    }

    /// Waits for a call to the member of `turn`. If it fails, the next member is used from now on.
    async fn on_turn<T>(
        &self,
        turn: usize,
        limit: Duration,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, DirectoryError> {
        let cause = match timeout(limit, call).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(Error::GRpcStatus(status))) if status.message().ends_with(NO_SPACE) => format!(
                "{NO_SPACE}: it has reached its quota (--quota-backend-bytes); compact it, defragment it and disarm its alarm"
            ),
            Ok(Err(Error::GRpcStatus(status))) => LinkError::from(status).to_string(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it did not answer".into(),
        };
        self.turn.compare_exchange(turn, turn + 1, Ordering::Relaxed, Ordering::Relaxed).ok();
        Err(DirectoryError(format!("etcd at {}: {cause}", self.members[turn % self.members.len()].0)))
    }

    /// Everything, and the revision at which it was read.
    async fn list(&self, turn: usize, client: &mut Client) -> Result<(Update, i64), DirectoryError> {
        let mut reader = client.kv_client().max_decoding_message_size(MAX_MESSAGE_BYTES);
        // '0' is the byte after '/'.
        let end = format!("{}0", self.prefix.trim_end_matches('/'));
        let (mut keys, mut from, mut revision) = (Vec::new(), self.prefix.as_bytes().to_vec(), 0);
        loop {
            let options =
                GetOptions::new().with_range(end.clone()).with_limit(PAGE_KEYS).with_revision(revision);
            let page = self.on_turn(turn, CALL_TIMEOUT, reader.get(from, Some(options))).await?;
            if revision == 0 {
                revision = page.header().map_or(0, |header| header.revision());
            }
            keys.extend(page.kvs().iter().map(|found| self.read(found)));
            match page.kvs().last() {
                Some(last) if page.more() => from = [last.key(), &[0]].concat(),
                _ => return Ok((Update::Reset(keys), revision)),
            }
        }
    }

    /// Lists and then watches, until anything goes wrong. It never resumes from an old revision, which
    /// could have been compacted, or rewound by a restore.
    fn follow(&self) -> impl Stream<Item = Result<Update, DirectoryError>> {
        async_stream::try_stream! {
            let (turn, mut client) = self.member();
            let (everything, revision) = self.list(turn, &mut client).await?;
            yield everything;
            let mut watcher = client.watch_client().max_decoding_message_size(MAX_MESSAGE_BYTES);
            let options = WatchOptions::new().with_prefix().with_start_revision(revision + 1);
            let mut stream = self.on_turn(turn, CALL_TIMEOUT, watcher.watch(&*self.prefix, Some(options))).await?;
            loop {
                let next = async {
                    let message = match timeout(WATCH_SILENCE, stream.message()).await {
                        Ok(message) => message?,
                        Err(_quiet) => {
                            stream.request_progress().await?;
                            stream.message().await?
                        }
                    };
                    message.filter(|message| !message.canceled()).ok_or(Error::WatchError("it ended".into()))
                };
                let message = self.on_turn(turn, 2 * WATCH_SILENCE, next).await?;
                let changes = message.events().iter().filter_map(|event| {
                    let (key, value) = self.read(event.kv()?);
                    Some((key, (event.event_type() == EventType::Put).then_some(value)))
                });
                yield Update::Changes(changes.collect());
            }
        }
    }
}

#[async_trait]
impl Directory for Etcd {
    fn watch(&self) -> BoxStream<'static, Update> {
        let etcd = self.clone();
        async_stream::stream! {
            let mut waiting = Waiting::default();
            loop {
                for await update in etcd.follow() {
                    match update {
                        Ok(update) => yield update,
                        Err(error) => waiting.say("the lease directory", error),
                    }
                }
                sleep(RECONNECT_DELAY).await;
            }
        }
        .boxed()
    }

    async fn open_session(&self) -> Result<SessionId, DirectoryError> {
        let (turn, mut client) = self.member();
        let grant = client.lease_grant(SESSION_LIFETIME.as_secs().cast_signed(), None);
        Ok(SessionId(self.on_turn(turn, CALL_TIMEOUT, grant).await?.id()))
    }

    async fn renew(&self, session: SessionId) -> Result<bool, DirectoryError> {
        let (turn, mut client) = self.member();
        // Opening a keep-alive stream renews the lease once.
        let renew = async {
            match client.lease_keep_alive(session.0).await {
                Ok(_) => Ok(true),
                Err(Error::LeaseKeepAliveError(_)) => Ok(false),
                Err(error) => Err(error),
            }
        };
        self.on_turn(turn, RENEW_TIMEOUT, renew).await
    }

    async fn close_session(&self, session: SessionId) -> Result<(), DirectoryError> {
        let (turn, mut client) = self.member();
        self.on_turn(turn, RENEW_TIMEOUT, client.lease_revoke(session.0)).await.map(drop)
    }

    async fn create(&self, key: &str, value: &str, session: SessionId) -> Result<(), DirectoryError> {
        let (turn, mut client) = self.member();
        let create = Txn::new()
            .when([Compare::create_revision(self.key(key), CompareOp::Equal, 0)])
            .and_then([TxnOp::put(self.key(key), value, Some(PutOptions::new().with_lease(session.0)))]);
        self.on_turn(turn, RENEW_TIMEOUT, client.txn(create)).await.map(drop)
    }

    async fn write_if(&self, (key, value): (&str, &str), changes: &[Change]) -> Result<bool, DirectoryError> {
        let (turn, mut client) = self.member();
        let operations = changes.iter().map(|(key, value)| match value {
            Some(value) => TxnOp::put(self.key(key), value.as_str(), None),
            None => TxnOp::delete(self.key(key), None),
        });
        let write = Txn::new()
            .when([Compare::value(self.key(key), CompareOp::Equal, value)])
            .and_then(Vec::from_iter(operations));
        Ok(self.on_turn(turn, CALL_TIMEOUT, client.txn(write)).await?.succeeded())
    }
}
