//! Holds the manual's page of options to what the roles take.

use std::{collections::BTreeSet, process::Command};

use crate::BINARY;

const MANUAL: &str = include_str!("../../docs/options.md");
const ROLES: [&str; 5] = ["dev", "store", "coordinator", "worker", "gateway"];

/// Each option, with its default if that is a value and not a description.
type Options = BTreeSet<(String, Option<String>)>;

fn is_value(default: &&str) -> bool {
    !default.contains(' ') && !default.starts_with("--")
}

fn in_help(role: &str) -> Options {
    let help = String::from_utf8(Command::new(BINARY).args([role, "-h"]).output().unwrap().stdout).unwrap();
    let read = |entry: &str| {
        let default =
            entry.split_once("[default:").and_then(|(_, rest)| rest.split(']').next()).map(str::trim);
        (entry.split_whitespace().next().unwrap().to_owned(), default.filter(is_value).map(Into::into))
    };
    help.split("\n      --").skip(1).map(read).collect()
}

/// A row is ``| `--NAME VALUE` | ROLES | DEFAULT | MEANING |``.
fn in_manual(role: &str) -> Options {
    let read = |row: &str| {
        let cells = Vec::from_iter(row.strip_prefix("| `--")?.split('|').map(str::trim));
        let name = cells[0].split([' ', '`']).next()?.to_owned();
        let default = cells[2].strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let is_taken = cells[1].split(", ").any(|named| named == role || named == "all");
        is_taken.then(|| (name, default.filter(is_value).map(Into::into)))
    };
    MANUAL.lines().filter_map(read).collect()
}

#[test]
fn the_manual_has_just_the_options_and_defaults_of_each_role() {
    for role in ROLES {
        assert_eq!(in_manual(role), in_help(role), "docs/options.md and `leasehold {role} -h` differ");
    }
}
