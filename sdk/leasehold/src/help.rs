//! The examples in `--help`.

/// A command shows those that start with its name.
const EXAMPLES: &str = r#"dev
dev --data my-world --workers 4 --world world.toml
dev --listen 127.0.0.1:8800 --api-listen 127.0.0.1:8801
store --data my-world --listen 127.0.0.1:7710
coordinator --etcd http://127.0.0.1:2379 --store http://127.0.0.1:7710 --listen 127.0.0.1:7720
worker --etcd http://127.0.0.1:2379 --store http://127.0.0.1:7710 --listen 127.0.0.1:7730
worker --etcd http://127.0.0.1:2379 --store postgres://127.0.0.1/world --listen 127.0.0.1:7731
gateway --etcd http://127.0.0.1:2379
world check world.toml
token --player ada --valid-for 1h
token --access read --valid-for 90d
completions bash > ~/.local/share/bash-completion/completions/PROGRAM
completions zsh > ~/.zfunc/_PROGRAM
completions fish > ~/.config/fish/completions/PROGRAM.fish
backup world.backup
backup rescued.backup --rescue copy-of-my-world
restore world.backup --data my-world
restore world.backup --store postgres://127.0.0.1/world
export --output world.jsonl
export world.backup
status
status --server http://127.0.0.1:8801 --json
leases
drain worker-2
drain worker-2 --undo
regions
regions castle
regions retry castle
regions barrier castle
demand castle --tier full --timeout 30s
demand wilderness --tier full --chunk -3,4 --chunk -3,5
audit
entities --player guest:ada
entities --kind villager --chunk -3,4 --json
maps
time show
time skip 12 --force
time abort
time speed 60
send player/guest:ada '{"grant":{"ore":5}}' --key order-1041
kick guest:ada --reason spam
ban guest:ada --for 2d --reason cheating
unban guest:ada
bans
zone village
unpark
state get -3,4 9
state set -3,4 9 5 --payload hello --ttl 10m
state clear -3,4 9
state cas -3,4 9 --expect none --to 5
state cas -3,4 9 --expect-version 12 --to none
state list overworld/-3,4
state watch -3,4 --json
state apply changes.jsonl
bench cas --in-flight 1024 --seconds 10
bench fanout --url ws://127.0.0.1:7700 --scenario crowd --clients 200"#;

/// For the program as a whole.
const FIRST_STEPS: [&str; 3] = ["dev", "status", "state set --help"];

/// `program` is the name that a game's own binary goes by.
pub fn with_examples(command: clap::Command, program: &str) -> clap::Command {
    shown(command, program, &FIRST_STEPS).mut_subcommands(|command| add_to(command, program, ""))
}

fn add_to(command: clap::Command, program: &str, parents: &str) -> clap::Command {
    let path = format!("{parents}{} ", command.get_name());
    let examples = Vec::from_iter(EXAMPLES.lines().filter(|line| format!("{line} ").starts_with(&path)));
    shown(command, program, &examples).mut_subcommands(|command| add_to(command, program, &path))
}

fn shown(command: clap::Command, program: &str, examples: &[&str]) -> clap::Command {
    if examples.is_empty() {
        return command;
    }
    let lines = examples.iter().map(|line| format!("\n  {program} {}", line.replace("PROGRAM", program)));
    let more = command.get_after_help().map(|more| format!("\n\n{more}")).unwrap_or_default();
    command.after_help(format!("Examples:{}{more}", String::from_iter(lines)))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, error::ErrorKind};

    use super::*;
    use crate::command_line::Command;

    fn check(command: &clap::Command) {
        let (name, help) = (command.get_name(), command.get_after_help().map(ToString::to_string));
        let help = help.unwrap_or_default();
        let examples = Vec::from_iter(help.lines().filter(|line| line.starts_with("  leasehold ")));
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let words = example.split_whitespace().take_while(|word| *word != ">");
            let parsed = Command::command().try_get_matches_from(words.map(|word| word.trim_matches('\'')));
            assert!(parsed.err().is_none_or(|error| error.kind() == ErrorKind::DisplayHelp), "{example}");
        }
        for argument in command.get_arguments() {
            let is_explained = argument.get_help().is_some() || !argument.get_possible_values().is_empty();
            assert!(is_explained, "{name} does not explain {}", argument.get_id());
        }
        command.get_subcommands().for_each(check);
    }

    #[test]
    fn each_command_explains_its_arguments_and_has_examples_that_parse() {
        check(&with_examples(Command::command(), "leasehold"));
    }
}
