use std::{fmt, ops::Range};

use toml::Spanned;

/// All that is wrong with a world file, in order of line.
#[derive(Debug, thiserror::Error)]
pub struct WorldFileError {
    /// The file's name, for messages.
    pub file: String,
    /// Each line, counted from 1, with the cause.
    pub faults: Vec<(usize, String)>,
}

impl fmt::Display for WorldFileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.faults.iter().map(|(line, cause)| format!("{}:{line}: {cause}", self.file));
        f.write_str(&Vec::from_iter(lines).join("\n"))
    }
}

/// Each with the byte of the file at which it starts.
#[derive(Default)]
pub struct Faults(Vec<(usize, String)>);

impl Faults {
    pub fn add(&mut self, span: Range<usize>, cause: impl ToString) {
        self.0.push((span.start, cause.to_string()));
    }

    pub fn take<T>(&mut self, span: Range<usize>, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|cause| self.add(span, cause)).ok()
    }

    pub fn parse<T: std::str::FromStr<Err: ToString>>(&mut self, text: &Spanned<String>) -> Option<T> {
        self.take(text.span(), text.get_ref().parse())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn into_error(mut self, file: &str, text: &str) -> WorldFileError {
        self.0.sort_by_key(|(start, _)| *start);
        self.0.dedup();
        let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let faults = self
            .0
            .into_iter()
            .map(|(start, cause)| (1 + line_ends.partition_point(|end| *end < start), cause));
        WorldFileError { file: file.into(), faults: faults.collect() }
    }
}
