//! What a studio's services and operators can do to a world.

use futures::TryStreamExt;
use leasehold_game::{Game, Json};
use leasehold_proto::v1::{self, send_reply::Kind, time_request::Change};
use leasehold_world::{
    ChunkId, DVec3, EntityId, Entry, ObjectId, Op, Outcome, Space, UtcMillis, WorldTime, entity::Presence,
};

use super::{TestWorld, decode};

/// An entity as it was last committed.
pub struct StoredEntity<G: Game> {
    /// It is never reused.
    pub id: EntityId,
    /// As it was spawned.
    pub kind: String,
    /// The player's name, if it is an avatar.
    pub player: Option<String>,
    /// The space that its position is in.
    pub space: Space,
    /// It may be a second behind what players see.
    pub position: DVec3,
    /// What those near it see.
    pub public: G::Public,
    /// What only game code and its own player see.
    pub private: G::Private,
    /// Whether it is live, hibernated or away.
    pub presence: Presence,
}

impl<G: Game> StoredEntity<G> {
    fn read(stored: v1::StoredEntity) -> Self {
        Self {
            id: EntityId(stored.id),
            space: stored.space.parse().expect("the server names a space"),
            position: DVec3::new(stored.x, stored.y, stored.z),
            public: decode(&stored.public_json),
            private: decode(&stored.private_json),
            presence: match stored.presence() {
                v1::Presence::Live => Presence::Live,
                v1::Presence::Hibernated => Presence::Hibernated,
                v1::Presence::Stowed => Presence::Stowed,
                v1::Presence::Away => Presence::Away,
                v1::Presence::InTransit | v1::Presence::Unspecified => Presence::InTransit,
            },
            kind: stored.kind,
            player: Some(stored.player).filter(|name| !name.is_empty()),
        }
    }
}

impl<G: Game> TestWorld<G> {
    /// Applies an operation to a chunk's entries, as the API does.
    #[track_caller]
    pub fn apply(&self, chunk: ChunkId, op: Op) -> Outcome {
        let ended = self.stage.run(async {
            let mut pipeline = self.stage.cluster.pipeline(&self.stage.gateway(0));
            pipeline.submit(chunk, op, ());
            pipeline.next().await
        });
        self.stage.show_changes();
        ended.expect("an operation is open").1
    }

    /// An object's entry, also one that players are not sent. `None` means untouched.
    #[track_caller]
    pub fn entry(&self, chunk: ChunkId, object: ObjectId) -> Option<Entry> {
        match self.apply(chunk, Op::Get(object)) {
            Outcome::Read(entry) => entry,
            other => panic!("{chunk} cannot be read: {other:?}"),
        }
    }

    /// Has [`Game::call`] run, as `leasehold send` does, and gives its reply or refusal. `address` is such as
    /// `player/guest:ada`, `record/guild/ravens` or `0,0`. A repeat under one `key` does nothing.
    #[track_caller]
    pub fn call(&self, address: &str, request: Json, key: Option<&str>) -> Result<Json, String> {
        let request =
            v1::SendRequest { address: address.into(), json: request.to_string(), key: key.map(Into::into) };
        let reply = self.stage.run(self.stage.next_gateway().send(request));
        self.stage.show_changes();
        match reply.expect("the call is answered").kind.expect("a reply has a kind") {
            Kind::Json(json) => Ok(decode(&json)),
            Kind::Refusal(reason) => Err(reason),
        }
    }

    /// All entities but transient ones, wherever they are. It wakes none.
    #[track_caller]
    pub fn entities(&self) -> Vec<StoredEntity<G>> {
        let listed = self.stage.ask("the entities are listed", async |gateway| {
            let pages = gateway.leader().ok()?.entities(v1::ListEntitiesRequest::default());
            pages.map_ok(|page| page.entities).try_concat().await.ok()
        });
        listed.into_iter().map(StoredEntity::read).collect()
    }

    /// The server's clock. It starts at the first moment of 2030.
    #[track_caller]
    pub fn now(&self) -> UtcMillis {
        UtcMillis(self.clock().now_ms)
    }

    /// The world clock.
    #[track_caller]
    pub fn world_time(&self) -> WorldTime {
        WorldTime(self.clock().world_ms)
    }

    /// Forces a skip of the world clock to the start of this many hours on, and waits for its end. Timers and
    /// expiry are on UTC, so it does not move them.
    #[track_caller]
    pub fn skip_hours(&self, hours: u32) {
        let leader = self.stage.ask("a coordinator leads", async |gateway| gateway.leader().ok());
        let request = v1::TimeRequest { change: Some(Change::SkipHours(hours)), ..Default::default() };
        let mut clock = self.stage.run(leader.time(request)).expect("the skip starts");
        while clock.skip.is_some_and(|skip| skip.under_way) {
            self.tick();
            clock = self.clock();
        }
        self.stage.show_changes();
    }

    /// What `leasehold audit` reports: entities that are lost or doubled, and what is parked or in escrow.
    #[track_caller]
    pub fn audit(&self) -> v1::AuditReport {
        let is_complete = |report: &v1::AuditReport| {
            report.problems.iter().all(|problem| !problem.ends_with("did not answer"))
        };
        self.stage.ask("the audit runs", async |gateway| {
            gateway.leader().ok()?.audit().await.ok().filter(is_complete)
        })
    }

    /// The name of the worker that holds a chunk. `None` means that it is not loaded.
    #[track_caller]
    pub fn worker_of(&self, chunk: ChunkId) -> Option<String> {
        let unit = chunk.to_string();
        self.leases().into_iter().find(|lease| lease.unit == unit).map(|lease| lease.worker)
    }

    #[track_caller]
    pub(super) fn leases(&self) -> Vec<v1::Lease> {
        self.stage.ask("the leases are listed", async |gateway| {
            gateway.leader().ok()?.leases().map_ok(|page| page.leases).try_concat().await.ok()
        })
    }

    #[track_caller]
    fn clock(&self) -> v1::Clock {
        self.stage.ask("the clock is read", async |gateway| {
            gateway.leader().ok()?.time(v1::TimeRequest::default()).await.ok()
        })
    }
}
