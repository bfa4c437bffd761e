//! What only operators need.

use futures::{StreamExt, TryStreamExt};
use leasehold_proto::{
    LinkError, Replies,
    grpc::{Channel, MAX_MESSAGE_BYTES},
    v1::{self, operations_client::OperationsClient},
};
use tonic::{Response, Status};

use crate::Servers;

impl Servers {
    /// Where the load and the players of one space are, and what has moved lately.
    pub async fn overview(&self, space: &str) -> Result<v1::Overview, LinkError> {
        self.operate(|mut client| async move {
            client.get_overview(v1::GetOverviewRequest { space: space.into() }).await
        })
        .await
    }

    /// Moves all units off a worker and gives it no more, or with `undo` takes that back.
    pub async fn drain(&self, worker: &str, undo: bool) -> Result<(), LinkError> {
        let request = &v1::DrainWorkerRequest { name: worker.into(), undo };
        self.operate(|mut client| async move { client.drain_worker(request.clone()).await }).await.map(drop)
    }

    /// The bytes of a backup file, as of one commit.
    pub async fn backup(&self) -> Result<Replies<v1::BackupPart>, LinkError> {
        let patient = self.for_scans();
        let parts =
            patient.operate(|mut client| async move { client.backup(v1::BackupRequest {}).await }).await?;
        Ok(parts.map_err(LinkError::from).boxed())
    }

    async fn operate<T, F>(&self, call: impl Fn(OperationsClient<Channel>) -> F) -> Result<T, LinkError>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        self.ask_any(|channel| {
            call(OperationsClient::new(channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
        })
        .await
    }
}
