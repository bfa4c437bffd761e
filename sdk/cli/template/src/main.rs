fn main() -> std::process::ExitCode {
    leasehold::main(game::Rules)
}
