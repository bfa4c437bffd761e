use std::{
    env,
    io::{self, Write},
    path::Path,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use clap::{CommandFactory, FromArgMatches, Parser};
use leasehold_game::erased::Rules;

#[cfg(feature = "etcd")]
use crate::cluster_roles;
use crate::{backup, credentials::TokenCommand, dev, help, world_file};

/// A server for persistent game worlds too big for one process
#[derive(Debug, Parser)]
#[command(name = "leasehold", version)]
#[command(
    after_help = "Each option also reads LEASEHOLD_<OPTION>. Exit status: 0 done, 1 failed, 2 wrong usage, 3 conflict."
)]
pub enum Command {
    /// Run a whole world in this process
    Dev(dev::Options),
    New(leasehold_cli::NewGame),
    #[cfg(feature = "etcd")]
    #[command(flatten)]
    Role(cluster_roles::Role),
    /// Work with world files
    #[command(subcommand)]
    World(world_file::Command),
    /// Make a token for a player, or for the API and the dashboard. Needs no server
    Token(TokenCommand),
    /// Print a script that completes commands and options in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    #[command(flatten)]
    Backup(backup::Command),
    #[command(flatten)]
    Client(leasehold_cli::Command),
}

fn with_environment(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_environment).mut_args(|option| match option.get_long() {
        Some(name) => {
            let variable = format!("LEASEHOLD_{}", name.to_uppercase().replace('-', "_"));
            option.env(variable).hide_env_values(true)
        }
        None => option,
    })
}

/// A game's own binary has a name of its own.
fn program() -> String {
    let path = env::args_os().next().unwrap_or_default();
    Path::new(&path).file_stem().and_then(|name| name.to_str()).unwrap_or("leasehold").into()
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // clap_complete's script for bash completes no subcommand of a program that has a hyphen in its name.
    let name = if shell == clap_complete::Shell::Bash { "NAMEOFPROGRAM".into() } else { program() };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), &name, &mut script);
    io::stdout().write_all(String::from_utf8(script)?.replace(&name, &program()).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

pub fn main(rules: Arc<dyn Rules>) -> ExitCode {
    let matches = with_environment(help::with_examples(Command::command(), &program())).get_matches();
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let role = matches.subcommand_name().unwrap_or_default();
    run(command, role, rules).unwrap_or_else(|error| {
        error.downcast_ref::<clap::Error>().map(clap::Error::exit);
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command, role: &str, rules: Arc<dyn Rules>) -> anyhow::Result<ExitCode> {
    // A client does one thing at a time, and handing work between threads would only slow it.
    let mut runtime = match command {
        Command::Client(_) => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let runtime = runtime.enable_all().build()?;
    let ended = runtime.block_on(async {
        match command {
            Command::Client(command) => command.run().await,
            Command::Completions { shell } => print_completions(shell),
            Command::Backup(command) => command.run().await,
            Command::World(command) => command.run(&*rules),
            Command::Token(command) => command.run(),
            Command::New(command) => command.run(),
            Command::Dev(options) => {
                options.observing.clone().serve(role, |life| dev::run(options, rules, life)).await
            }
            #[cfg(feature = "etcd")]
            Command::Role(options) => options.observing().serve(role, |life| options.run(rules, life)).await,
        }
    });
    runtime.shutdown_timeout(Duration::from_secs(5));
    ended
}
