//! Whether this program knows all that a stored value can hold.

use std::sync::OnceLock;

use leasehold_world::{Build, Doc, Hand};

/// The executable that is running.
#[derive(Clone, Copy, Debug)]
pub enum Program {
    /// No other runs in this world, as in `dev`. So what another of its build wrote is from before an edit.
    Alone,
    /// Others may run beside it. It is known by this checksum.
    OneOfSeveral([u8; 4]),
}

/// A fact of the process, not of a world. A simulation, which may hold several games, leaves it unset.
static PROGRAM: OnceLock<Program> = OnceLock::new();

impl Program {
    /// Only the first call counts.
    pub fn declare(self) {
        PROGRAM.get_or_init(|| self);
    }
}

pub(crate) fn own_hand() -> Hand {
    match PROGRAM.get() {
        Some(Program::OneOfSeveral(checksum)) => Hand::Program(*checksum),
        _ => Hand::Unknown,
    }
}

/// If so, a field that it does not know has been removed, and may be dropped.
pub(crate) fn knows_all_of(own: Build, doc: &Doc) -> bool {
    knows(PROGRAM.get().copied(), own, doc)
}

fn knows(program: Option<Program>, own: Build, doc: &Doc) -> bool {
    match (program, doc.hand()) {
        _ if doc.writer() != own => doc.writer() < own,
        (Some(Program::Alone), _) | (_, Hand::Older) => true,
        (Some(Program::OneOfSeveral(checksum)), hand) => hand == Hand::Program(checksum),
        (None, _) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn within_one_build_only_dev_and_the_writer_itself_know_all() {
        let build = |release| Build { state_version: 1, release };
        let by = |release| Doc::written_by(build(release), Hand::Program([1; 4]), "{}".into());
        let programs = [Program::Alone, Program::OneOfSeveral([1; 4]), Program::OneOfSeveral([2; 4])];
        let verdicts = |release| programs.map(|program| knows(Some(program), build(2), &by(release)));
        assert_eq!([1, 2, 3].map(verdicts), [[true; 3], [true, true, false], [false; 3]]);
    }
}
