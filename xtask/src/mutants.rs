//! Shows that the seeded simulation can fail, by taking one safeguard at a time out of a copy of the source.

use std::path::Path;

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::tools;

/// All mutants are in one build, and this names the one that is in force.
const VARIABLE: &str = "LEASEHOLD_MUTANT";
const MOST_SEEDS: &str = "20000";

struct Mutant {
    /// What it takes out.
    name: &'static str,
    file: &'static str,
    /// It goes before this text, which the file has once.
    before: &'static str,
    code: &'static str,
}

const MUTANTS: [Mutant; 5] = [
    // A worker whose units were taken over is never refused, and so goes on answering.
    Mutant {
        name: "the seal",
        file: "common/store/src/roster.rs",
        before: "self.last_call = now;",
        code: "let (time, format) = (self.times(UtcMillis::default()), self.format);
            match call {
                Call::Heartbeat { incarnation } if !self.seats.contains_key(incarnation) =>
                    return Ok(Some(Reply::Heartbeat(time))),
                Call::Commit { commit } if !self.seats.contains_key(&commit.incarnation) =>
                    return Ok(Some(Reply::Commit(Receipt { time, format, ..Receipt::default() }))),
                _ => {}
            }",
    },
    Mutant {
        name: "the wait for commit",
        file: "worker/src/machine/mod.rs",
        before: "commit.caught_up_to =",
        code: "if commit.writes() { std::mem::take(&mut self.outbox.answers).send(self.engine.now()); }",
    },
    Mutant {
        name: "the request ids",
        file: "worker/src/machine/outcomes.rs",
        before: "self.by_sender.get(&sender)",
        code: "return None;",
    },
    Mutant {
        name: "the read barrier",
        file: "worker/src/machine/requests.rs",
        before: "self.requests.decided += 1;",
        code: "if !writes {
                let Requests { refusals: at_once, verdicts, .. } = &mut self.requests;
                at_once.push(caller, request.sequence, Fate::Decided, verdicts.as_slice());
                return Ok(());
            }",
    },
    Mutant {
        name: "the parcel's deletion",
        file: "worker/src/machine/parcels.rs",
        before: "self.journal.next.consumed.extend(",
        // Only now and then, since parcels that came for ever would swamp the simulation.
        code: "if self.engine.now().0 % 8 == 0 { consumed.clear(); }",
    },
];

impl Mutant {
    fn put_into(&self, source: &str) -> anyhow::Result<String> {
        let Self { name, file, before, code } = self;
        ensure!(source.matches(before).count() == 1, "{file} must have `{before}` once, to take out {name}");
        let is_chosen = format!("std::env::var_os({VARIABLE:?}).is_some_and(|chosen| chosen == {name:?})");
        Ok(source.replace(before, &format!("if {is_chosen} {{ {code} }}\n{before}")))
    }
}

pub fn check(shell: &Shell) -> anyhow::Result<()> {
    let copy = tools::target(shell).join("mutants");
    copy_with_mutants(shell, &copy)?;
    let _inside = shell.push_dir(&copy);
    let build = "build --locked --profile trials --package leasehold-tests --bin leasehold-trials".split(' ');
    cmd!(shell, "cargo {build...} --target-dir target").run()?;
    let trials = copy.join("target/trials/leasehold-trials");
    for Mutant { name, .. } in MUTANTS {
        let seeds =
            |range: &[&str]| cmd!(shell, "{trials} seeds --threads 1 --failures 1 {range...}").quiet();
        let said =
            seeds(&["--count", MOST_SEEDS]).env(VARIABLE, name).ignore_status().ignore_stderr().read()?;
        let failure = said.lines().find_map(|line| line.strip_prefix("seed ")?.split_once(" fails: "));
        let (seed, check) = failure.with_context(|| format!("{MOST_SEEDS} seeds pass without {name}"))?;
        seeds(&["--first", seed, "--count", "1"])
            .read()
            .with_context(|| format!("seed {seed} always fails"))?;
        println!("Without {name}, seed {seed} is the first to fail: {check:.120}");
    }
    Ok(())
}

/// Files that are as they were keep their times, so that the next build is short.
fn copy_with_mutants(shell: &Shell, copy: &Path) -> anyhow::Result<()> {
    for file in cmd!(shell, "git ls-files --cached --others --exclude-standard").read()?.lines() {
        let mut content = shell.read_binary_file(file)?;
        for mutant in MUTANTS.iter().filter(|mutant| mutant.file == file) {
            content = mutant.put_into(str::from_utf8(&content)?)?.into();
        }
        if shell.read_binary_file(copy.join(file)).ok().as_ref() != Some(&content) {
            shell.write_file(copy.join(file), content)?;
        }
    }
    Ok(())
}

#[test]
fn each_mutant_has_its_place_in_the_source() {
    for mutant in MUTANTS {
        let source =
            std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(mutant.file));
        assert!(mutant.put_into(&source.unwrap()).unwrap().contains(mutant.code));
    }
}
