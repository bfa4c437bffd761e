//! A player of the fair, through the Rust client, which resumes and sends inputs again by itself.

use std::time::Duration;

use leasehold_client::{Login, PlayError, Player, StoredEntity};
use leasehold_proto::close_code;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::{
    PATIENCE,
    fair::{self, Act, Books, Errand},
};

const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const INPUTS_PER_SESSION: u32 = 50;

#[derive(Clone, Copy, Default)]
struct Session {
    sent: u64,
    committed: u64,
}

pub struct Guest {
    name: String,
    urls: String,
    random: StdRng,
    /// The last is the present one.
    sessions: Vec<Session>,
    player: Option<Player>,
    pub reconnections: usize,
}

impl Guest {
    pub fn new(index: usize, urls: String, seed: u64) -> Self {
        let (name, random) = (format!("p{index}"), StdRng::seed_from_u64(seed));
        Self { name, urls, random, sessions: Vec::new(), player: None, reconnections: 0 }
    }

    pub fn logins(&self) -> usize {
        self.sessions.len()
    }

    pub fn is_playing(&self) -> bool {
        self.player.is_some()
    }

    /// Returns after `closing`, connected and at rest.
    pub async fn roam(mut self, closing: CancellationToken) -> Self {
        while !closing.is_cancelled() {
            let act = *Act::BUSY.choose(&mut self.random).expect("there are acts");
            self.act(act).await;
            if self.random.random_ratio(1, INPUTS_PER_SESSION) {
                let (player, says_goodbye) = (self.hang_up(), self.random.random());
                if let Some(player) = player.filter(|_| says_goodbye) {
                    player.leave().await.unwrap_or_else(|error| self.bear(&error));
                }
            }
        }
        let deadline = Instant::now() + PATIENCE;
        self.act(Act::Rest).await;
        while !self.is_playing() || self.sessions.last().is_some_and(|last| last.committed < last.sent) {
            assert!(Instant::now() < deadline, "{} cannot play again", self.name);
            if self.is_playing() { self.read_for(LONGEST_PAUSE).await } else { self.act(Act::Rest).await }
        }
        self
    }

    pub async fn look_on(&mut self) {
        loop {
            self.read_for(PATIENCE).await;
            assert!(self.is_playing(), "{} was sent away with no fault under way", self.name);
        }
    }

    /// What it has been shown must come to equal what a new login is shown, which then leaves.
    pub async fn compare_views_and_leave(&mut self) {
        // Far things are sent less often.
        self.read_for(LONGEST_PAUSE).await;
        let old = self.hang_up().expect("it is connected");
        let mut fresh = Player::join(&self.urls, Login::guest(&self.name)).await.expect("all is well");
        let agreement = timeout(PATIENCE, async {
            while !fair::views_agree(old.scene(), fresh.scene()) {
                fresh.next().await.expect("all is well");
            }
        });
        let agrees = agreement.await.is_ok();
        assert!(agrees, "the views differ: {:?}\nand a fresh one has {:?}", old.scene(), fresh.scene());
        fresh.leave().await.expect("all is well");
    }

    /// It has one avatar, which ran each session's inputs up to at least the last that was acknowledged. Gives
    /// how many it ran.
    pub fn check(&self, entities: &[StoredEntity]) -> u64 {
        let name = format!("guest:{}", self.name);
        let avatars = Vec::from_iter(entities.iter().filter(|entity| entity.player == name));
        assert_eq!(avatars.len(), 1, "{name} has one avatar");
        let errands = Books::purse(avatars[0]).errands;
        for (number, Session { sent, committed }) in (0..).zip(&self.sessions) {
            let run = errands.get(&number).unwrap_or(&0);
            assert!(
                (committed..=sent).contains(&run),
                "{name} ran {run} of {committed}..={sent} in {number}"
            );
        }
        errands.values().sum()
    }

    async fn act(&mut self, act: Act) {
        if !self.is_playing() {
            match Player::join(&self.urls, Login::guest(&self.name)).await {
                Ok(player) => self.player = Some(player),
                Err(error) => {
                    self.bear(&error);
                    return sleep(LONGEST_PAUSE).await;
                }
            }
            self.sessions.push(Session::default());
        }
        let (session, player) = (self.sessions.len() - 1, self.player.as_mut().expect("it has joined"));
        let errand = Errand { session: session as u32, number: self.sessions[session].sent + 1, act };
        self.sessions[session].sent = player.send(&errand).await.expect("no outage lasts for 256 inputs");
        let pause = self.random.random_range(Duration::ZERO..LONGEST_PAUSE);
        self.read_for(pause).await;
    }

    async fn read_for(&mut self, time: Duration) {
        let until = Instant::now() + time;
        while let Some((player, session)) = self.player.as_mut().zip(self.sessions.last_mut())
            && let Ok(frame) = timeout_at(until, player.next()).await
        {
            session.committed = session.committed.max(player.scene().committed);
            if let Err(error) = frame {
                self.bear(&error);
                self.hang_up();
            }
        }
    }

    fn hang_up(&mut self) -> Option<Player> {
        self.player.take().inspect(|player| self.reconnections += player.connections() - 1)
    }

    /// A fault may end a session, but never makes a sound client look like a bad one.
    fn bear(&self, error: &PlayError) {
        let is_blamed =
            matches!(error, PlayError::Closed { code: close_code::REFUSED, .. } | PlayError::BadFrame(_));
        assert!(!is_blamed, "{}: {error}", self.name);
        println!("        {} has no session: {error}", self.name);
    }
}
