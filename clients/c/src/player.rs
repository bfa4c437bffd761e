//! The side of a player that the game's thread holds. Only dropping it waits.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
    thread::{self, JoinHandle},
};

use leasehold_client::{
    Login,
    limits::{PENDING_INPUTS, SMALL_VALUE_BYTES},
};
use serde::de::IgnoredAny;
use tokio::sync::mpsc::{self, Receiver, Sender, error::TrySendError};

use crate::{
    Cause, Event, Outcome, Update,
    batch::Batch,
    boundary::Result,
    network::{Command, Network},
};

/// Enough that a game at 5 frames a second sees each of the server's. Later ones are merged.
const WAITING_BATCHES: usize = 4;

/// One session of one player.
pub struct Player {
    commands: Sender<Command>,
    batches: Receiver<Batch>,
    /// After the channels, since closing those is what ends the thread.
    _thread: JoinedOnDrop,
    committed: Arc<AtomicU64>,
    last_input: u64,
    is_leaving: bool,
    has_told_closed: bool,
    /// What the last poll pointed to.
    lent: Batch,
}

/// So that a freed player leaves no connection behind.
struct JoinedOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinedOnDrop {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

impl Player {
    pub(crate) fn connect(urls: &str, login: Login) -> Result<Self> {
        let failed =
            |error: io::Error| (Outcome::Failed, format!("the player's thread cannot start: {error}"));
        let (commands, to_obey) = mpsc::channel(2 * PENDING_INPUTS);
        let (to_fill, batches) = mpsc::channel(WAITING_BATCHES);
        let committed = Arc::<AtomicU64>::default();
        let network = Network {
            player: leasehold_client::Player::new(urls, login),
            commands: to_obey,
            batches: to_fill,
            committed: committed.clone(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let thread = thread::Builder::new().name("leasehold".into()).spawn(|| network.run(runtime));
        Ok(Self {
            commands,
            batches,
            _thread: JoinedOnDrop(Some(thread.map_err(failed)?)),
            committed,
            last_input: 0,
            is_leaving: false,
            has_told_closed: false,
            lent: Batch::default(),
        })
    }

    pub(crate) fn send(&mut self, json: &str) -> Result<u64> {
        if json.len() > SMALL_VALUE_BYTES {
            let reason = format!("an input may have {SMALL_VALUE_BYTES} bytes, and this has {}", json.len());
            return Err((Outcome::BadArgument, reason));
        }
        serde_json::from_str::<IgnoredAny>(json)
            .map_err(|error| (Outcome::BadArgument, format!("the input is not JSON: {error}")))?;
        if self.is_leaving {
            return Err((Outcome::Closed, "the player has left".into()));
        }
        let uncommitted = self.last_input.saturating_sub(self.committed.load(Relaxed));
        if uncommitted >= PENDING_INPUTS as u64 && !self.commands.is_closed() {
            return Err((Outcome::Busy, format!("{PENDING_INPUTS} inputs are not yet committed")));
        }
        self.command(Command::Input(json.into()))?;
        self.last_input += 1;
        Ok(self.last_input)
    }

    pub(crate) fn renew_token(&mut self, token: &str) -> Result<()> {
        self.command(Command::Token(token.into()))
    }

    pub(crate) fn leave(&mut self) -> Result<()> {
        self.command(Command::Leave)?;
        self.is_leaving = true;
        Ok(())
    }

    fn command(&self, command: Command) -> Result<()> {
        self.commands.try_send(command).map_err(|error| match error {
            TrySendError::Full(_) => (Outcome::Busy, "the player's thread is behind".into()),
            TrySendError::Closed(_) => (Outcome::Closed, "the session has ended".into()),
        })
    }

    pub(crate) fn poll(&mut self) -> Update {
        self.lent.clear();
        let has_ended = self.batches.is_closed();
        // Not `try_recv`, which waits for a batch that is half sent.
        let mut context = Context::from_waker(Waker::noop());
        for _ in 0..WAITING_BATCHES {
            let Poll::Ready(Some(batch)) = self.batches.poll_recv(&mut context) else { break };
            self.lent.append(batch);
        }
        self.has_told_closed |= matches!(self.lent.events.last(), Some(Event::Closed { .. }));
        if has_ended && !self.has_told_closed {
            self.has_told_closed = true;
            let reason = self.lent.text("the library has a bug: the player's thread panicked");
            self.lent.events.push(Event::Closed { reason, cause: Cause::Failed });
        }
        self.lent.update()
    }
}
