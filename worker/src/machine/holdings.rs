//! A unit's way through this worker: leased, claimed, preparing, live and releasing.

use std::{collections::VecDeque, time::Duration};

use leasehold_engine::UnitImage;
use leasehold_game::erased::Loadout;
use leasehold_store::{Commit, Grant};
use leasehold_world::{
    Epoch, Map, Set, UnitId, Version,
    entity::{Due, WakeTime},
};
use tokio::time::Instant;

use super::{Effect, Machine, cells, costs::Account, outcomes::Outcomes};

const MOVES_PER_COMMIT: usize = 1024;
const RELEASE_BYTES_PER_COMMIT: usize = 8 << 20;
/// A whole batch of a planned move, so that its waiting requests share one commit.
const PREPARES_PER_TURN: usize = 64;
/// How soon a refused claim is tried again, if the last holder does not say that it has let go.
const CLAIM_RETRY: Duration = Duration::from_millis(20);

pub enum Phase {
    /// The directory names this worker, and the store does not yet.
    Leased,
    /// The claim is in the commit in flight.
    Claiming,
    Claimed {
        grant: Grant,
        highest_version: Version,
    },
    /// Its state is read, and it waits for its first transition.
    Preparing {
        /// The store had nothing of it.
        is_untouched: bool,
        live: Live,
        image: Box<UnitImage>,
        highest_version: Version,
    },
    Live(Live),
    /// Its checkpoint cannot be read. It is never written, and every request is rejected.
    Damaged,
    /// The release is in the commit in flight.
    Releasing,
}

pub struct Live {
    pub epoch: Epoch,
    pub outcomes: Outcomes,
    pub account: Account,
}

#[derive(Default)]
pub struct Holdings {
    phases: Map<UnitId, Phase>,
    to_claim: Set<UnitId>,
    refused: Vec<UnitId>,
    retry_at: Option<Instant>,
    /// Since the claims that are in flight were sent, so their refusal may be out of date.
    was_woken: bool,
    to_prepare: VecDeque<UnitId>,
    to_release: Set<UnitId>,
}

impl Holdings {
    pub fn len(&self) -> usize {
        self.phases.len()
    }

    pub fn is_empty(&self) -> bool {
        self.phases.is_empty()
    }

    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        self.phases.keys().copied()
    }

    pub fn loading(&self) -> impl Iterator<Item = UnitId> {
        let is_loading = |phase: &Phase| matches!(phase, Phase::Claimed { .. } | Phase::Preparing { .. });
        self.phases.iter().filter(move |(_, phase)| is_loading(phase)).map(|(unit, _)| *unit)
    }

    pub fn phase(&self, unit: UnitId) -> Option<&Phase> {
        self.phases.get(&unit)
    }

    pub fn live_mut(&mut self, unit: UnitId) -> Option<&mut Live> {
        match self.phases.get_mut(&unit)? {
            Phase::Live(live) => Some(live),
            _ => None,
        }
    }

    pub fn live(&self, unit: UnitId) -> &Live {
        match self.phase(unit) {
            Some(Phase::Live(live)) => live,
            _ => unreachable!("only live units are in the engine, or dirty"),
        }
    }

    pub fn epoch(&self, unit: UnitId) -> Epoch {
        self.live(unit).epoch
    }

    pub fn all_live_mut(&mut self) -> impl Iterator<Item = (UnitId, &mut Live)> {
        self.phases.iter_mut().filter_map(|(unit, phase)| match phase {
            Phase::Live(live) => Some((*unit, live)),
            _ => None,
        })
    }

    pub fn has_preparing(&self) -> bool {
        !self.to_prepare.is_empty()
    }

    pub fn retry_at(&self) -> Option<Instant> {
        self.retry_at
    }

    pub fn retry_at_once(&mut self, now: Instant) {
        self.was_woken = true;
        self.retry_at = self.retry_at.map(|_| now);
    }

    pub fn retry_refused(&mut self, now: Instant) {
        if self.retry_at.take_if(|retry_at| *retry_at <= now).is_some() {
            let still_leased = |unit: &UnitId| matches!(self.phases.get(unit), Some(Phase::Leased));
            self.to_claim.extend(self.refused.drain(..).filter(still_leased));
        }
    }

    pub fn start_claims(&mut self) -> Vec<UnitId> {
        self.was_woken = false;
        let claims: Vec<_> = self.to_claim.drain(..self.to_claim.len().min(MOVES_PER_COMMIT)).collect();
        claims.iter().for_each(|unit| self.phases[unit] = Phase::Claiming);
        claims
    }
}

impl Machine {
    /// Moves a unit towards what the directory says. While a commit is deciding, its receipt calls again.
    pub(super) fn follow_lease(&mut self, unit: UnitId) {
        let is_mine = !self.has_given_up && self.table.lessee(unit) == Some(self.incarnation);
        let holdings = &mut self.holdings;
        match (holdings.phases.get(&unit), is_mine) {
            (None, true) => {
                holdings.phases.insert(unit, Phase::Leased);
                holdings.to_claim.insert(unit);
            }
            (Some(Phase::Leased), false) => {
                holdings.phases.swap_remove(&unit);
                holdings.to_claim.swap_remove(&unit);
            }
            (None | Some(Phase::Leased | Phase::Claiming | Phase::Releasing), _) => {}
            (Some(_), true) => drop(holdings.to_release.swap_remove(&unit)),
            (Some(_), false) => drop(holdings.to_release.insert(unit)),
        }
        self.follow_successor(unit, is_mine);
        if is_mine { self.follow_target(unit) } else { self.unpark(unit) }
    }

    pub(super) fn settle_claims(&mut self, commit: &Commit, grants: Vec<Grant>, highest_version: Version) {
        let holdings = &mut self.holdings;
        for grant in grants {
            holdings.to_prepare.push_back(grant.unit);
            holdings.phases.insert(grant.unit, Phase::Claimed { grant, highest_version });
        }
        for unit in &commit.claims {
            if let phase @ Phase::Claiming = &mut holdings.phases[unit] {
                *phase = Phase::Leased;
                holdings.refused.push(*unit);
                holdings.retry_at.get_or_insert(if holdings.was_woken {
                    self.now
                } else {
                    self.now + CLAIM_RETRY
                });
            }
        }
        for (unit, _) in &commit.releases {
            holdings.phases.swap_remove(unit);
            self.to_wake.extend(self.table.lessee(*unit).filter(|next| *next != self.incarnation));
        }
        commit
            .claims
            .iter()
            .chain(commit.releases.iter().map(|(unit, _)| unit))
            .for_each(|unit| self.follow_lease(*unit));
    }

    pub(super) fn prepare_some(&mut self) {
        for _ in 0..PREPARES_PER_TURN {
            if self.is_congested() {
                break;
            }
            let Some(unit) = self.holdings.to_prepare.pop_front() else { break };
            let Some(phase) = self.holdings.phases.get_mut(&unit) else { continue };
            match std::mem::replace(phase, Phase::Damaged) {
                Phase::Claimed { grant, highest_version } => match cells::restore(grant.image.as_deref()) {
                    Ok((image, outcomes)) => {
                        let live = Live { epoch: grant.epoch, outcomes, account: Account::default() };
                        *phase = Phase::Preparing {
                            is_untouched: grant.image.is_none(),
                            live,
                            image: image.into(),
                            highest_version,
                        };
                    }
                    Err(damage) => {
                        tracing::error!(%unit, "its checkpoint is damaged: {damage}");
                        self.unpark(unit);
                    }
                },
                other => *phase = other,
            }
            self.follow_target(unit);
        }
    }

    pub(super) fn go_live(&mut self, unit: UnitId, loadout: Loadout) {
        let phase = &mut self.holdings.phases[&unit];
        let Phase::Preparing { live, image, highest_version, .. } = std::mem::replace(phase, Phase::Damaged)
        else {
            unreachable!("only a unit that is preparing goes live")
        };
        let remembered_until = live.outcomes.last_deadline();
        *phase = Phase::Live(live);
        self.engine.load(unit, *image, highest_version, loadout);
        self.record_steps();
        // Held until its outcomes are forgotten, so that they leave no record behind.
        if let Some(deadline) = remembered_until {
            self.want(unit, deadline.since(self.engine.now()));
        }
        self.replication.owe_snapshots(unit);
        self.set_bordering(unit, true);
        self.end_rehearsal(unit);
        self.journal.next.fetch_parcels = true;
        self.unpark(unit);
    }

    /// The units that the next commit releases, with all that they have left to say queued.
    pub(super) fn choose_releases(&mut self) -> Vec<UnitId> {
        let (mut chosen, mut bytes) = (Vec::new(), 0);
        while chosen.len() < MOVES_PER_COMMIT
            && bytes < RELEASE_BYTES_PER_COMMIT
            && let Some(unit) = self.holdings.to_release.pop()
        {
            bytes += self.engine.prepare_unload(unit);
            if let Some(chunk) = unit.chunk() {
                self.replication.flush_chunk(
                    chunk,
                    &mut self.engine,
                    &self.holdings,
                    &mut self.outbox.frames,
                );
                self.record_steps();
            }
            chosen.push(unit);
        }
        chosen
    }

    pub(super) fn release(&mut self, unit: UnitId) {
        let now = self.engine.now();
        let wake_time = match &mut self.holdings.phases[&unit] {
            Phase::Live(live) => {
                if live.outcomes.forget_overdue(now) {
                    self.journal.mark_dirty(unit);
                }
                // It wakes once more to forget its outcomes, so that they leave no record behind.
                live.outcomes
                    .last_deadline()
                    .map(Due::Utc)
                    .into_iter()
                    .fold(self.engine.wake_time(unit), WakeTime::or)
            }
            Phase::Damaged
            | Phase::Preparing { is_untouched: true, .. }
            | Phase::Claimed { grant: Grant { image: None, .. }, .. } => WakeTime::default(),
            // Claiming it cleared its wake time, and it was never read.
            _ => WakeTime::default().or(Due::Utc(now)),
        };
        self.journal.release(unit, wake_time, || {
            cells::image(&self.engine, &self.holdings.live(unit).outcomes, unit)
        });
        if self.engine.slot(unit).is_some() {
            self.engine.unload(unit);
            self.set_bordering(unit, false);
            self.effects.push(Effect::Cost(unit, None));
        }
        self.holdings.phases[&unit] = Phase::Releasing;
        self.loader.shut_down(unit, self.now.into_std());
        self.follow_loader();
        if let UnitId::Demand(name) = unit {
            self.let_script_go(name);
        }
    }
}
