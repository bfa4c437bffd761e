use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use leasehold_proto::{
    LinkError,
    exchange::{Answers, Batch, Fate},
};
use leasehold_world::{Incarnation, Map};
use tokio_util::sync::CancellationToken;

use crate::{
    links::{Links, WorkerLink},
    table::{Contact, Table},
};

/// The way to one worker.
#[derive(Clone)]
pub struct Peer {
    pub link: Arc<dyn WorkerLink>,
    /// Fires when the worker is sealed, so that nobody goes on waiting for one that is frozen.
    pub gone: CancellationToken,
}

impl Peer {
    /// Sends a batch on. If that fails, its requests are answered as refused or in doubt.
    pub fn relay(&self, batch: Batch) -> BoxStream<'static, Answers> {
        let (mut replies, gone) = (self.link.exchange(batch.clone()), self.gone.clone());
        async_stream::stream! {
            let (fate, reason) = loop {
                match gone.run_until_cancelled(replies.next()).await {
                    Some(None) => return,
                    Some(Some(Ok(answers))) => yield answers,
                    Some(Some(Err(LinkError::Unsent(reason) | LinkError::Denied(reason)))) => break (Fate::Refused, reason),
                    Some(Some(Err(LinkError::Broken(reason)))) => break (Fate::InDoubt, reason),
                    None => break (Fate::InDoubt, "it was sealed".into()),
                }
            };
            yield batch.answer_all(fate, &format!("the chunk's worker failed: {reason}"));
        }
        .boxed()
    }
}

/// A [`Peer`] for each worker in the table.
pub struct Peers {
    links: Arc<dyn Links>,
    peers: Map<Incarnation, Peer>,
}

impl Peers {
    pub fn new(links: Arc<dyn Links>) -> Self {
        Self { links, peers: Map::default() }
    }

    pub fn follow(&mut self, table: &Table) {
        self.follow_workers(&table.workers);
    }

    pub fn follow_workers(&mut self, workers: &Map<Incarnation, Contact>) {
        for (_, peer) in self.peers.extract_if(.., |id, _| !workers.contains_key(id)) {
            peer.gone.cancel();
        }
        for (id, contact) in workers {
            let connect =
                || Peer { link: self.links.worker(&contact.address), gone: CancellationToken::new() };
            self.peers.entry(*id).or_insert_with(connect);
        }
    }

    pub fn all(&self) -> &Map<Incarnation, Peer> {
        &self.peers
    }
}
