//! `kick`, `ban`, `unban` and `bans`.

use std::{
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use clap::Args;
use futures::TryStreamExt;
use leasehold_client::{Ban, Servers, UtcMillis};
use serde_json::json;

use crate::output::{Output, Wide, date, plain, table};

#[derive(Debug, Args)]
pub struct Target {
    /// A guest's name starts with "guest:"
    player: String,
    /// The player is shown this
    #[arg(long, default_value = "by an operator")]
    reason: String,
}

fn confirm(output: Output, verb: &str, player: &str) -> anyhow::Result<ExitCode> {
    output.say(&json!({ verb: player }), &format!("{} is {verb}", plain(player)))?;
    Ok(ExitCode::SUCCESS)
}

pub async fn kick(servers: &Servers, target: Target, output: Output) -> anyhow::Result<ExitCode> {
    servers.kick(&target.player, &target.reason).await?;
    confirm(output, "kicked", &target.player)
}

pub async fn ban(
    servers: &Servers,
    target: Target,
    time: Option<Duration>,
    output: Output,
) -> anyhow::Result<ExitCode> {
    servers.ban(&target.player, &target.reason, time).await?;
    confirm(output, "banned", &target.player)
}

pub async fn unban(servers: &Servers, player: &str, output: Output) -> anyhow::Result<ExitCode> {
    servers.unban(player).await?;
    confirm(output, "unbanned", player)
}

pub async fn list(servers: &Servers, output: Output) -> anyhow::Result<ExitCode> {
    let mut bans: Vec<Ban> = servers.bans().await?.try_collect().await?;
    bans.sort_unstable_by(|a, b| a.player.cmp(&b.player));
    let mut stdout = io::stdout().lock();
    if output.json {
        for Ban { player, reason, until_ms } in bans {
            writeln!(
                stdout,
                "{}",
                json!({ "player": player, "reason": reason, "until_ms": until_ms.map(Wide) })
            )?;
        }
    } else {
        let until = |ban: &Ban| ban.until_ms.map_or_else(|| "lifted".into(), |ms| date(UtcMillis(ms)));
        let rows = bans.iter().map(|ban| [plain(&ban.player), until(ban), plain(&ban.reason)]);
        writeln!(stdout, "{}", table(["PLAYER", "UNTIL", "REASON"], rows))?;
    }
    Ok(ExitCode::SUCCESS)
}
