//! Owners' scopes. The gateway checks each demand, and holds it before whichever coordinator leads.

use std::{pin::pin, sync::Arc};

use futures::{Stream, StreamExt};
use leasehold_cluster::{SharedMap, demand::Heard};
use leasehold_plan::Plan;
use leasehold_proto::v1::{self, need, scope_request::Action};
use leasehold_world::{
    Capabilities, Map, Name,
    demand::{Answer, Ask, AskId, BadNeed, Coverage, Need, Readiness, Wish},
    limits::{BARRIER_CHUNKS, DEMAND_CHUNKS, PLAYER_NAME_BYTES, SCOPE_CHUNKS},
};
use tonic::Status;

use crate::{Closed, Gateway};

const REQUESTS_PER_TURN: usize = 256;

type Refusal = Box<dyn std::error::Error + Send + Sync>;

struct Listener {
    /// The owner's own number for it.
    id: u64,
    revision: u64,
    is_barrier: bool,
    answers: SharedMap<u64, Answer>,
}

/// Where the leader's answers go.
#[derive(Default)]
pub struct Listeners {
    last_id: u64,
    by_ask: Map<AskId, Listener>,
}

struct Held {
    ask: AskId,
    /// The gateway's own number, which never repeats, and the owner's.
    revision: (u64, u64),
    chunks: usize,
    said: Readiness,
}

struct Scope {
    gateway: Gateway,
    held: Map<u64, Held>,
    chunks: usize,
    answers: SharedMap<u64, Answer>,
}

fn event(id: u64, revision: u64, (readiness, reason): (v1::Readiness, String)) -> v1::ScopeEvent {
    v1::ScopeEvent { id, revision, readiness: readiness.into(), reason }
}

fn read_need(need: v1::Need, plan: &Plan) -> Result<Need, Refusal> {
    let region: Name = need.region.parse()?;
    let mut capabilities: Capabilities =
        need.capabilities.iter().map(|name| name.parse::<Capabilities>()).collect::<Result<_, _>>()?;
    if let Some(tier) = need.tier {
        capabilities = capabilities | plan.capabilities_of(region, tier.parse()?)?;
    }
    let coverage = match need.coverage.ok_or("a demand needs `all` or `chunks`")? {
        need::Coverage::All(_) => Coverage::All,
        need::Coverage::Chunks(list) if list.chunks.len() > DEMAND_CHUNKS => {
            return Err(BadNeed::TooManyChunks.into());
        }
        need::Coverage::Chunks(list) => {
            Coverage::Chunks(list.chunks.iter().map(|chunk| chunk.parse()).collect::<Result<_, _>>()?)
        }
    };
    Ok(Need { region, capabilities, coverage })
}

impl Scope {
    /// With the chunks that it counts as. `None` is a release.
    fn read(&self, id: u64, owner: &str, action: Option<Action>) -> Result<Option<(Wish, usize)>, Refusal> {
        let (_, plan) = self.gateway.0.cluster.read().world.clone().ok_or(Closed::NotReady)?;
        let (wish, chunks) = match action.ok_or("a request needs `demand`, `barrier` or `release`")? {
            Action::Release(_) => return Ok(None),
            Action::Demand(need) => {
                let need = read_need(need, &plan)?;
                let chunks = plan.resolve(&need)?.chunks;
                let count = chunks.len().max(1);
                (
                    Wish::Need(if need.coverage == Coverage::All { need } else { need.in_chunks(chunks) }),
                    count,
                )
            }
            Action::Barrier(region) => match region.parse()? {
                region if plan.has_region(region) => (Wish::Barrier(region), BARRIER_CHUNKS),
                unknown => return Err(BadNeed::UnknownRegion(unknown).into()),
            },
        };
        if owner.len() > PLAYER_NAME_BYTES {
            return Err(format!("an owner's name may have {PLAYER_NAME_BYTES} bytes at most").into());
        }
        if self.chunks + chunks - self.held.get(&id).map_or(0, |held| held.chunks) > SCOPE_CHUNKS {
            return Err(format!("the demands of one scope may cover {SCOPE_CHUNKS} chunks at most, and a barrier counts as {BARRIER_CHUNKS}").into());
        }
        Ok(Some((wish, chunks)))
    }

    fn on_request(&mut self, request: v1::ScopeRequest, events: &mut Vec<v1::ScopeEvent>) {
        let v1::ScopeRequest { id, revision, owner, action } = request;
        let wish = match self.read(id, &owner, action) {
            Ok(wish) => wish,
            Err(refusal) => {
                return events.push(event(id, revision, (v1::Readiness::Rejected, refusal.to_string())));
            }
        };
        let before = self.held.swap_remove(&id);
        if let Some(before) = &before {
            self.chunks -= before.chunks;
            self.answers.set(id, None);
            events.push(event(id, before.revision.1, v1::Readiness::of(Readiness::Superseded)));
        }
        let Some((wish, chunks)) = wish else {
            return before.into_iter().for_each(|held| self.release(held.ask));
        };
        let mut listeners = self.gateway.0.listeners.lock();
        listeners.last_id += 1;
        let number = listeners.last_id;
        // An update keeps its id, so that the leader sees the old need and the new one as one change.
        let (ask, is_barrier) =
            (before.map_or(AskId::Numbered(number), |held| held.ask), matches!(wish, Wish::Barrier(_)));
        listeners
            .by_ask
            .insert(ask, Listener { id, revision: number, is_barrier, answers: self.answers.clone() });
        self.gateway
            .0
            .ledger
            .asks
            .set(ask, Some(Ask { owner: Arc::from(owner), revision: number, label: revision, wish }));
        self.held.insert(id, Held { ask, revision: (number, revision), chunks, said: Readiness::Pending });
        self.chunks += chunks;
        events.push(event(id, revision, v1::Readiness::of(Readiness::Pending)));
    }

    fn on_answer(&mut self, id: u64, Answer { revision, readiness }: Answer) -> Option<v1::ScopeEvent> {
        let held =
            self.held.get_mut(&id).filter(|held| held.revision.0 == revision && held.said != readiness)?;
        held.said = readiness.clone();
        Some(event(id, held.revision.1, v1::Readiness::of(readiness)))
    }

    fn release(&self, ask: AskId) {
        self.gateway.0.listeners.lock().by_ask.swap_remove(&ask);
        self.gateway.0.ledger.asks.set(ask, None);
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.held.values().for_each(|held| self.release(held.ask));
    }
}

impl Gateway {
    /// All that the scope holds is released when either stream ends.
    pub fn scope<R>(&self, requests: R) -> impl Stream<Item = Result<v1::ScopeEvent, Status>> + use<R>
    where
        R: Stream<Item = Result<v1::ScopeRequest, Status>>,
    {
        let mut scope =
            Scope { gateway: self.clone(), held: Map::default(), chunks: 0, answers: SharedMap::default() };
        async_stream::try_stream! {
            scope.gateway.welcome().await?;
            let (mut requests, mut answers) = (pin!(requests.ready_chunks(REQUESTS_PER_TURN)), scope.answers.follow());
            let mut events = Vec::new();
            loop {
                let batch = tokio::select! {
                    biased;
                    Some(delta) = answers.next() => {
                        events.extend(delta.0.into_iter().filter_map(|(id, answer)| scope.on_answer(id, answer?)));
                        Some(Vec::new())
                    }
                    batch = requests.next() => batch,
                };
                let Some(batch) = batch else { break };
                for request in batch {
                    scope.on_request(request?, &mut events);
                }
                for event in events.drain(..) {
                    yield event;
                }
            }
        }
    }

    pub(crate) fn on_heard(&self, heard: Heard) {
        let by_ask = &mut self.0.listeners.lock().by_ask;
        let Heard::Answers(answers) = heard else {
            for Listener { id, revision, answers, .. } in by_ask.values() {
                answers.set(*id, Some(Answer { revision: *revision, readiness: Readiness::Pending }));
            }
            return;
        };
        for (ask, answer) in answers {
            let Some(listener) = by_ask.get(&ask).filter(|listener| listener.revision == answer.revision)
            else {
                continue;
            };
            // A refusal is final, so the next leader must not be asked again.
            let is_refused = listener.is_barrier && answer.readiness.reason().is_some();
            listener.answers.set(listener.id, Some(answer));
            if is_refused {
                by_ask.swap_remove(&ask);
                self.0.ledger.asks.set(ask, None);
            }
        }
    }
}
