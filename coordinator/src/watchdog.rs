//! Decides which workers are evicted, and which may be given leases.

use std::time::Duration;

use leasehold_cluster::table::{Contact, Drain, Table};
use leasehold_store::Member;
use leasehold_world::{Incarnation, Map};

/// A broken stream or an ended session is only suspicion: the heartbeats must have stopped too.
const SILENCE_WHEN_SUSPECT: Duration = Duration::from_millis(200);
const SILENCE_OTHERWISE: Duration = Duration::from_secs(2);
/// A worker that has been silent this long gets no new leases, and nothing of its counts as ready.
const SILENCE_OF_THE_UNWELL: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
struct Standing {
    /// `None` until the store's roster has listed it.
    contact: Option<Contact>,
    silence: Duration,
    streams: usize,
    has_attended: bool,
    drain: Option<Drain>,
}

#[derive(Debug, Default)]
pub struct Watchdog {
    workers: Map<Incarnation, Standing>,
    /// Nothing that decides who is eligible has changed since that was last worked out.
    is_settled: bool,
}

impl Watchdog {
    pub fn contact(&self, worker: Incarnation) -> Option<&Contact> {
        self.workers.get(&worker)?.contact.as_ref()
    }

    pub fn contacts(&self) -> impl Iterator<Item = (Incarnation, &Contact)> {
        self.workers.iter().filter_map(|(id, standing)| Some((*id, standing.contact.as_ref()?)))
    }

    /// A worker that was restarted may be listed twice for a moment.
    pub fn find(&self, name: &str) -> Option<Incarnation> {
        let named = self.contacts().filter(|(_, contact)| contact.name == name);
        named.map(|(id, _)| id).min_by_key(|id| self.silence(*id))
    }

    pub fn silence(&self, worker: Incarnation) -> Duration {
        self.workers.get(&worker).map_or(Duration::ZERO, |standing| standing.silence)
    }

    pub fn drain(&self, worker: Incarnation) -> Option<Drain> {
        self.workers.get(&worker)?.drain
    }

    pub fn drains(&self) -> impl Iterator<Item = (Incarnation, Drain)> {
        self.contacts().filter_map(|(id, _)| Some((id, self.drain(id)?)))
    }

    pub fn on_stream_opened(&mut self, worker: Incarnation) {
        self.is_settled = false;
        let standing = self.workers.entry(worker).or_default();
        standing.streams += 1;
        standing.has_attended = true;
    }

    pub fn on_stream_closed(&mut self, worker: Incarnation) {
        self.is_settled = false;
        self.workers.entry(worker).and_modify(|standing| standing.streams -= 1);
    }

    /// Gives the one before.
    pub fn set_drain(&mut self, worker: Incarnation, drain: Option<Drain>) -> Option<Drain> {
        self.is_settled = false;
        std::mem::replace(&mut self.workers.entry(worker).or_default().drain, drain)
    }

    /// Gives the workers that joined or were sealed since the last roster, with their names.
    pub fn on_roster(&mut self, members: Vec<(Member, Duration)>) -> Vec<(Incarnation, String)> {
        self.is_settled = false;
        let mut changed = Vec::new();
        let mut members: Map<_, _> =
            members.into_iter().map(|listed| (listed.0.incarnation, listed)).collect();
        self.workers.retain(|id, standing| {
            if let Some(contact) = standing.contact.take_if(|_| !members.contains_key(id)) {
                changed.push((*id, contact.name));
            }
            members.contains_key(id) || standing.streams > 0
        });
        for (id, (Member { name, address, .. }, silence)) in members.drain(..) {
            let standing = self.workers.entry(id).or_default();
            standing.silence = silence;
            if standing.contact.replace(Contact { name: name.clone(), address }).is_none() {
                changed.push((id, name));
            }
        }
        changed
    }

    /// Each with the silence that the store must confirm.
    pub fn to_evict(&self, table: &Table) -> Vec<(Incarnation, Duration)> {
        let overdue = self.workers.iter().filter_map(|(id, standing)| {
            let is_suspect =
                (standing.has_attended && standing.streams == 0) || !table.present.contains_key(id);
            let limit = if is_suspect { SILENCE_WHEN_SUSPECT } else { SILENCE_OTHERWISE };
            (standing.contact.is_some() && standing.silence >= limit).then_some((*id, limit))
        });
        overdue.collect()
    }

    pub fn is_well(&self, worker: Incarnation) -> bool {
        self.workers.get(&worker).is_some_and(|standing| {
            standing.contact.is_some() && standing.streams > 0 && standing.silence < SILENCE_OF_THE_UNWELL
        })
    }

    /// A worker's key in the directory has come or gone.
    pub fn on_presence(&mut self) {
        self.is_settled = false;
    }

    /// The workers that may be given units, unless they are certainly the same as at the last call.
    pub fn take_eligible(&mut self, table: &Table) -> Option<Vec<Incarnation>> {
        let was_settled = std::mem::replace(&mut self.is_settled, true);
        let is_eligible = |id: &Incarnation| {
            self.is_well(*id) && self.drain(*id).is_none() && table.present.contains_key(id)
        };
        (!was_settled).then(|| self.workers.keys().copied().filter(is_eligible).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suspicion_alone_evicts_nobody_and_silence_alone_takes_longer() {
        let id = Incarnation(1);
        let evicts = |stream_broke: bool, silent_ms: u64| {
            let (mut watchdog, mut table) = (Watchdog::default(), Table::default());
            table.present.insert(id, String::new());
            watchdog.on_stream_opened(id);
            if stream_broke {
                watchdog.on_stream_closed(id);
            }
            let member = Member { incarnation: id, name: "w".into(), address: "a".into() };
            watchdog.on_roster(vec![(member, Duration::from_millis(silent_ms))]);
            !watchdog.to_evict(&table).is_empty()
        };
        assert_eq!([evicts(true, 199), evicts(true, 200)], [false, true]);
        assert_eq!([evicts(false, 1999), evicts(false, 2000)], [false, true]);
    }
}
