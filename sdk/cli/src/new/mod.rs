//! `leasehold new`.

mod source;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, bail};
use clap::Args;
use source::Source;

const NAME_BYTES: usize = 64;
/// Cargo has folders of these names beside a binary, or the game depends on a crate of that name.
const TAKEN_NAMES: [&str; 5] = ["build", "deps", "examples", "incremental", "serde"];

macro_rules! template {
    ($path:literal) => {
        template!($path, $path)
    };
    ($path:literal, $stored:literal) => {
        ($path, include_str!(concat!("../../template/", $stored)))
    };
}

/// `cargo package` leaves out a folder that has a `Cargo.toml`, and obeys a `.gitignore`.
const TEMPLATE: [(&str, &str); 13] = [
    template!("Cargo.toml", "Cargo.toml.in"),
    template!(".gitignore", "ignore"),
    template!(".dockerignore", "ignore"),
    template!("Dockerfile"),
    template!("README.md"),
    template!("src/lib.rs"),
    template!("src/main.rs"),
    template!("tests/picking.rs"),
    template!("values.yaml"),
    template!("web/game.js"),
    template!("web/index.html"),
    template!("web/style.css"),
    template!("world.toml"),
];

/// Make a small game of your own, with a page and a test. Needs no server
#[derive(Debug, Args)]
#[command(after_help = "\
The game depends on the checkout or the git commit that this binary was built from, unless told otherwise.

Examples:
  leasehold new orchard
  leasehold new orchard --checkout ~/leasehold
  leasehold new orchard --git https://git.example/leasehold --rev v0.1.0")]
pub struct NewGame {
    /// Of its folder, crate, binary and image
    #[arg(value_parser = check_name)]
    name: String,
    /// Depend on Leasehold's source in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    checkout: Option<PathBuf>,
    /// Depend on Leasehold's source in this repository
    #[arg(long, value_name = "URL", value_parser = source::check_url)]
    git: Option<String>,
    /// A commit or tag of that repository [default: its default branch]
    #[arg(long, requires = "git")]
    rev: Option<String>,
}

fn check_name(name: &str) -> Result<String, String> {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    let starts_well = name.starts_with(|first: char| first.is_ascii_lowercase());
    if !starts_well || name.len() > NAME_BYTES || !name.split(['-', '_']).all(is_word) {
        Err(format!(
            "use up to {NAME_BYTES} of a-z and 0-9, with a letter first and '-' or '_' between words, such as my-game"
        ))
    } else if TAKEN_NAMES.contains(&name) || name.split(['-', '_']).next() == Some("leasehold") {
        Err("Cargo or one of the game's dependencies uses that name; choose another".into())
    } else {
        Ok(name.into())
    }
}

fn write_game(folder: &Path, name: &str, source: &Source) -> anyhow::Result<()> {
    match fs::read_dir(folder).map(|mut entries| entries.next().is_some()) {
        Ok(true) => bail!("the folder is not empty; choose another name, or move it away"),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
        _ => {}
    }
    let blanks = [
        ("name", name.into()),
        ("leasehold", source.dependency("sdk/leasehold")?),
        ("testkit", source.dependency("sdk/testkit")?),
    ];
    for (path, text) in TEMPLATE {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().expect("it is in the folder"))?;
        fs::write(path, fill(text, &blanks))?;
    }
    Ok(())
}

/// In one pass, so that what is filled in is not read as a blank.
fn fill(text: &str, blanks: &[(&str, String)]) -> String {
    let fill_piece = |piece: &str| {
        let filled = blanks.iter().find_map(|(blank, value)| {
            Some(format!("{value}{}", piece.strip_prefix(blank)?.strip_prefix("}}")?))
        });
        filled.unwrap_or_else(|| piece.into())
    };
    text.split("{{").map(fill_piece).collect()
}

impl NewGame {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self { name, checkout, git, rev } = self;
        let source = match (checkout, git) {
            (Some(folder), _) => Source::checkout(&folder)?,
            (None, Some(url)) => Source::Git { url, rev },
            (None, None) => Source::of_this_binary()?,
        };
        write_game(Path::new(&name), &name, &source)
            .with_context(|| format!("cannot make a game in ./{name}"))?;
        writeln!(
            io::stdout(),
            "Made ./{name}, on Leasehold from {source}. The first build takes some minutes.\n\n  \
             cd {name}\n  cargo run -- dev    # play at http://127.0.0.1:7700\n  cargo test"
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_must_suit_cargo_and_docker() {
        for good in ["orchard", "my-game", "my_game2", "game", "leaseholders"] {
            assert_eq!(check_name(good).as_deref(), Ok(good));
        }
        let long = "a".repeat(NAME_BYTES + 1);
        for bad in ["", "My", "2go", "a b", "../up", "a/b", ".", "a-", "a--b", "é", "a\"", &long] {
            assert!(check_name(bad).unwrap_err().contains("such as my-game"), "{bad}");
        }
        for taken in ["build", "serde", "leasehold", "leasehold-game"] {
            assert!(check_name(taken).unwrap_err().contains("choose another"), "{taken}");
        }
    }

    #[test]
    fn a_game_is_written_only_into_an_empty_folder_and_its_source_stays_text() {
        let (folder, url) = (tempfile::tempdir().unwrap(), "file:///a \"b'/{{testkit}}\\");
        let source = Source::Git { url: url.into(), rev: Some("v1".into()) };
        write_game(folder.path(), "orchard", &source).unwrap();
        let read = |path| fs::read_to_string(folder.path().join(path)).unwrap();
        let manifest: toml::Table = read("Cargo.toml").parse().unwrap();
        assert_eq!(manifest["dependencies"]["leasehold"]["git"].as_str(), Some(url));
        assert_eq!(manifest["dev-dependencies"]["leasehold-testkit"]["rev"].as_str(), Some("v1"));
        assert!(read("src/lib.rs").lines().count() < 100);

        let refusal = write_game(folder.path(), "other", &source).unwrap_err();
        assert!(refusal.to_string().contains("not empty") && read("README.md").starts_with("# orchard"));
        assert!(write_game(&folder.path().join("README.md"), "other", &source).is_err());
    }
}
