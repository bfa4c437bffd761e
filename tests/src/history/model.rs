//! What one chunk would do if its operations came one at a time.

use leasehold_client::{Entry, Expect, ObjectId, Version};
use porcupine_rs::Model;

use super::OBJECTS;

pub const OBJECT_COUNT: usize = (OBJECTS.end - OBJECTS.start) as usize;

/// An entry, as far as the load uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Written {
    pub value: u32,
    pub version: Version,
}

impl From<&Entry> for Written {
    fn from(entry: &Entry) -> Self {
        Self { value: entry.value, version: entry.version }
    }
}

pub type Objects = [Option<Written>; OBJECT_COUNT];

pub fn place(object: ObjectId) -> usize {
    (object.0 - OBJECTS.start) as usize
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Chunk {
    pub objects: Objects,
    pub highest: Version,
    /// A clear of unknown outcome came last, so the object is either as stated or untouched.
    pub maybe_cleared: [bool; OBJECT_COUNT],
}

/// An operation together with its result.
#[derive(Clone, Debug)]
pub enum Step {
    Start(Chunk),
    Saw(ObjectId, Option<Written>),
    Listed(Objects),
    Changed(ObjectId, Expect, Option<Written>),
    MaybeCleared(ObjectId),
}

impl Chunk {
    fn shows(&mut self, place: usize, found: Option<Written>) -> bool {
        let was_cleared = std::mem::take(&mut self.maybe_cleared[place]) && found.is_none();
        std::mem::replace(&mut self.objects[place], found) == found || was_cleared
    }

    fn meets(&mut self, place: usize, expect: &Expect) -> bool {
        match (expect, self.objects[place]) {
            (Expect::Anything, _) => true,
            (Expect::Untouched, _) => self.shows(place, None),
            (Expect::Value(value), Some(there)) => there.value == *value,
            (Expect::Version(version), Some(there)) => there.version == *version,
            _ => false,
        }
    }

    fn allows(&mut self, step: &Step) -> bool {
        match step {
            Step::Start(chunk) => self.clone_from(chunk),
            Step::MaybeCleared(object) => self.maybe_cleared[place(*object)] = true,
            Step::Saw(object, found) => return self.shows(place(*object), *found),
            Step::Listed(all) => return (0..OBJECT_COUNT).all(|place| self.shows(place, all[place])),
            Step::Changed(object, expect, to) => {
                let place = place(*object);
                if !self.meets(place, expect) || to.is_some_and(|to| to.version <= self.highest) {
                    return false;
                }
                (self.objects[place], self.maybe_cleared[place]) = (*to, false);
                self.highest = to.map_or(self.highest, |to| to.version);
            }
        }
        true
    }
}

impl Model for Chunk {
    type State = Self;
    type Op = Step;
    type Metadata = ();

    fn init() -> Self {
        Self::default()
    }

    fn step(state: &Self, step: &Step) -> (bool, Self) {
        let mut next = state.clone();
        (next.allows(step), next)
    }
}
