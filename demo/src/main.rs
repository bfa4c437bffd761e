fn main() -> std::process::ExitCode {
    leasehold::main(leasehold_demo::Demo)
}
