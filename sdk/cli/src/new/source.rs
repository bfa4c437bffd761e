//! Where a new game gets Leasehold's crates.

use std::{
    env, fmt, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

#[derive(Debug, PartialEq)]
pub enum Source {
    Checkout(PathBuf),
    Git { url: String, rev: Option<String> },
}

pub fn check_url(url: &str) -> Result<String, &'static str> {
    let refusal = "Cargo needs a whole URL, such as https://host/path, ssh://git@host/path or file:///path";
    url.contains("://").then(|| url.into()).ok_or(refusal)
}

impl Source {
    pub fn checkout(folder: &Path) -> anyhow::Result<Self> {
        let has_crates = folder.join("sdk/leasehold/Cargo.toml").is_file();
        ensure!(has_crates, "{} is no checkout of Leasehold: it has no sdk/leasehold", folder.display());
        Ok(Self::Checkout(folder.canonicalize()?))
    }

    pub fn of_this_binary() -> anyhow::Result<Self> {
        // `cargo install --git` builds in a cache that Cargo clears, and notes the URL beside its `bin`.
        let notes = env::current_exe()?.ancestors().nth(2).map(|root| root.join(".crates.toml"));
        if let Some(git) = notes.and_then(|notes| Self::installed(&fs::read_to_string(notes).ok()?)) {
            return Ok(git);
        }
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        Self::checkout(&built_in).ok().context(
            "the source that this binary was built from is not here; name it with --checkout DIR or --git URL",
        )
    }

    /// Reads the key `leasehold-demo VERSION (git+URL?QUERY#COMMIT)`.
    fn installed(notes: &str) -> Option<Self> {
        let notes = notes.parse::<toml::Table>().ok()?;
        let key = notes.get("v1")?.as_table()?.keys().find(|key| key.starts_with("leasehold-demo "))?;
        let (url, commit) = key.split_once(" (git+")?.1.strip_suffix(')')?.rsplit_once('#')?;
        Some(Self::Git { url: url.split('?').next()?.into(), rev: Some(commit.into()) })
    }

    /// The keys in `Cargo.toml` for the crate in this folder of the repository.
    pub fn dependency(&self, folder: &str) -> anyhow::Result<String> {
        let pair = |key: &str, text: &str| format!("{key} = {}", toml::Value::from(text));
        Ok(match self {
            Self::Checkout(root) => {
                pair("path", root.join(folder).to_str().context("the path is not UTF-8")?)
            }
            Self::Git { url, rev: None } => pair("git", url),
            Self::Git { url, rev: Some(rev) } => format!("{}, {}", pair("git", url), pair("rev", rev)),
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checkout(root) => root.display().fmt(f),
            Self::Git { url, .. } => url.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_the_installed_commit_or_else_this_checkout() {
        let notes = |source| format!("[v1]\n\"leasehold-demo 0.1.0 ({source})\" = [\"leasehold\"]");
        assert_eq!(
            Source::installed(&notes("git+https://git.example/leasehold?tag=v1#0a1b")),
            Some(Source::Git { url: "https://git.example/leasehold".into(), rev: Some("0a1b".into()) })
        );
        assert_eq!(Source::installed(&notes("path+file:///leasehold/demo")), None);
        let Source::Checkout(root) = Source::of_this_binary().unwrap() else { panic!("it is not installed") };
        assert!(root.join("sdk/testkit/Cargo.toml").is_file());
        assert!(Source::checkout(&root.join("sdk")).unwrap_err().to_string().contains("no checkout"));
    }
}
