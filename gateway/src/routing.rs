//! Splits a batch by holder. A chunk that has none goes to any worker, which gets it leased.

use futures::{StreamExt, stream};
use leasehold_proto::{
    LinkError, Replies,
    exchange::{Answers, AnswersWriter, Batch, BatchWriter, Exchange},
};
use leasehold_world::Map;
use rand::RngExt;

use crate::Gateway;

impl Gateway {
    fn split(&self, batch: Batch) -> Result<Replies<Answers>, LinkError> {
        let cluster = self.0.cluster.read();
        let peers = cluster.peers.all();
        if peers.is_empty() {
            return Err(LinkError::Unsent("the gateway knows of no worker yet".into()));
        }
        if let Some(now) = self.now().filter(|_| batch.requests.is_empty()) {
            return Ok(stream::iter([Ok(AnswersWriter::default().finish(Some(now)))]).boxed());
        }
        let anyone = self.0.random.lock().random_range(..peers.len());
        if peers.len() == 1 || batch.requests.is_empty() {
            return Ok(peers[anyone].relay(batch).map(Ok).boxed());
        }
        let mut parts: Map<usize, BatchWriter> = Map::default();
        for request in batch.iter() {
            let request = request.map_err(|error| LinkError::Unsent(error.to_string()))?;
            let holder = cluster.table.lessee(request.chunk.into());
            parts
                .entry(holder.and_then(|id| peers.get_index_of(&id)).unwrap_or(anyone))
                .or_default()
                .push(&request);
        }
        let relays =
            parts.into_iter().map(|(index, part)| peers[index].relay(part.finish(batch.sender_id(), 0)));
        Ok(stream::select_all(relays).map(Ok).boxed())
    }
}

impl Exchange for Gateway {
    fn exchange(&self, batch: Batch) -> Replies<Answers> {
        self.split(batch).unwrap_or_else(|error| stream::iter([Err(error)]).boxed())
    }
}
