//! A store in PostgreSQL. There is no store process, so who is alive and what time it is are kept there too.

mod columns;
mod commit;
mod connection;
mod evict;
mod queries;
mod restore;
mod scan;
mod schema;
mod target;
#[cfg(test)]
mod tests;
mod tls;

use std::{error::Error, sync::Arc, time::Duration};

use connection::{Connection, Pool};
use futures::{FutureExt, future::BoxFuture};
use leasehold_world::WorldId;
pub use target::BadPostgresUrl;
use target::Target;
use tokio::{
    runtime::Handle,
    time::{error::Elapsed, timeout},
};
use tracing::{Instrument, Span};

use crate::{Call, Reply, Store, StoreError};

/// A connection that does not answer in this time is given up.
const URGENT_LIMIT: Duration = Duration::from_secs(1);
const BULK_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct PostgresStore(Arc<Shared>);

struct Shared {
    target: Target,
    /// So that a heartbeat never waits behind a large commit.
    urgent: Pool,
    bulk: Pool,
    scans: scan::Open,
    /// A caller's own may be busy with game code, or end.
    runtime: Handle,
}

impl PostgresStore {
    /// Nothing connects until it is needed. Needs a Tokio runtime.
    pub fn new(url: &str) -> Result<Self, BadPostgresUrl> {
        Ok(Self(Arc::new(Shared {
            target: Target::parse(url)?,
            urgent: Pool::new(2),
            bulk: Pool::new(3),
            scans: scan::Open::new(),
            runtime: Handle::current(),
        })))
    }
}

impl Store for PostgresStore {
    fn call(&self, call: Call) -> BoxFuture<'static, Result<Reply, StoreError>> {
        let shared = self.0.clone();
        let span = if Span::current().is_disabled() { Span::none() } else { tracing::info_span!("postgres") };
        let answer = async move {
            let turn = match call {
                Call::StartScan { .. } | Call::NextItems { .. } => None,
                _ => Some(shared.pool_for(&call).0.turn().await),
            };
            // It outlives a caller who gives up, so that a slow connection is still made in the end.
            let task = shared.runtime.clone().spawn(async move { (shared.answer(call).await, drop(turn)).0 });
            Ok(task.await.map_err(|error| StoreError::Unavailable(error.to_string()))??)
        };
        answer.instrument(span).boxed()
    }
}

impl Shared {
    fn pool_for(&self, call: &Call) -> (&Pool, Duration) {
        if call.is_urgent() { (&self.urgent, URGENT_LIMIT) } else { (&self.bulk, BULK_LIMIT) }
    }

    async fn answer(&self, call: Call) -> Result<Reply, Failure> {
        match call {
            Call::StartScan { extent } => Ok(Reply::StartScan(self.scans.start(&self.target, extent).await?)),
            Call::NextItems { scan } => {
                Ok(Reply::NextItems(timeout(BULK_LIMIT, self.scans.page(scan)).await??))
            }
            call => {
                let (pool, limit) = self.pool_for(&call);
                let mut connection = pool.take(&self.target).await?;
                let answer = timeout(limit, answer_on(&mut connection, call)).await;
                let answer = answer.unwrap_or_else(|late| Err(late.into()));
                pool.give_back(connection, answer.as_ref().err());
                answer
            }
        }
    }
}

async fn answer_on(on: &mut Connection, call: Call) -> Result<Reply, Failure> {
    Ok(match call {
        Call::OpenWorld { proposed, start, format } => {
            Reply::OpenWorld(queries::open_world(on, proposed, start, format).await?)
        }
        Call::Join { world, member, format } => Reply::Join(queries::join(on, world, member, format).await?),
        Call::RaiseFormat { format } => Reply::RaiseFormat(queries::raise_format(on, format).await?),
        Call::Heartbeat { incarnation } => {
            let check = crate::Commit { incarnation, ..Default::default() };
            Reply::Heartbeat(commit::commit(on, &check).await?.time)
        }
        Call::Commit { commit } => Reply::Commit(commit::commit(on, &commit).await?),
        Call::Roster {} => Reply::Roster(queries::roster(on).await?),
        Call::Clock { change } => Reply::Clock(queries::clock(on, change).await?),
        Call::Evict { incarnation, silence } => Reply::Evict(evict::evict(on, incarnation, silence).await?),
        Call::Claims { after } => Reply::Claims(queries::claims(on, after).await?),
        Call::Awaited {} => Reply::Awaited(queries::awaited(on).await?),
        Call::Counts {} => Reply::Counts(queries::counts(on).await?),
        Call::Backlogs {} => Reply::Backlogs(queries::backlogs(on).await?),
        Call::Usage {} => Reply::Usage(crate::policy::usage()),
        Call::Blame { unit, entity } => Reply::Blame(queries::blame(on, unit, entity).await?),
        Call::Faults {} => Reply::Faults(queries::faults(on).await?),
        Call::Pardon {} => Reply::Pardon(queries::pardon(on).await?),
        Call::Restore { restore, step } => Reply::Restore(restore::take(on, restore, step).await?),
        Call::StartScan { .. } | Call::NextItems { .. } => unreachable!("a scan has a connection of its own"),
    })
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Server(#[from] tokio_postgres::Error),
    #[error(transparent)]
    Late(#[from] Elapsed),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Server(error) => {
                let raised = error.as_db_error().and_then(|raised| match raised.code().code() {
                    "LH001" => Some(Self::Sealed),
                    "LH002" => Some(Self::Refused(raised.message().into())),
                    "LH003" => {
                        Some(Self::OtherWorld(WorldId(raised.message().parse::<i64>().ok()?.cast_unsigned())))
                    }
                    "LH004" => Some(Self::NewerFormat(raised.message().parse().ok()?)),
                    _ => None,
                });
                raised.unwrap_or_else(|| Self::Unavailable(format!("PostgreSQL: {}", causes(&error))))
            }
            Failure::Late(_) => Self::Unavailable("PostgreSQL did not answer".into()),
            Failure::Store(error) => error,
        }
    }
}

/// Of the server's own errors it gives only the message, since the details may quote a player's data.
fn causes(error: &tokio_postgres::Error) -> String {
    if let Some(raised) = error.as_db_error() {
        return raised.message().into();
    }
    let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}
