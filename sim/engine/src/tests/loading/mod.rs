//! A game whose participants write down all that is done to them, and fail when told to.

mod model;
mod transitions;

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use leasehold_game::{Failure, Game, Node, Participant, Registry, Site, erased::Rules};
use leasehold_plan::Plan;
use leasehold_world::UnitId;
use parking_lot::Mutex;

use crate::{Done, Errand, Loader};

const WORLD: &str = include_str!("world.toml");
/// The chunk's participants, in the order of their commits.
const SLOTS: [&str; 4] = ["ground", "nav", "roads", "birds"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Act {
    Make,
    Prepare,
    Prepared,
    Commit,
    Clean,
    Cleaned,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Error,
    Panic,
    /// Until the fault is taken away.
    Stall,
}

#[derive(Clone, Debug)]
struct Line {
    act: Act,
    id: usize,
    worker: usize,
    unit: UnitId,
    slot: String,
}

#[derive(Default)]
struct Diary {
    lines: Vec<Line>,
    made: usize,
    /// Prepares, commits and cleanups so far.
    steps: usize,
    fault_at_step: Option<(usize, Fault)>,
    fault_in_slot: Option<(Act, &'static str, Fault)>,
    /// What became of the authored content and its copies.
    stock: Vec<&'static str>,
}

#[derive(Clone, Default)]
struct Recorded(Arc<Mutex<Diary>>, usize);

struct Probe<const FOLLOWS: bool>(Recorded, Line);

impl<const FOLLOWS: bool> Probe<FOLLOWS> {
    fn note(&self, act: Act) {
        self.0.0.lock().lines.push(Line { act, ..self.1.clone() });
    }

    fn fault(&self, act: Act, step: usize) -> Option<Fault> {
        let diary = self.0.0.lock();
        let in_slot = diary.fault_in_slot.filter(|(at, slot, _)| (*at, *slot) == (act, &self.1.slot));
        diary
            .fault_at_step
            .filter(|(at, _)| *at == step)
            .map(|(_, fault)| fault)
            .or(in_slot.map(|(.., fault)| fault))
    }

    fn begin(&self, act: Act) -> usize {
        self.note(act);
        let mut diary = self.0.0.lock();
        diary.steps += 1;
        diary.steps
    }

    fn end(&self, act: Act, step: usize) -> Result<(), Failure> {
        match self.fault(act, step) {
            // It does not print, as `panic!` would.
            Some(Fault::Panic) => std::panic::resume_unwind(Box::new("told to")),
            Some(_) => Err("told to".into()),
            None => Ok(()),
        }
    }

    async fn work(&self, act: Act) -> Result<(), Failure> {
        let (step, mut polls) = (self.begin(act), 0);
        poll_fn(|_| {
            polls += 1;
            if polls <= step % 3 || self.fault(act, step) == Some(Fault::Stall) {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        })
        .await;
        self.end(act, step)
    }
}

impl<const FOLLOWS: bool> Participant for Probe<FOLLOWS> {
    const MODES: &[&str] = &["low", "high"];
    const FOLLOWS_CAPABILITIES: bool = FOLLOWS;
    type Config = ();

    async fn prepare(&mut self, node: &Node) -> Result<(), Failure> {
        assert!(
            node.slot.as_str() != "nav" || node.dependencies.participant::<Probe<false>>("ground").is_some()
        );
        self.work(Act::Prepare).await.map(|()| self.note(Act::Prepared))
    }

    fn commit(&self) -> Result<(), Failure> {
        self.end(Act::Commit, self.begin(Act::Commit))
    }

    async fn cleanup(&self) -> Result<(), Failure> {
        self.work(Act::Clean).await
    }
}

impl<const FOLLOWS: bool> Drop for Probe<FOLLOWS> {
    fn drop(&mut self) {
        self.note(Act::Cleaned);
    }
}

struct Arrows(Recorded, &'static str);

impl Clone for Arrows {
    fn clone(&self) -> Self {
        self.0.0.lock().stock.push("copied");
        Self(self.0.clone(), "copy dropped")
    }
}

impl Drop for Arrows {
    fn drop(&mut self) {
        self.0.0.lock().stock.push(self.1);
    }
}

impl Recorded {
    fn make<const FOLLOWS: bool>(&self, node: &Node) -> Probe<FOLLOWS> {
        let unit = node.chunk.map_or(UnitId::Region(node.region), UnitId::Chunk);
        let mut diary = self.0.lock();
        let line = Line { act: Act::Make, id: diary.made, worker: self.1, unit, slot: node.slot.to_string() };
        diary.made += 1;
        diary.lines.push(line.clone());
        Probe(self.clone(), line)
    }

    fn plan(&self, text: &str) -> Arc<Plan> {
        Arc::new(Plan::compile("test", text, self.registry().catalog()).unwrap())
    }

    fn loader(&self, worker: usize, plan: Arc<Plan>) -> Loader {
        let game = Arc::new(Self(self.0.clone(), worker));
        Loader::new(game.clone(), game.registry().into(), plan, Default::default())
    }
}

impl Game for Recorded {
    const GENERATOR_VERSION: u32 = 1;

    type Terrain = ();
    type Public = ();
    type Private = ();
    type Input = ();
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn register(&self, registry: &mut Registry) {
        let [plain, caring, stock] = [(); 3].map(|()| self.clone());
        registry.participant("plain", move |node, ()| plain.make::<false>(node));
        registry.participant("caring", move |node, ()| caring.make::<true>(node));
        registry.content("arrows", move || {
            stock.0.lock().stock.push("loaded");
            std::future::ready(Ok(Arrows(stock.clone(), "unloaded")))
        });
    }
}

fn poll(errand: &mut Errand) -> Option<Done> {
    match errand.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(done) => Some(done),
        Poll::Pending => None,
    }
}
