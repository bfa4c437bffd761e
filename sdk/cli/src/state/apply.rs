//! `state apply`. Reading and printing have a thread each, so that a slow pipe never makes a request late.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    path::PathBuf,
    process::ExitCode,
    thread,
};

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;
use leasehold_client::{Outcome, Servers};
use tokio::sync::mpsc;

use super::{Order, line};
use crate::{
    output::{Output, ShownResult},
    progress,
};

const LINES_IN_FLIGHT: usize = 8192;
const LINE_BYTES: usize = 64 << 10;

/// A line's outcome, or why it was not sent.
type Ended = Result<Outcome, String>;

pub async fn run(servers: &Servers, file: Option<PathBuf>, output: Output) -> anyhow::Result<ExitCode> {
    let source: Box<dyn Read + Send> = match file.filter(|file| file.as_os_str() != "-") {
        Some(file) => Box::new(File::open(&file).with_context(|| format!("cannot read {}", file.display()))?),
        None => Box::new(io::stdin()),
    };
    let (read, mut lines) = mpsc::channel(LINES_IN_FLIGHT);
    let reader = thread::spawn(move || read_lines(source, |line| read.blocking_send(line).is_ok()));
    let (results, to_print) = mpsc::channel(4);
    let printer = tokio::task::spawn_blocking(move || print_results(to_print, output));

    let mut pipeline = servers.pipeline();
    // Line `printed + i` is at index `i`.
    let mut window: VecDeque<Option<Ended>> = VecDeque::new();
    let (mut printed, mut arrived) = (0, Vec::new());
    loop {
        let room = LINES_IN_FLIGHT - window.len();
        tokio::select! {
            biased;
            permit = results.reserve(), if window.front().is_some_and(Option::is_some) => {
                let Ok(permit) = permit else { break };
                let known: Vec<_> = std::iter::from_fn(|| window.pop_front_if(|ended| ended.is_some())?).collect();
                printed += known.len();
                permit.send(known);
            }
            1.. = lines.recv_many(&mut arrived, room), if room > 0 => {}
            Some(first) = pipeline.next() => {
                for (index, outcome) in std::iter::once(first).chain(std::iter::from_fn(|| pipeline.try_next())) {
                    let index: usize = index;
                    window[index - printed] = Some(Ok(outcome));
                }
            }
            else => break,
        }
        // Set once the server's clock could not be had, so that the other lines do not each wait for it.
        let mut clockless = None;
        for line in arrived.drain(..) {
            let ended = match line {
                Err(reason) => Some(Err(reason)),
                Ok(Order { ttl: Some(_), .. }) if clockless.is_some() => clockless.clone().map(Ok),
                Ok(order) => order
                    .submit(&mut pipeline, printed + window.len())
                    .await
                    .map(|outcome| Ok(clockless.insert(outcome).clone())),
            };
            window.push_back(ended);
        }
    }
    drop(results);
    let all_ended_well = printer.await??;
    reader.join().expect("the reader does not panic").context("the input cannot be read to its end")?;
    Ok(if all_ended_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Gives each line that is not blank to `take`, until that says to stop.
pub fn read_lines(source: impl Read, mut take: impl FnMut(Result<Order, String>) -> bool) -> io::Result<()> {
    let mut source =
        BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source));
    let mut text = Vec::new();
    for number in 1_u64.. {
        text.clear();
        if (&mut source).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut text)? == 0 {
            break;
        }
        // Files that were joined end to end each bring their own byte order mark.
        let line = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).trim_ascii_end();
        let order = if text.len() > LINE_BYTES && !text.ends_with(b"\n") {
            source.skip_until(b'\n')?;
            Err(format!("it is longer than the limit of {LINE_BYTES} bytes"))
        } else if line.is_empty() {
            continue;
        } else {
            line::parse(line)
        };
        if !take(order.map_err(|cause| format!("line {number}: {cause}"))) {
            break;
        }
    }
    Ok(())
}

/// Says whether every line was read, applied or in conflict.
fn print_results(mut results: mpsc::Receiver<Vec<Ended>>, output: Output) -> io::Result<bool> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    let mut all_ended_well = true;
    // On a terminal the results themselves show progress.
    let spinner = (!io::stdout().is_terminal()).then(|| progress::spinner("{human_pos} lines done"));
    while let Some(known) = results.blocking_recv() {
        for ended in &known {
            let result =
                ended.as_ref().map_or_else(|reason| ShownResult::rejected(reason.clone()), ShownResult::of);
            all_ended_well &= !result.has_failed();
            output.write(&mut stdout, &result)?;
        }
        stdout.flush()?;
        spinner.as_ref().inspect(|spinner| spinner.inc(known.len() as u64));
    }
    Ok(all_ended_well)
}
