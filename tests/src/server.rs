//! The `leasehold` binary as the tests run it: with the demo, or with a game that they can command.

#[path = "../fixtures/keepsake.rs"]
mod keepsake;

use std::{
    env::{var, var_os},
    process::ExitCode,
};

use leasehold_tests::{
    bazaar::{self, Bazaar},
    chaos::overload::mill::{self, Mill},
    editions::{self, first::First, second::Second},
    fair::{self, Fair},
    yard::{self, Yard},
};

fn main() -> ExitCode {
    if var_os(fair::VARIABLE).is_some() {
        return leasehold::main(Fair);
    }
    if var_os(mill::VARIABLE).is_some() {
        return leasehold::main(Mill);
    }
    match (var_os(yard::VARIABLE), var_os(bazaar::VARIABLE), var(editions::VARIABLE).as_deref()) {
        (Some(_), ..) => leasehold::main(Yard),
        (_, Some(folder), _) => leasehold::main(Bazaar { traps: Some(folder.into()), ..Bazaar::default() }),
        (.., Ok("1")) => leasehold::main(First),
        (.., Ok("2")) => leasehold::main(Second::<1>),
        _ if var_os("LEASEHOLD_TEST_KEEPSAKE").is_some() => leasehold::main(keepsake::Keepsake),
        _ => leasehold::main(leasehold_demo::Demo),
    }
}
