//! The second half of a transition: cleaning up nodes, one at a time.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::AbortHandle;
use leasehold_plan::{Kind, NodeSpec};
use leasehold_world::{
    UnitId,
    fidelity::{Role, Tier, Trouble, TroubleKind},
};

use super::workshop::{Built, Started, Workshop};

const CLEANUP_LIMIT: Duration = Duration::from_secs(30);
/// In a shutdown, a cleanup that takes longer is dropped.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(5);

struct Current {
    spec: Arc<NodeSpec>,
    tier: Tier,
    /// `None` once it has failed.
    errand: Option<AbortHandle>,
    deadline: Instant,
    trouble: Option<Trouble>,
}

#[derive(Default)]
pub struct Cleanup {
    /// The next is last.
    queue: Vec<Built>,
    current: Option<Current>,
}

impl Cleanup {
    /// They go in the reverse of their order of commit.
    pub fn add(&mut self, nodes: impl IntoIterator<Item = Built>) {
        self.queue.extend(nodes);
        self.queue.sort_by_key(|node| node.spec.commit_rank());
    }

    /// In a shutdown, pools go after all else but content, and nothing blocks.
    pub fn hurry(&mut self, now: Instant) {
        self.queue.sort_by_key(|node| {
            (!matches!(node.spec.kind, Kind::Content { .. }), !matches!(node.spec.kind, Kind::Pool { .. }))
        });
        self.current.take_if(|current| current.errand.is_none());
        self.current
            .iter_mut()
            .for_each(|current| current.deadline = current.deadline.min(now + SHUTDOWN_LIMIT));
    }

    /// Gives one that overran its time again. It never starts a second.
    pub fn watch_again(&mut self, now: Instant) {
        if let Some(current) =
            self.current.as_mut().filter(|current| current.errand.is_some() && current.trouble.is_some())
        {
            (current.trouble, current.deadline) = (None, now + CLEANUP_LIMIT);
        }
    }

    pub fn on_done(&mut self, unit: UnitId, result: Result<(), String>, is_shutdown: bool) {
        let Some(current) = self.current.take() else { return };
        let Err(reason) = result else { return };
        let trouble = Trouble { kind: TroubleKind::CleanupFailed, slot: current.spec.slot, reason };
        tracing::error!(%unit, "{}", trouble.to_string().escape_debug());
        self.current = (!is_shutdown).then_some(Current { errand: None, trouble: Some(trouble), ..current });
    }

    /// Says whether all is clean.
    pub fn advance(
        &mut self,
        unit: UnitId,
        workshop: &mut Workshop,
        is_shutdown: bool,
        now: Instant,
    ) -> bool {
        while self.current.is_none() {
            let Some(Built { spec, tier, part, .. }) = self.queue.pop() else { return true };
            if let Started::Running(errand) = workshop.clean(unit, spec.slot, part) {
                let deadline = now + if is_shutdown { SHUTDOWN_LIMIT } else { CLEANUP_LIMIT };
                self.current = Some(Current { spec, tier, errand: Some(errand), deadline, trouble: None });
            }
        }
        if let Some(Current { spec, errand: Some(errand), deadline, trouble, .. }) = &mut self.current
            && now >= *deadline
        {
            if is_shutdown {
                errand.abort();
            } else {
                let reason = format!("it has taken over {CLEANUP_LIMIT:?}");
                *trouble = Some(Trouble { kind: TroubleKind::CleanupOverran, slot: spec.slot, reason });
            }
        }
        false
    }

    pub fn is_running(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.errand.is_some())
    }

    pub fn trouble(&self) -> Option<&Trouble> {
        self.current.as_ref()?.trouble.as_ref()
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&NodeSpec, Tier, Role)> {
        let role = if self.trouble().is_some() { Role::Blocked } else { Role::Retiring };
        let current = self.current.iter().map(move |current| (&*current.spec, current.tier, role));
        current.chain(self.queue.iter().rev().map(|node| (&*node.spec, node.tier, Role::Retiring)))
    }
}
