use std::{
    cell::{Ref, RefCell},
    marker::PhantomData,
    rc::Rc,
};

use leasehold_game::{Game, Value};
use leasehold_proto::scene::{Scene, SeenEntity};
use leasehold_world::{ChunkId, DVec3, EntityId, Entry, ObjectId, Space, UtcMillis};

use super::{decode, line::Line, stage::Stage};

/// An entity as a player sees it.
pub struct Entity<G: Game> {
    /// It is never reused.
    pub id: EntityId,
    /// As it was spawned.
    pub kind: String,
    /// The player's name, if it is an avatar.
    pub player: Option<String>,
    /// To a hundredth of a unit.
    pub position: DVec3,
    /// In radians.
    pub heading: f64,
    /// Its public state.
    pub public: G::Public,
}

impl<G: Game> Entity<G> {
    fn read(seen: &SeenEntity) -> Self {
        Self {
            id: seen.id,
            kind: seen.kind.clone(),
            player: seen.player.clone(),
            position: seen.pose.position(),
            heading: seen.pose.heading_radians(),
            public: decode(&seen.public_json),
        }
    }
}

/// A player, from [`TestWorld::join`](crate::TestWorld::join). It knows only what a real client is sent, and
/// looking at that takes no time. Dropping it cuts its connection.
pub struct TestPlayer<G> {
    pub(super) line: Rc<RefCell<Line>>,
    pub(super) stage: Rc<Stage>,
    game: PhantomData<G>,
}

impl<G: Game> TestPlayer<G> {
    pub(super) fn new(stage: Rc<Stage>, line: Rc<RefCell<Line>>) -> Self {
        Self { line, stage, game: PhantomData }
    }

    /// Sends an input, and gives what the game gave to `cx.reply`. It returns a few ticks later, when players see
    /// what its step did. For what follows from a message, a spawn or a job, use
    /// [`TestWorld::until`](crate::TestWorld::until).
    #[track_caller]
    pub fn send(&self, input: G::Input) -> Option<G::Event> {
        self.apply(input);
        self.stage.show_changes();
        let line = self.line.borrow();
        line.reply
            .as_ref()
            .filter(|(input, _)| *input == line.connection.last_input)
            .map(|(_, json)| decode(json))
    }

    /// Sends an input and lets no time pass, so that it can race another player's, or a crash.
    #[track_caller]
    pub fn post(&self, input: G::Input) {
        let line = &mut *self.line.borrow_mut();
        if let Some(reason) = &line.closed {
            panic!("{} is no longer connected: {reason}", line.name);
        }
        assert!(
            !line.connection.is_backed_up(),
            "{} has posted too many inputs at once; let time pass",
            line.name
        );
        line.connection.send(&input);
    }

    #[track_caller]
    pub(super) fn apply(&self, input: G::Input) {
        self.post(input);
        self.await_inputs(|scene| scene.applied);
    }

    #[track_caller]
    fn await_inputs(&self, reached: fn(&Scene) -> u64) {
        self.stage.until("the player's inputs have run", || {
            let Line { connection, closed, .. } = &*self.line.borrow();
            closed.is_some() || reached(&connection.scene) >= connection.last_input
        });
    }

    /// Logs out, and waits until the avatar is stored.
    #[track_caller]
    pub fn leave(self) {
        self.stage.log_out(&self.line);
        self.stage.show_changes();
    }

    /// Cuts the connection once its inputs are committed, and resumes the session on a new one. An error has the
    /// reason that the player is shown.
    #[track_caller]
    pub fn reconnect(&self) -> Result<(), String> {
        self.await_inputs(|scene| scene.committed);
        let session = self.scene().joined.as_ref().map(|joined| joined.session);
        let mut connection = self.stage.connect(&self.line.borrow().name, session);
        connection.last_input = self.line.borrow().connection.last_input;
        self.line.borrow_mut().reconnect(connection);
        self.stage.await_entry(&self.line)
    }

    /// Why the server has ended this player's session, if it has: a kick, a ban or a login elsewhere.
    pub fn closed(&self) -> Option<String> {
        self.line.borrow().closed.clone()
    }

    /// The player's own entity. It panics while that is out of view, as in a doorway.
    #[track_caller]
    pub fn avatar(&self) -> Entity<G> {
        Entity::read(self.scene().avatar().expect("the player sees their avatar"))
    }

    /// The avatar's id.
    pub fn id(&self) -> EntityId {
        EntityId(self.scene().joined.as_ref().expect("the player has joined").avatar)
    }

    /// The avatar's position.
    #[track_caller]
    pub fn position(&self) -> DVec3 {
        self.avatar().position
    }

    /// The avatar's space.
    pub fn space(&self) -> Space {
        self.scene().space.parse().expect("the server names a space")
    }

    /// The chunk that the avatar's position is in.
    #[track_caller]
    pub fn chunk(&self) -> ChunkId {
        self.stage.plan.grid.chunk_of(self.space(), self.position())
    }

    /// The avatar's public state.
    #[track_caller]
    pub fn public(&self) -> G::Public {
        self.avatar().public
    }

    /// The avatar's private state.
    pub fn private(&self) -> G::Private {
        decode(self.scene().private_json.as_ref().expect("the player has joined"))
    }

    /// An entity, if it is in view.
    pub fn entity(&self, id: EntityId) -> Option<Entity<G>> {
        self.scene().entities.get(&id).map(Entity::read)
    }

    /// The entities of a kind that are in view.
    pub fn entities(&self, kind: &str) -> Vec<Entity<G>> {
        self.scene().entities.values().filter(|seen| seen.kind == kind).map(Entity::read).collect()
    }

    /// An object's entry. `None` means that it is untouched, out of view or for the server only.
    pub fn entry(&self, chunk: ChunkId, object: ObjectId) -> Option<Entry> {
        self.scene().chunks.get(&chunk)?.entries.get(object).cloned()
    }

    /// What the generator gave to `site.show`, if the chunk is in view.
    pub fn scenery<T: Value>(&self, chunk: ChunkId) -> Option<T> {
        Some(&self.scene().chunks.get(&chunk)?.scenery_json)
            .filter(|json| !json.is_empty())
            .map(|json| decode(json))
    }

    /// The state at an address such as `record/guild/ravens`, if `cx.show_to` names this player.
    pub fn shown<T: Value>(&self, address: &str) -> Option<T> {
        self.scene().shown.get(address).map(|json| decode(json))
    }

    /// The game's events so far, oldest first. Replies are not among them.
    pub fn events(&self) -> Vec<G::Event> {
        self.line.borrow().events.iter().map(|json| decode(json)).collect()
    }

    /// As [`events`](Self::events), and forgets them.
    pub fn take_events(&self) -> Vec<G::Event> {
        self.line.borrow_mut().events.drain(..).map(|json| decode(&json)).collect()
    }

    /// The server's clock in the last frame.
    pub fn seen_at(&self) -> UtcMillis {
        UtcMillis(self.scene().now_ms)
    }

    fn scene(&self) -> Ref<'_, Scene> {
        Ref::map(self.line.borrow(), |line| &line.connection.scene)
    }
}
