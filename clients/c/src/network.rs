//! The player's own thread, which keeps the session going whatever the game does.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use leasehold_client::{PlayError, Player, close_code};
use tokio::{
    runtime::Runtime,
    sync::mpsc::{Receiver, Sender},
    time::timeout,
};

use crate::{Cause, Event, batch::Batch, news::News};

/// How long a player that is freed has for leaving.
const FAREWELL: Duration = Duration::from_millis(250);

pub(crate) enum Command {
    Input(String),
    Token(String),
    Leave,
}

pub(crate) struct Network {
    pub player: Player,
    pub commands: Receiver<Command>,
    pub batches: Sender<Batch>,
    /// The last input that is committed, whether or not the game has polled since.
    pub committed: Arc<AtomicU64>,
}

impl Network {
    pub fn run(self, runtime: Runtime) {
        // A host that is not written in Rust dies of this signal, which a write to a closed socket can raise.
        #[cfg(unix)]
        nix::sys::signal::SigSet::from(nix::sys::signal::SIGPIPE).thread_block().expect("it is a signal");
        runtime.block_on(self.play());
        // A name may still be being looked up, which cannot be cancelled.
        runtime.shutdown_background();
    }

    async fn play(self) {
        let Self { mut player, mut commands, batches, committed } = self;
        let (mut news, mut is_leaving) = (News::default(), false);
        let error = loop {
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(Command::Input(json)) => _ = player.queue(json).expect("the limits were checked"),
                    Some(Command::Token(token)) => player.renew_token(token),
                    Some(Command::Leave) => {
                        is_leaving = true;
                        player.start_leaving();
                    }
                    None if news.is_connected => return drop(timeout(FAREWELL, player.leave()).await),
                    None => return,
                },
                Ok(room) = batches.reserve(), if news.is_waiting => room.send(news.tell(player.scene())),
                progress = player.advance() => match progress {
                    Ok(progress) => {
                        news.note(progress, player.scene());
                        committed.store(news.committed(), Relaxed);
                    }
                    Err(error) => break error,
                },
            }
        };
        commands.close();
        let mut last = news.tell(player.scene());
        let cause = cause_of(&error, is_leaving);
        last.push(|batch| Event::Closed { reason: batch.text(error.to_string()), cause });
        batches.send(last).await.ok();
    }
}

fn cause_of(error: &PlayError, is_leaving: bool) -> Cause {
    match error {
        PlayError::Closed { code: close_code::ENDED, .. } if is_leaving => Cause::Left,
        PlayError::Closed { code: close_code::ENDED, .. } => Cause::Ended,
        PlayError::Closed { code: close_code::REFUSED, .. } => Cause::Refused,
        PlayError::Closed { code: close_code::REPLACED, .. } => Cause::Replaced,
        PlayError::Closed { .. } | PlayError::Unreachable(_) => Cause::Unreachable,
        PlayError::BadFrame(_) | PlayError::Input(_) => Cause::Failed,
    }
}
