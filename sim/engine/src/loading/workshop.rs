//! Prepares, commits and cleans up single nodes. All that may be slow becomes an errand for the driver.

use std::{future::poll_fn, pin::pin, sync::Arc};

use futures::{
    FutureExt,
    future::{AbortHandle, AbortRegistration, BoxFuture},
};
use leasehold_game::{
    Failure, Node, Parts, Registry, Site,
    erased::{Part, Pieces, Pool, Rules},
};
use leasehold_plan::{Kind, NodeSpec, Plan};
use leasehold_world::{
    Name, Sender, UnitId,
    fidelity::Tier,
    participant_call::{self, Deferred},
};

use crate::{
    Running,
    errand::{self, describe},
    steps::{guarded, rules_in},
};

/// It must be run to its end, off the tick, and its result given to [`Loader::on_done`](super::Loader::on_done).
pub type Errand = BoxFuture<'static, Done>;

pub struct Done {
    pub(super) unit: UnitId,
    pub(super) slot: Name,
    /// What a prepare has made, even if it then failed.
    pub(super) part: Option<Part>,
    pub(super) result: Result<(), String>,
    pub(super) deferred: Vec<Deferred>,
}

/// One participant in one unit.
pub struct Built {
    pub spec: Arc<NodeSpec>,
    pub region: Option<Name>,
    /// The last that it served.
    pub tier: Tier,
    pub part: Part,
}

pub enum Started<T> {
    Finished(T),
    /// An abort makes the errand end at once.
    Running(AbortHandle),
}

pub struct Workshop {
    pub plan: Arc<Plan>,
    pub rules: Arc<dyn Rules>,
    pub registry: Arc<Registry>,
    pub on_tick: Arc<Running>,
    pub off_tick: Arc<Running>,
    pub errands: Vec<Errand>,
}

/// One errand's way to call game code.
struct Call {
    done: Done,
    running: Arc<Running>,
    abort: AbortRegistration,
}

impl Call {
    async fn run(self, work: impl Future<Output = Result<(), Failure>>) -> Done {
        let Self { mut done, running, abort } = self;
        let mut work = pin!(errand::run(&running, done.unit, abort, work));
        let poll =
            poll_fn(|context| participant_call::during(&mut done.deferred, || work.as_mut().poll(context)));
        Done { result: poll.await, ..done }
    }
}

async fn load_pieces(registry: &Registry, names: &[Name]) -> Result<Pieces, Failure> {
    let mut pieces = Vec::new();
    for name in names {
        pieces.push((*name, registry.load(*name).await?));
    }
    Ok(pieces.into())
}

impl Workshop {
    pub fn prepare(
        &mut self,
        unit: UnitId,
        region: Option<Name>,
        spec: &Arc<NodeSpec>,
        dependencies: Parts,
    ) -> Started<Part> {
        if matches!(spec.kind, Kind::Collision | Kind::Simulation { .. } | Kind::Replication) {
            return Started::Finished(Part::Switch);
        }
        let (plan, rules, registry, spec) =
            (self.plan.clone(), self.rules.clone(), self.registry.clone(), spec.clone());
        self.start(unit, spec.slot, async move |call| {
            let (mut built_in, mut games) = (None, None);
            let work = async {
                match &spec.kind {
                    Kind::Content { has_terrain, pieces } => {
                        let pieces = load_pieces(&registry, pieces).await?;
                        let terrain = unit.chunk().filter(|_| *has_terrain).map(|chunk| {
                            rules_in(&rules, chunk.space)
                                .make_chunk(Site::new(&plan, chunk).with_pieces(pieces.clone()))
                                .into()
                        });
                        built_in = Some(Part::Content { terrain, pieces });
                    }
                    Kind::Pool { piece, size } => {
                        let piece = dependencies.piece(piece.as_str()).ok_or("its content is not loaded")?;
                        built_in = Some(Part::Pool(Pool::filled(piece.clone(), *size as usize).into()));
                    }
                    Kind::Game { name, config, .. } => {
                        let node =
                            Node::new(region.ok_or("it is in no region")?, unit.chunk(), &spec, dependencies);
                        games.insert(registry.make(*name, &node, config)?).prepare(&node).await?;
                    }
                    Kind::Collision | Kind::Simulation { .. } | Kind::Replication => {}
                }
                Ok(())
            };
            let done = call.run(work).await;
            Done { part: built_in.or(games.map(|made| Part::Game(made.into()))), ..done }
        })
    }

    pub fn commit(&self, unit: UnitId, part: &Part, deferred: &mut Vec<Deferred>) -> Result<(), String> {
        let Part::Game(participant) = part else { return Ok(()) };
        let commit = || participant.commit().map_err(describe);
        participant_call::during(deferred, || guarded(&self.on_tick, Sender { unit, entity: None }, commit))?
    }

    pub fn clean(&mut self, unit: UnitId, slot: Name, part: Part) -> Started<()> {
        // Dropping the game's values runs its code too.
        match part {
            Part::Switch => Started::Finished(()),
            Part::Content { ref pieces, .. } if pieces.is_empty() => {
                guarded(&self.on_tick, Sender { unit, entity: None }, || drop(part)).ok();
                Started::Finished(())
            }
            part => self.start(unit, slot, |call| {
                call.run(async move {
                    match &part {
                        Part::Game(participant) => participant.cleanup().await?,
                        Part::Pool(pool) => pool.close(),
                        Part::Switch | Part::Content { .. } => {}
                    }
                    Ok(())
                })
            }),
        }
    }

    fn start<T, F>(&mut self, unit: UnitId, slot: Name, errand: impl FnOnce(Call) -> F) -> Started<T>
    where
        F: Future<Output = Done> + Send + 'static,
    {
        let (handle, abort) = AbortHandle::new_pair();
        let done = Done { unit, slot, part: None, result: Ok(()), deferred: Vec::new() };
        self.errands.push(errand(Call { done, running: self.off_tick.clone(), abort }).boxed());
        Started::Running(handle)
    }
}
