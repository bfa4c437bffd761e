//! Turns the engine's untyped steps into calls of a game's hooks.

use std::{ops::RangeInclusive, sync::Arc};

use futures::{FutureExt, future::BoxFuture};
use leasehold_plan::Plan;
use leasehold_world::{
    Build, ChunkId, Doc, JobId, Name, Sender, Space, UnitId,
    entity::{Motion, Soul, Standing},
    job::QueuedJob,
    limits::{MESSAGE_BYTES, REASON_BYTES},
    news::Sighting,
    parcel::Happening,
    stored::UnitState,
};

use crate::{
    ChunkContext, Context, EntityContext, Failure, Game, Job, Member, PlayerDemand, Registry, Seen, Site,
    Spawn, StoredState, Terms,
    erased::{AnyPhysics, EntityStep, Generated, Host, Rules, Step},
    value,
};

fn in_chunk<'a, G: Game>(
    context: Context<'a, G>,
    chunk: ChunkId,
    generated: &'a Generated,
) -> ChunkContext<'a, G> {
    ChunkContext {
        context,
        chunk,
        terrain: generated.terrain.downcast_ref().expect("this game made the terrain"),
    }
}

fn answer<G: Game>(cx: &mut Context<'_, G>, result: Result<impl crate::Value, Failure>) {
    let refuse = |failure: Failure| {
        let text = failure.to_string();
        text[..text.floor_char_boundary(REASON_BYTES)].to_owned()
    };
    cx.host.reply(result.map(|reply| value::encode("a reply", &reply, MESSAGE_BYTES)).map_err(refuse));
}

fn run_entity<G: Game>(game: &G, cx: &mut EntityContext<'_, G>, step: EntityStep) {
    match step {
        EntityStep::Tick => game.tick_entity(cx),
        EntityStep::Happened(Happening::Joined) => game.joined(cx),
        EntityStep::Happened(Happening::Left) => game.left(cx),
        EntityStep::Input(input) => match value::input::<G>(&input, cx.host.expects_newer_build()) {
            Ok(input) => game.input(cx, input),
            Err(error) => tracing::debug!(entity = %cx.id, "an input was dropped: {:?}", error.to_string()),
        },
        EntityStep::Happened(Happening::Spawned) => game.spawned(cx),
        EntityStep::Happened(Happening::Appeared) => game.appeared(cx),
        EntityStep::Happened(Happening::Evicted) => game.evicted(cx),
        EntityStep::Happened(Happening::Woke) => game.woke(cx),
        EntityStep::Despawned => game.despawned(cx),
        EntityStep::Happened(Happening::Teleported(result)) => game.teleported(cx, result),
        EntityStep::Zone(zone, event) => game.zone(cx, zone, event),
    }
}

impl<G: Game> Rules for G {
    fn generator_version(&self) -> u32 {
        G::GENERATOR_VERSION
    }

    fn state_version(&self) -> u32 {
        G::STATE_VERSION
    }

    fn build(&self) -> Build {
        value::build::<G>()
    }

    fn built_in_world(&self) -> &'static str {
        G::WORLD
    }

    fn page(&self) -> &'static [(&'static str, &'static [u8])] {
        G::PAGE
    }

    fn registry(&self) -> Registry {
        let mut registry = Registry::default();
        self.register(&mut registry);
        registry
    }

    fn surroundings(&self, plan: &Plan, space: Space, avatar: Sighting) -> PlayerDemand {
        self.player_demand(plan, space, &Seen::new((avatar, None)))
    }

    fn make_chunk(&self, mut site: Site) -> Generated {
        Generated {
            terrain: Box::new(self.generate(&mut site)),
            obstacles: site.obstacles,
            scenery: site.scenery,
        }
    }

    fn make_avatar(&self, plan: &Plan, player: &str, home: Space) -> (Soul, Motion) {
        self.new_player(player).build(plan, home, Standing::Stored)
    }

    fn upgrade(&self, soul: &mut Soul) {
        let (public, private) = (value::untyped(&soul.public), value::untyped(&soul.private));
        let mut stored = StoredState { version: soul.state_version, kind: soul.kind, public, private };
        self.migrate(&mut stored);
        let (public, private) = (value::migrated::<G>(&stored.public), value::migrated::<G>(&stored.private));
        // A migration that leaves either unreadable panics here, before anything is replaced.
        value::state::<G, G::Public>(&public);
        value::state::<G, G::Private>(&private);
        (soul.public, soul.private, soul.state_version) = (public, private, G::STATE_VERSION);
    }

    fn upgrade_ghost(&self, ghost: &mut Sighting) {
        let mut stored = StoredState {
            version: ghost.public.writer().state_version,
            kind: ghost.kind,
            public: value::untyped(&ghost.public),
            private: crate::Json::Null,
        };
        self.migrate(&mut stored);
        let public = value::migrated::<G>(&stored.public);
        value::view::<G>(&public);
        ghost.public = public;
    }

    fn upgrade_unit(&self, unit: UnitId, state: &UnitState) -> UnitState {
        let kind = Name::new(match &unit {
            UnitId::Record(record) => record.kind(),
            UnitId::Chunk(_) => "chunk",
            UnitId::Region(_) => "region",
            _ => "login",
        });
        let mut stored = StoredState {
            version: state.version,
            kind,
            public: crate::Json::Null,
            private: value::untyped(&state.doc),
        };
        self.migrate(&mut stored);
        UnitState { version: G::STATE_VERSION, doc: value::migrated::<G>(&stored.private) }
    }

    fn server_only(&self) -> Option<RangeInclusive<u64>> {
        G::SERVER_ONLY
    }

    fn make_physics(&self, space: Space) -> Option<Box<dyn AnyPhysics>> {
        Some(Box::new(self.physics(space)?))
    }

    fn read_message(&self, message: &Doc) {
        value::message::<G>(message);
    }

    fn attempt(self: Arc<Self>, id: JobId, job: QueuedJob) -> BoxFuture<'static, Result<Doc, Failure>> {
        async move {
            let job = Job {
                id,
                attempt: job.attempts,
                deadline: job.deadline,
                request: value::message::<G>(&job.request),
            };
            Ok(value::store::<G, _>("a job's result", &self.job(job).await?, MESSAGE_BYTES))
        }
        .boxed()
    }

    fn run(&self, host: &mut dyn Host, me: Sender, step: Step) {
        let mut cx = Context::new(host, me);
        match step {
            Step::Tick(chunk, generated) => self.tick(&mut in_chunk(cx, chunk, &generated)),
            Step::EntryChanged { chunk, generated, object, event, previous } => {
                self.entry_changed(&mut in_chunk(cx, chunk, &generated), object, &event, previous.as_ref());
            }
            Step::TickRegion(region) => self.tick_region(&mut cx, region),
            Step::Entity(id, step) => run_entity(self, &mut EntityContext { context: cx, id }, step),
            Step::Message { from, message, sent_at } => {
                cx.sent_at = Some(sent_at);
                self.message(&mut cx, from, value::message::<G>(&message));
            }
            Step::CatchUp(passage) => self.catch_up(&mut cx, passage),
            Step::LookedUp(id, found) => self.looked_up(&mut cx, id, found.map(|found| Member::new(*found))),
            Step::Call(request) => {
                let reply = self.call(&mut cx, value::untyped(&request));
                answer(&mut cx, reply);
            }
            Step::Login(player) => {
                let admitted = self.login(&mut cx, &player);
                answer(&mut cx, admitted);
            }
            Step::TakeGoods { exchange, gives, gets } => {
                let terms = Terms {
                    exchange,
                    partner: gets.owner,
                    gives: value::message::<G>(&gives.goods),
                    gets: value::message::<G>(&gets.goods),
                };
                let mut owner = EntityContext { context: cx, id: gives.owner };
                let taken = self.take_goods(&mut owner, terms);
                answer(&mut owner, taken);
            }
            Step::ReceiveGoods(goods, settlement) => {
                self.receive_goods(&mut cx, value::message::<G>(&goods), settlement)
            }
            Step::Exchanged(exchange, result) => self.exchanged(&mut cx, exchange, result),
            Step::JobDone { job, request, result } => self.job_done(
                &mut cx,
                job,
                value::message::<G>(&request),
                result.map(|result| value::message::<G>(&result)),
            ),
            Step::Undeliverable { to, message } => {
                self.undeliverable(&mut cx, to, value::message::<G>(&message))
            }
            Step::Timer(message) => self.timer(&mut cx, value::message::<G>(&message)),
            Step::Answered { note, outcome } => self.answered(&mut cx, value::message::<G>(&note), outcome),
            Step::Readiness(demand, readiness) => self.readiness(&mut cx, demand, readiness),
            Step::SpawnFailed { mut soul, motion, refusal } => {
                if soul.state_version < G::STATE_VERSION {
                    self.upgrade(Arc::make_mut(&mut soul));
                }
                self.spawn_failed(&mut cx, Spawn::unbuild(&soul, motion), refusal)
            }
        }
    }
}
