//! `state`: the entries of a chunk.

mod apply;
mod line;

use std::{
    fmt,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    str::FromStr,
    time::Duration,
};

use anyhow::bail;
pub use apply::read_lines;
use clap::{ArgGroup, Args, Subcommand};
use leasehold_client::{
    Area, ChunkId, Content, Entry, EntryEvent, Expect, LinkError, ObjectId, Op, Outcome, Pipeline, Servers,
    Version, WatchError, WatchEvent,
};
use serde::Serialize;

use crate::output::{Output, ShownEntry, ShownResult, Wide, date, table, wrong_usage};

const CONFLICT: u8 = 3;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Read one entry
    Get(Target),
    /// Write one entry, whatever is there
    Set {
        #[command(flatten)]
        target: Target,
        /// From 0 to 4294967295
        value: u32,
        #[command(flatten)]
        extras: Extras,
    },
    /// Make an object untouched again
    Clear(Target),
    /// Change one entry only if it is as expected. A conflict exits with 3
    #[command(group = ArgGroup::new("expectation").required(true))]
    Cas {
        #[command(flatten)]
        target: Target,
        /// The value that must be there, or "none" for untouched
        #[arg(long, value_name = "VALUE|none", group = "expectation")]
        expect: Option<ValueOrNone>,
        /// The version that must be there
        #[arg(long, value_name = "VERSION", group = "expectation")]
        expect_version: Option<u64>,
        /// The new value, or "none" for untouched
        #[arg(long, value_name = "VALUE|none")]
        to: ValueOrNone,
        #[command(flatten)]
        extras: Extras,
    },
    /// Print all entries of a chunk
    List(Place),
    /// Print the entries of a chunk, and then each change
    Watch(Place),
    /// Run operations from JSON Lines, many at a time, and print a result for each
    #[command(after_help = line::EXAMPLES)]
    Apply {
        /// Standard input if left out, or "-"
        file: Option<PathBuf>,
    },
}

#[derive(Debug, Args)]
pub struct Place {
    /// x,z or space/x,z
    #[arg(allow_hyphen_values = true)]
    chunk: ChunkId,
}

#[derive(Debug, Args)]
pub struct Target {
    #[command(flatten)]
    place: Place,
    /// The object's number within the chunk
    object: u64,
}

#[derive(Debug, Args)]
pub struct Extras {
    /// Text to keep with the value, up to 4 KiB
    #[arg(long, value_name = "TEXT")]
    payload: Option<String>,
    /// How long until the object is untouched again, such as 90s or 10m
    #[arg(long, value_parser = humantime::parse_duration)]
    ttl: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueOrNone(Option<u32>);

impl FromStr for ValueOrNone {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(value) => Ok(Self(Some(value))),
            Err(_) if text.eq_ignore_ascii_case("none") => Ok(Self(None)),
            Err(_) => Err("it must be a whole number from 0 to 4294967295, or none"),
        }
    }
}

impl From<ValueOrNone> for Expect {
    fn from(value: ValueOrNone) -> Self {
        value.0.map_or(Self::Untouched, Self::Value)
    }
}

/// An operation whose expiry still has to be worked out from the server's clock.
#[derive(Debug, PartialEq)]
pub struct Order {
    chunk: ChunkId,
    op: Op,
    ttl: Option<Duration>,
}

impl Order {
    /// Gives the outcome at once if the server's clock is needed and cannot be had.
    async fn submit<T>(mut self, pipeline: &mut Pipeline<T>, tag: T) -> Option<Outcome> {
        if let (Some(ttl), Op::Change { to: Some(content), .. }) = (self.ttl, &mut self.op) {
            match pipeline.now().await {
                Ok(now) => content.expires_at = Some(now + ttl),
                Err(error) => return Some(Outcome::Unavailable(error.to_string())),
            }
        }
        pipeline.submit(self.chunk, self.op, tag);
        None
    }

    async fn run(self, servers: &Servers) -> Outcome {
        let mut pipeline = servers.pipeline();
        match self.submit(&mut pipeline, ()).await {
            Some(outcome) => outcome,
            None => pipeline.next().await.expect("one operation is open").1,
        }
    }
}

impl Target {
    fn change(&self, expect: Expect, to: Option<u32>, extras: Extras) -> Order {
        let to = to.map(|value| Content::new(value).with_payload(extras.payload.unwrap_or_default()));
        Order { chunk: self.place.chunk, op: Op::cas(ObjectId(self.object), expect, to), ttl: extras.ttl }
    }
}

impl Command {
    pub async fn run(self, servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
        let order = match self {
            Self::Get(Target { place, object }) => {
                Order { chunk: place.chunk, op: Op::Get(ObjectId(object)), ttl: None }
            }
            Self::List(place) => Order { chunk: place.chunk, op: Op::List, ttl: None },
            Self::Set { target, value, extras } => target.change(Expect::Anything, Some(value), extras),
            Self::Clear(target) => target.change(Expect::Anything, None, Extras { payload: None, ttl: None }),
            Self::Cas { to: ValueOrNone(None), extras, .. }
                if extras.payload.is_some() || extras.ttl.is_some() =>
            {
                bail!(wrong_usage("--to none takes no --payload or --ttl"))
            }
            Self::Cas { target, expect, expect_version, to, extras } => {
                let by_version = expect_version.map(|version| Expect::Version(Version(version)));
                target.change(
                    expect.map(Expect::from).or(by_version).expect("clap requires one"),
                    to.0,
                    extras,
                )
            }
            Self::Watch(place) => return watch(servers, place.chunk, output).await,
            Self::Apply { file } => return apply::run(servers, file, output).await,
        };
        let is_list = order.op == Op::List;
        match order.run(servers).await {
            Outcome::Listed(entries) if !output.json => {
                let header = ["OBJECT", "VALUE", "VERSION", "EXPIRES", "PAYLOAD"];
                writeln!(io::stdout(), "{}", table(header, entries.iter().map(columns)))?;
                Ok(ExitCode::SUCCESS)
            }
            Outcome::Listed(entries) => {
                let mut stdout = io::BufWriter::new(io::stdout().lock());
                for (object, entry) in &entries {
                    output.write(&mut stdout, &Row::new(None, Some(*object), Some(entry)))?;
                }
                stdout.flush()?;
                Ok(ExitCode::SUCCESS)
            }
            Outcome::Unavailable(reason) if is_list => bail!(LinkError::Unsent(reason)),
            failed if is_list => bail!("{}", ShownResult::of(&failed)),
            outcome => {
                let result = ShownResult::of(&outcome);
                output.print(&result)?;
                Ok(ExitCode::from(if let Outcome::Conflict { .. } = outcome {
                    CONFLICT
                } else {
                    result.has_failed().into()
                }))
            }
        }
    }
}

fn columns((object, entry): &(ObjectId, Entry)) -> [String; 5] {
    let (expiry, payload) = (entry.expires_at.map(date), ShownEntry(entry).payload());
    [
        object.0.to_string(),
        entry.value.to_string(),
        entry.version.to_string(),
        expiry.unwrap_or_default(),
        payload.unwrap_or_default(),
    ]
}

/// A line of `list` or `watch`.
#[derive(Serialize)]
struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    object: Option<Wide>,
    entry: Option<ShownEntry<'a>>,
}

impl<'a> Row<'a> {
    fn new(kind: Option<&'static str>, object: Option<ObjectId>, entry: Option<&'a Entry>) -> Self {
        Self { kind, object: object.map(|object| Wide(object.0)), entry: entry.map(ShownEntry) }
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.map_or(Ok(()), |kind| write!(f, "{kind} "))?;
        self.object.map_or(Ok(()), |object| write!(f, "{}", object.0))?;
        self.entry.as_ref().map_or(Ok(()), |entry| write!(f, ": {entry}"))
    }
}

async fn watch(servers: &Servers, chunk: ChunkId, output: Output) -> anyhow::Result<ExitCode> {
    let mut watch = servers.watch(Area::Chunk(chunk));
    loop {
        match watch.next().await {
            Ok(WatchEvent::Entered(_, view)) => {
                view.iter().try_for_each(|(object, entry)| {
                    output.print(&Row::new(Some("set"), Some(object), Some(entry)))
                })?;
            }
            Ok(WatchEvent::Changed(_, object, event)) => {
                let kind = match event {
                    EntryEvent::Set(_) => "set",
                    EntryEvent::Cleared => "cleared",
                    EntryEvent::Expired => "expired",
                };
                output.print(&Row::new(Some(kind), Some(object), event.entry()))?;
            }
            Ok(WatchEvent::Forgotten(_)) => output.print(&Row::new(Some("forgotten"), None, None))?,
            Err(WatchError::Unreachable(error)) => bail!(error),
            Err(error) => bail!(error),
        }
    }
}
