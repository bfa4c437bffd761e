//! Makes the tutorial's edits to a new game.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use xshell::Shell;

/// A `diff` block edits the file that its first line names, and a `rust` block is the whole of one.
pub fn follow(shell: &Shell, game: &Path) -> anyhow::Result<()> {
    let page = shell.read_file("docs/tutorial.md")?;
    for block in page.split("```").skip(1).step_by(2) {
        match *Vec::from_iter(block.splitn(3, '\n')) {
            ["sh", ..] => {}
            ["rust", title, code] if let Some(file) = title.strip_prefix("// ") => {
                shell.write_file(game.join(file), code)?;
            }
            ["diff", title, hunks] if let Some(file) = title.strip_prefix("--- ") => {
                let edited = hunks.split("@@\n").try_fold(shell.read_file(game.join(file))?, edit);
                shell
                    .write_file(game.join(file), edited.with_context(|| format!("the tutorial's {file}"))?)?;
            }
            _ => bail!("this block of the tutorial names no file:\n{block}"),
        }
    }
    Ok(())
}

fn edit(text: String, hunk: &str) -> anyhow::Result<String> {
    let without = |mark| {
        let lines = hunk.lines().filter(|line| !line.starts_with(mark));
        String::from_iter(lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())))
    };
    let (before, after) = (without('+'), without('-'));
    ensure!(text.matches(&before).count() == 1, "this is not there just once:\n{before}");
    Ok(text.replace(&before, &after))
}
