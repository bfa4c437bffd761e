//! One chunk's calls and answers, checked a round at a time.
//!
//! A round ends with a list that nothing overlapped, since that gives the next round its starting state.
//!
//! A change that timed out may apply until the same client's next change is answered, because a request
//! never overtakes its sender's earlier one. Values are unique, so if anybody saw its value it did apply,
//! and if nobody did it can be left out. Only a clear stays unknown.

use std::fmt;

use leasehold_client::{Entry, Expect, ObjectId, Op, Outcome};
use porcupine_rs::{Operation, check_operations};

use super::{
    OBJECTS,
    model::{Chunk, Objects, Step, Written, place},
};

/// The checker's memory grows with the square of a round's length.
const LONGEST_ROUND: usize = 50_000;

/// An operation that is waiting for its answer.
pub struct Call(usize);

struct Line {
    client: usize,
    op: Op,
    outcome: Option<Outcome>,
    called: i64,
    /// From when it can no longer take effect.
    ended: Option<i64>,
}

#[derive(Default)]
pub struct Record {
    start: Chunk,
    lines: Vec<Line>,
    /// The lines of changes that timed out, and may yet apply.
    doubts: Vec<usize>,
    /// Counts calls and answers, which orders them without a clock.
    moment: i64,
}

impl Record {
    /// A client has one call open at most.
    pub fn call(&mut self, client: usize, op: Op) -> Call {
        self.moment += 1;
        self.lines.push(Line { client, op, outcome: None, called: self.moment, ended: None });
        Call(self.lines.len() - 1)
    }

    pub fn is_in_doubt(&self, client: usize) -> bool {
        self.doubts.iter().any(|&doubt| self.lines[doubt].client == client)
    }

    /// Fails if this ends a round that is not linearizable.
    pub fn answer(&mut self, Call(index): Call, outcome: Outcome) -> Result<(), String> {
        self.moment += 1;
        let (client, is_read) = (self.lines[index].client, self.lines[index].op.is_read());
        if matches!(outcome, Outcome::TimedOut(_)) && !is_read {
            self.doubts.push(index);
        } else {
            self.lines[index].ended = Some(self.moment);
        }
        if outcome.reason().is_none() && !is_read {
            let settled = self.doubts.extract_if(.., |doubt| self.lines[*doubt].client == client);
            for doubt in settled.collect::<Vec<_>>() {
                self.lines[doubt].ended = Some(self.moment);
            }
        }
        let is_too_long = self.lines.len() > LONGEST_ROUND;
        match self.lines[index].outcome.insert(outcome) {
            Outcome::Listed(entries) => {
                let objects = objects(entries);
                self.end_round_if_alone(index, objects)
            }
            _ if is_too_long => Err("the load leaves no quiet moment for a check".into()),
            _ => Ok(()),
        }
    }

    fn end_round_if_alone(&mut self, list: usize, objects: Objects) -> Result<(), String> {
        let called = self.lines[list].called;
        let is_alone = |line: &Line| line.called == called || line.ended.is_some_and(|ended| ended < called);
        if self.lines.iter().rev().all(is_alone) {
            self.check()?;
            let highest = self.seen().map(|(_, entry)| entry.version).fold(self.start.highest, Ord::max);
            self.start = Chunk { objects, highest, ..Chunk::default() };
            self.lines.clear();
        }
        Ok(())
    }

    /// Checks the round so far, which must have no open call. The error shows the round.
    pub fn check(&self) -> Result<(), String> {
        let operation = |op, call_time, return_time| Operation::<Chunk> {
            client_id: None,
            call_time,
            return_time,
            op,
            metadata: None,
        };
        let mut operations = vec![operation(Step::Start(self.start.clone()), -1, 0)];
        for line in &self.lines {
            let step = self.step(line).map_err(|()| format!("an answer does not fit its call: {line}"))?;
            operations.extend(step.map(|step| operation(step, line.called, line.ended.unwrap_or(i64::MAX))));
        }
        if check_operations(&operations) {
            return Ok(());
        }
        let lines: Vec<_> = self.lines.iter().map(Line::to_string).collect();
        Err(format!("this history is not linearizable\nfrom {:?}\n{}", self.start, lines.join("\n")))
    }

    /// Every entry that an answer of this round showed.
    fn seen(&self) -> impl Iterator<Item = (ObjectId, &Entry)> {
        self.lines.iter().flat_map(|line| match (&line.op, &line.outcome) {
            (_, Some(Outcome::Listed(entries))) => ours(entries).collect(),
            (Op::Get(object) | Op::Change { object, .. }, Some(outcome)) => {
                Vec::from_iter(outcome.entry().map(|entry| (*object, entry)))
            }
            _ => Vec::new(),
        })
    }

    /// `None` for what had no effect and showed nothing.
    fn step(&self, line: &Line) -> Result<Option<Step>, ()> {
        let written = |entry: &Option<Entry>| entry.as_ref().map(Written::from);
        Ok(match (&line.op, line.outcome.as_ref().expect("no call is open")) {
            (_, Outcome::Unavailable(_)) | (Op::Get(_) | Op::List, Outcome::TimedOut(_)) => None,
            (Op::Get(object), Outcome::Read(found)) => Some(Step::Saw(*object, written(found))),
            (Op::List, Outcome::Listed(entries)) => Some(Step::Listed(objects(entries))),
            (Op::Change { object, expect, to }, Outcome::Applied(entry))
                if to.as_ref() == entry.as_ref().map(|entry| &entry.content) =>
            {
                Some(Step::Changed(*object, expect.clone(), written(entry)))
            }
            (Op::Change { object, expect, .. }, Outcome::Conflict { found, .. })
                if !expect.is_met_by(found.as_ref()) =>
            {
                Some(Step::Saw(*object, written(found)))
            }
            (Op::Change { object, expect: Expect::Anything, to: None }, Outcome::TimedOut(_)) => {
                Some(Step::MaybeCleared(*object))
            }
            (Op::Change { object, expect, to: Some(to) }, Outcome::TimedOut(_)) => (self.seen())
                .find(|(seen, entry)| seen == object && entry.content == *to)
                .map(|(_, entry)| Step::Changed(*object, expect.clone(), Some(entry.into()))),
            _ => return Err(()),
        })
    }
}

fn ours(entries: &[(ObjectId, Entry)]) -> impl Iterator<Item = (ObjectId, &Entry)> {
    entries.iter().filter(|(object, _)| OBJECTS.contains(&object.0)).map(|(object, entry)| (*object, entry))
}

fn objects(entries: &[(ObjectId, Entry)]) -> Objects {
    let mut objects = Objects::default();
    ours(entries).for_each(|(object, entry)| objects[place(object)] = Some(entry.into()));
    objects
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |entry: Option<&Entry>| {
            entry.map_or("nothing".into(), |entry| format!("{} at version {}", entry.value, entry.version))
        };
        let ended = self.ended.map(|ended| ended.to_string()).unwrap_or_default();
        write!(f, "{}..{ended} client {}: ", self.called, self.client)?;
        match &self.op {
            Op::Change { object, expect, to } => {
                write!(f, "{object} from {expect:?} to {:?}", to.as_ref().map(|to| to.value))?;
            }
            other => write!(f, "{other:?}")?,
        }
        match &self.outcome {
            Some(Outcome::Read(found)) => write!(f, " read {}", show(found.as_ref())),
            Some(Outcome::Applied(entry)) => write!(f, " left {}", show(entry.as_ref())),
            Some(Outcome::Conflict { found, .. }) => write!(f, " conflicted with {}", show(found.as_ref())),
            Some(Outcome::Listed(entries)) => {
                ours(entries).try_for_each(|(object, entry)| write!(f, " {object}: {};", show(Some(entry))))
            }
            other => write!(f, " ended {other:?}"),
        }
    }
}
