//! Results on standard output, as JSON or for people.

use std::{
    fmt,
    io::{self, Write},
    time::{Duration, UNIX_EPOCH},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use comfy_table::{Table, presets};
use leasehold_client::{Entry, Outcome, UtcMillis};
use serde::{Serialize, Serializer};

/// The last second of the year 9999, past which a date cannot be written.
const LAST_DATE_MS: u64 = 253_402_300_799_000;

#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn write(self, to: &mut impl Write, item: &(impl Serialize + fmt::Display)) -> io::Result<()> {
        if self.json {
            serde_json::to_writer(&mut *to, item)?;
            writeln!(to)
        } else {
            writeln!(to, "{item}")
        }
    }

    pub fn say(self, json: &serde_json::Value, text: &str) -> io::Result<()> {
        if self.json { writeln!(io::stdout(), "{json}") } else { writeln!(io::stdout(), "{text}") }
    }

    pub fn print(self, item: &(impl Serialize + fmt::Display)) -> io::Result<()> {
        self.write(&mut io::stdout().lock(), item)
    }
}

/// Exits with 2.
pub fn wrong_usage(cause: impl fmt::Display) -> clap::Error {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{cause}\n"))
}

pub fn date(time: UtcMillis) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(time.0.min(LAST_DATE_MS)))
        .to_string()
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Escapes text from games and owners, so that it cannot steer the terminal.
pub fn plain(text: &str) -> String {
    text.chars()
        .flat_map(
            |letter| if letter.is_control() { Vec::from_iter(letter.escape_debug()) } else { vec![letter] },
        )
        .collect()
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    Table::new().load_style(presets::NOTHING).set_header(header).add_rows(rows).trim_fmt()
}

/// A 64-bit number, which JSON carries as a string.
#[derive(Clone, Copy, Debug)]
pub struct Wide(pub u64);

impl Serialize for Wide {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

#[derive(Debug)]
pub struct ShownEntry<'a>(pub &'a Entry);

impl Serialize for ShownEntry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields {
            value: u32,
            version: Wide,
            expires_at_ms: Option<Wide>,
            payload: Option<String>,
        }
        let entry = self.0;
        Fields {
            value: entry.value,
            version: Wide(entry.version.0),
            expires_at_ms: entry.expires_at.map(|time| Wide(time.0)),
            payload: (!entry.payload.is_empty()).then(|| BASE64_STANDARD.encode(&*entry.payload)),
        }
        .serialize(serializer)
    }
}

impl fmt::Display for ShownEntry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = self.0;
        write!(f, "value {}, version {}", entry.value, entry.version)?;
        if let Some(time) = entry.expires_at {
            write!(f, ", expires {}", date(time))?;
        }
        self.payload().map_or(Ok(()), |payload| write!(f, ", payload {payload}"))
    }
}

impl ShownEntry<'_> {
    /// Escaped, so that it cannot steer the terminal.
    pub fn payload(&self) -> Option<String> {
        match std::str::from_utf8(&self.0.payload) {
            Ok("") => None,
            Ok(text) => Some(format!("{text:?}")),
            Err(_) => Some(format!("\"{}\"", self.0.payload.escape_ascii())),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct ShownResult<'a> {
    outcome: &'static str,
    entry: Option<ShownEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl<'a> ShownResult<'a> {
    pub fn of(outcome: &'a Outcome) -> Self {
        let name = match outcome {
            Outcome::Read(_) | Outcome::Listed(_) => "read",
            Outcome::Applied(_) | Outcome::Transacted(_) => "applied",
            Outcome::Conflict { .. } => "conflict",
            Outcome::Rejected(_) => "rejected",
            Outcome::Unavailable(_) => "unavailable",
            Outcome::TimedOut(_) => "timed_out",
        };
        Self { outcome: name, entry: outcome.entry().map(ShownEntry), reason: outcome.reason() }
    }

    pub fn rejected(reason: String) -> Self {
        Self { outcome: "rejected", entry: None, reason: Some(reason) }
    }

    pub fn has_failed(&self) -> bool {
        self.reason.is_some()
    }
}

impl fmt::Display for ShownResult<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.reason, &self.entry) {
            (Some(reason), _) => write!(f, "{}: {reason}", self.outcome.replace('_', " ")),
            (None, Some(entry)) => write!(f, "{}: {entry}", self.outcome),
            (None, None) => write!(f, "{}: untouched", self.outcome),
        }
    }
}
