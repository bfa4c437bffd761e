//! An owner's side of demand, which is the only reason for a lease.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, Stream, StreamExt, stream};
use leasehold_world::{
    Capabilities, UnitId,
    demand::{Answer, Ask, AskId},
    fidelity::Progress,
    player::Vote,
};
use tokio::{sync::watch, time::sleep};
use tokio_stream::wrappers::WatchStream;
use tokio_util::sync::CancellationToken;

use crate::{
    SharedMap,
    links::{Cost, Links, Owner, Report},
};

const RECONNECT_DELAY: Duration = Duration::from_millis(50);

/// All that one process keeps the leader told of. A new leader is told it all again.
#[derive(Clone, Default)]
pub struct Ledger {
    /// What the process needs for its own work, and awaits no answer on.
    pub units: SharedMap<UnitId, Vec<Capabilities>>,
    pub asks: SharedMap<AskId, Ask>,
    pub progress: SharedMap<UnitId, Progress>,
    pub costs: SharedMap<UnitId, Cost>,
    pub outdone: watch::Sender<Vec<UnitId>>,
    pub vote: watch::Sender<Option<Vote>>,
}

pub enum Heard {
    Answers(Vec<(AskId, Answer)>),
    /// The leader is gone, so nothing that it said is known to hold.
    Nothing,
}

/// Reports to whichever coordinator leads. It never ends.
pub fn attend(
    links: Arc<dyn Links>,
    mut leader: watch::Receiver<Option<String>>,
    owner: Owner,
    ledger: Ledger,
    draining: CancellationToken,
) -> impl Stream<Item = Heard> {
    async_stream::stream! {
        for attempt in 0.. {
            let address = leader.borrow_and_update().clone();
            let mut answers = address.map_or_else(|| stream::pending().boxed(), |address| {
                let news = stream::select_all([
                    draining.clone().cancelled_owned().map(|()| Report::Draining).into_stream().boxed(),
                    ledger.units.follow().map(Report::Units).boxed(),
                    ledger.asks.follow().map(Report::Asks).boxed(),
                    ledger.progress.follow().map(Report::Progress).boxed(),
                    ledger.costs.follow().map(Report::Costs).boxed(),
                    WatchStream::from_changes(ledger.outdone.subscribe()).map(Report::Outdone).boxed(),
                    WatchStream::new(ledger.vote.subscribe()).map(Report::Vote).boxed(),
                ]);
                links.coordinator(&address).attend(stream::iter([Report::Hello(owner, attempt)]).chain(news).boxed())
            });
            let pause = loop {
                let answer = tokio::select! {
                    biased;
                    Ok(()) = leader.changed() => break Duration::ZERO,
                    answer = answers.next() => answer,
                };
                let Some(Ok(delta)) = answer else { break RECONNECT_DELAY };
                yield Heard::Answers(delta.0.into_iter().filter_map(|(id, answer)| Some((id, answer?))).collect());
            };
            drop(answers);
            yield Heard::Nothing;
            sleep(pause).await;
        }
    }
}
