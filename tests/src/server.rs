//! The `leasehold` binary as the tests run it: with the demo, or with a game that they can command.

use std::{env::var_os, process::ExitCode};

use leasehold_tests::{
    bazaar::{self, Bazaar},
    yard::{self, Yard},
};

fn main() -> ExitCode {
    match (var_os(yard::VARIABLE), var_os(bazaar::VARIABLE)) {
        (Some(_), _) => leasehold::main(Yard),
        (_, Some(folder)) => leasehold::main(Bazaar { traps: Some(folder.into()), ..Bazaar::default() }),
        _ => leasehold::main(leasehold_demo::Demo),
    }
}
