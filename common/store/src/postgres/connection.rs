//! One session with the server, and pools of them.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures::future::try_join_all;
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::spawn_blocking,
    time::timeout,
};
use tokio_postgres::{Client, Config, NoTls, Row, Statement, config::SslMode, error::SqlState, types::ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::{Failure, causes, schema, target::Target, tls::Trust};
use crate::StoreError;

const SET_UP_LIMIT: Duration = Duration::from_secs(15);
const OLDEST_SERVER: i32 = 14;

/// A statement that timed out while it waited for a standby would be reported as committed, so none does.
/// Every statement goes by an index, and a plan that was made while a table was small must not say otherwise.
const SESSION: &str = "
    SET search_path = leasehold;
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = 0;
    SET lock_timeout = '10s';
    SET idle_in_transaction_session_timeout = '60s';
    SET idle_session_timeout = '60s';
    SET tcp_user_timeout = '60s';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_hashjoin = off;
    SET enable_mergejoin = off;
    SET max_parallel_workers_per_gather = 0;
    SET jit = off;";

pub type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Connection {
    pub client: Client,
    prepared: HashMap<&'static str, Statement>,
    _socket: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl Connection {
    pub async fn open(target: &Target) -> Result<Self, Failure> {
        let (first, mut causes) = (target.likeliest.load(Relaxed), Vec::new());
        for index in (first..target.hosts.len()).chain(0..first) {
            let host = &target.hosts[index];
            let limit = host.get_connect_timeout().copied().unwrap_or(SET_UP_LIMIT);
            match timeout(limit, Self::connect(host, &target.trust)).await {
                Ok(Ok(connection)) => {
                    target.likeliest.store(index, Relaxed);
                    return timeout(SET_UP_LIMIT, connection.set_up(target)).await?;
                }
                Ok(Err(cause)) => causes.push(cause),
                Err(_) => causes.push("it did not answer".into()),
            }
        }
        Err(StoreError::Unavailable(format!("PostgreSQL: {}", causes.join("; the next host: "))).into())
    }

    async fn connect(config: &Config, trust: &Arc<Trust>) -> Result<Self, String> {
        let connected = if config.get_ssl_mode() == SslMode::Disable {
            config.connect(NoTls).await.map(|(client, socket)| (client, tokio::spawn(socket)))
        } else {
            let trust = trust.clone();
            let tls = spawn_blocking(move || trust.load()).await.unwrap_or_else(|error| Err(error.into()));
            let tls = MakeRustlsConnect::new(tls.map_err(|error| error.to_string())?);
            config.connect(tls).await.map(|(client, socket)| (client, tokio::spawn(socket)))
        };
        let (client, socket) = connected.map_err(|error| {
            let cause = causes(&error);
            let advice = "; give the server a certificate for its name and the URL its sslrootcert, \
                          or ask for plain text with sslmode=disable";
            if cause.contains("TLS handshake") { cause + advice } else { cause }
        })?;
        Ok(Self { client, prepared: HashMap::new(), _socket: AbortOnDropHandle::new(socket) })
    }

    async fn set_up(self, target: &Target) -> Result<Self, Failure> {
        let version = "SELECT current_setting('server_version_num')::integer / 10000";
        let version: i32 = self.client.query_typed_one(version, &[]).await?.try_get(0)?;
        if version < OLDEST_SERVER {
            let advice = format!("PostgreSQL {version} is too old; use {OLDEST_SERVER} or newer");
            return Err(StoreError::Refused(advice).into());
        }
        self.client.batch_execute(SESSION).await?;
        let applied = async {
            let is_made = "SELECT FROM pg_tables WHERE schemaname = 'leasehold' AND tablename = 'migrations'";
            if self.client.query_typed(is_made, &[]).await?.is_empty() {
                return Ok(0);
            }
            self.client.query_typed("SELECT FROM migrations", &[]).await.map(|rows| rows.len())
        };
        if applied.await? < schema::MIGRATIONS.len() {
            self.client.batch_execute(&schema::script(schema::MIGRATIONS)).await?;
        }
        let standbys = "SELECT current_setting('synchronous_standby_names') FROM require_durability()";
        let has_standby =
            !self.client.query_typed_one(standbys, &[]).await?.try_get::<_, &str>(0)?.is_empty();
        // No refusal, since a standby that has just been promoted often has none of its own yet.
        if target.hosts.len() > 1 && !has_standby {
            target.warns_of_loss.call_once(|| {
                tracing::warn!(
                    "--store lists several hosts, and PostgreSQL has no synchronous_standby_names: \
                     a failover now would lose acknowledged commits"
                );
            });
        }
        Ok(self)
    }

    pub async fn prepare(&mut self, sql: &'static str) -> Result<Statement, Failure> {
        if !self.prepared.contains_key(sql) {
            self.prepared.insert(sql, self.client.prepare(sql).await?);
        }
        Ok(self.prepared[sql].clone())
    }

    /// Runs statements in order, each as a transaction of its own, in one round trip. Gives the rows of each.
    pub async fn pipeline(&mut self, calls: &[(&'static str, Values<'_>)]) -> Result<Vec<Vec<Row>>, Failure> {
        for (sql, _) in calls {
            self.prepare(sql).await?;
        }
        // Each is sent when it is first polled, and they are polled in order.
        let sent = calls.iter().map(|(sql, values)| self.client.query(&self.prepared[sql], values));
        Ok(try_join_all(sent).await?)
    }

    pub async fn run<const N: usize>(
        &mut self,
        calls: [(&'static str, Values<'_>); N],
    ) -> Result<[Vec<Row>; N], Failure> {
        Ok(self.pipeline(&calls).await?.try_into().expect("each statement has an answer"))
    }
}

pub struct Pool {
    turns: Arc<Semaphore>,
    idle: Mutex<Vec<Connection>>,
}

impl Pool {
    pub fn new(size: usize) -> Self {
        Self { turns: Semaphore::new(size).into(), idle: Mutex::default() }
    }

    pub async fn turn(&self) -> OwnedSemaphorePermit {
        self.turns.clone().acquire_owned().await.expect("it is never closed")
    }

    pub async fn take(&self, target: &Target) -> Result<Connection, Failure> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find(|idle| !idle.client.is_closed());
        match idle {
            Some(idle) => Ok(idle),
            None => Connection::open(target).await,
        }
    }

    pub fn give_back(&self, connection: Connection, failure: Option<&Failure>) {
        let is_lost = match failure {
            Some(Failure::Server(error)) => {
                error.code().is_none_or(|code| *code == SqlState::READ_ONLY_SQL_TRANSACTION)
            }
            other => matches!(other, Some(Failure::Late(_))),
        };
        // The others lead to the same server.
        if is_lost { self.idle.lock().clear() } else { self.idle.lock().push(connection) }
    }
}
