use futures::{Stream, StreamExt};
use tokio::sync::watch;
use tokio_stream::wrappers::WatchStream;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Waiting,
    Ready,
    Ending,
}

/// Whether a role should be sent work. Clones share it, and it starts as not ready.
#[derive(Clone, Debug, Default)]
pub struct Health(watch::Sender<State>);

impl Health {
    pub fn set_ready(&self, is_ready: bool) {
        let wanted = if is_ready { State::Ready } else { State::Waiting };
        self.0
            .send_if_modified(|state| *state != State::Ending && std::mem::replace(state, wanted) != wanted);
    }

    /// The process is draining, and is never ready again.
    pub fn end(&self) {
        self.0.send_replace(State::Ending);
    }

    pub fn is_ready(&self) -> bool {
        *self.0.borrow() == State::Ready
    }

    pub(crate) fn readiness(&self) -> impl Stream<Item = bool> + Unpin {
        WatchStream::new(self.0.subscribe()).map(|state| state == State::Ready)
    }
}
