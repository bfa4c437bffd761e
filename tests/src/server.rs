//! The `leasehold` binary as the tests run it: with the demo, or with the game that they can command.

fn main() -> std::process::ExitCode {
    match std::env::var_os(leasehold_tests::yard::VARIABLE) {
        Some(_) => leasehold::main(leasehold_tests::yard::Yard),
        None => leasehold::main(leasehold_demo::Demo),
    }
}
