//! A player who logs in, sends errands, loses connections, resumes and leaves, as a client would.

use std::time::Duration;

use leasehold::{EntityId, Random, RngExt};
use leasehold_client::{Presence, StoredEntity};
use leasehold_testkit::Player;
use rand::seq::IndexedRandom;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::roles::Roles;
use crate::{
    PATIENCE,
    fair::{Act, Errand, Purse, views_agree},
};

const RECONNECT_DELAY: Duration = Duration::from_millis(200);
const SILENCE_LIMIT: Duration = Duration::from_secs(5);
/// Far things are sent less often.
const USUAL_LAG: Duration = Duration::from_secs(1);
/// An entity that went while its chunk changed workers is shown for a while, in case it turns up next door.
const LONGEST_LAG: Duration = Duration::from_secs(15);

/// The only reasons for a close that faults excuse.
const SESSION_ENDS: [&str; 3] = ["has ended", "logged in elsewhere", "cannot be placed"];
const CONNECTION_ENDS: [&str; 2] = ["not answered in time", "not running yet"];

fn is_among(closed: &impl ToString, reasons: &[&str]) -> bool {
    reasons.iter().any(|reason| closed.to_string().contains(reason))
}

#[derive(Default)]
struct Session {
    secret: Option<u64>,
    errands: Vec<Act>,
    committed: u64,
    has_left: bool,
}

pub struct Visitor<'a> {
    roles: &'a Roles<'a>,
    name: String,
    random: Random,
    /// The last is the present one.
    sessions: Vec<Session>,
    player: Option<Player>,
    heard_at: Instant,
    /// Faults are over, so nothing may end its connection.
    is_resting: bool,
}

impl<'a> Visitor<'a> {
    pub fn new(roles: &'a Roles<'a>, name: String) -> Self {
        let (random, sessions) = (roles.cluster.random(), vec![Session::default()]);
        Self { roles, name, random, sessions, player: None, heard_at: Instant::now(), is_resting: false }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns after `closing`, connected and at rest.
    pub async fn roam(&mut self, acts: &[Act], closing: &CancellationToken) {
        while !closing.is_cancelled() {
            let until = Instant::now() + Duration::from_millis(self.random.random_range(10..600));
            self.read_until(until).await;
            match (self.random.random_range(0..20), &mut self.player) {
                (0, _) => self.player = None,
                (1, _) => self.start_session(),
                (2, Some(player)) if player.scene.joined.is_some() => {
                    player.leave();
                    self.session().has_left = true;
                }
                _ => {
                    let act = acts.choose(&mut self.random).copied().unwrap_or(Act::Walk);
                    self.session().errands.push(act);
                }
            }
        }
        // The connection is kept if it can be, since its view is the one that the faults have tried.
        if self.session().has_left {
            self.start_session();
        }
        let deadline = Instant::now() + PATIENCE;
        loop {
            let Session { errands, committed, .. } = self.session();
            if errands.last() != Some(&Act::Rest) {
                errands.push(Act::Rest);
            } else if *committed == errands.len() as u64 {
                self.is_resting = true;
                return;
            }
            assert!(Instant::now() < deadline, "{} cannot play again", self.name);
            self.read_until(Instant::now() + RECONNECT_DELAY).await;
        }
    }

    pub async fn look_on(&mut self) {
        loop {
            self.read_until(Instant::now() + PATIENCE).await;
        }
    }

    /// What it has been shown must come to equal what a new login is shown, which then leaves.
    pub async fn compare_views_and_leave(&mut self, entities: &[StoredEntity]) {
        let is_live = |id: &EntityId, space: &str| {
            // One that was between workers just then is listed as hibernated or in transit.
            let is_shown = |it: &StoredEntity| !matches!(it.presence(), Presence::Away | Presence::Stowed);
            entities.iter().any(|it| it.id == id.0 && it.space == space && is_shown(it))
        };
        let deadline = Instant::now() + LONGEST_LAG;
        loop {
            self.read_until(Instant::now() + USUAL_LAG).await;
            let scene = &self.player.as_ref().expect("it is connected").scene;
            if scene.entities.keys().all(|id| is_live(id, &scene.space)) {
                break;
            }
            assert!(Instant::now() < deadline, "it still sees what is gone: {:?}", scene.entities);
        }
        let old = self.player.take().expect("it is connected").scene;
        let mut fresh =
            self.roles.cluster.connect(&self.roles.any_gateway(&mut self.random), &self.name, None);
        let same = fresh.until("it is time to compare", |fresh| views_agree(&old, &fresh.scene));
        let agrees = timeout(SILENCE_LIMIT, same).await.is_ok();
        assert!(agrees, "the views differ: {old:?}\nand a fresh one has {:?}", fresh.scene);
        fresh.leave();
        assert_eq!(fresh.closed().await.to_string(), "the session has ended");
    }

    /// Each session's errands were run up to at least the last that was acknowledged.
    pub fn check(&self, purse: &Purse) {
        for (number, session) in self.sessions.iter().enumerate() {
            let run = purse.errands.get(&(number as u32)).copied().unwrap_or(0);
            let allowed = session.committed..=session.errands.len() as u64;
            assert!(
                allowed.contains(&run),
                "{} had {run} inputs of session {number}, and not {allowed:?}",
                self.name
            );
        }
    }

    fn session(&mut self) -> &mut Session {
        self.sessions.last_mut().expect("there is always one")
    }

    fn start_session(&mut self) {
        self.sessions.push(Session::default());
        self.player = None;
    }

    async fn read_until(&mut self, until: Instant) {
        while Instant::now() < until {
            let number = self.sessions.len() - 1;
            let session = &mut self.sessions[number];
            let player = self.player.get_or_insert_with(|| {
                let gateway = self.roles.any_gateway(&mut self.random);
                let mut player = self.roles.cluster.connect(&gateway, &self.name, session.secret);
                (player.last_input, self.heard_at) = (session.committed, Instant::now());
                player
            });
            while let Some(&act) = session.errands.get(player.last_input as usize)
                && player.scene.joined.is_some()
            {
                player.send(&Errand { session: number as u32, number: player.last_input + 1, act });
            }
            match timeout_at(until, player.try_next()).await {
                Ok(Some(Ok(()))) => {
                    session.secret = player.scene.joined.as_ref().map(|joined| joined.session);
                    session.committed = session.committed.max(player.scene.committed);
                    self.heard_at = Instant::now();
                    continue;
                }
                Err(_) if self.heard_at.elapsed() < SILENCE_LIMIT => continue,
                ended if self.is_resting => panic!("{} was cut off after the faults: {ended:?}", self.name),
                Ok(Some(Err(closed))) if is_among(&closed, &SESSION_ENDS) => self.start_session(),
                Ok(Some(Err(closed))) => {
                    assert!(is_among(&closed, &CONNECTION_ENDS), "{} was closed: {closed}", self.name);
                    self.player = None;
                }
                Ok(None) | Err(_) => self.player = None,
            }
            sleep(RECONNECT_DELAY).await;
        }
    }
}
