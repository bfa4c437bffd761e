//! `send`.

use std::process::ExitCode;

use anyhow::anyhow;
use clap::Args;
use leasehold_client::Servers;
use serde_json::{Value, json};

use crate::output::{Output, plain};

#[derive(Debug, Args)]
pub struct Options {
    /// A chunk, region/NAME, record/KIND/KEY, entity/ID or player/NAME. A guest's name starts with "guest:"
    #[arg(allow_hyphen_values = true)]
    address: String,
    /// The request, such as '{"grant": {"ore": 5}}'
    #[arg(value_name = "JSON", allow_hyphen_values = true, value_parser = |text: &str| text.parse::<Value>())]
    request: Value,
    /// For call_key_days (7), the same request under this key gets the first reply and does nothing
    #[arg(long)]
    key: Option<String>,
}

pub async fn run(servers: &Servers, options: Options, output: Output) -> anyhow::Result<ExitCode> {
    let reply = servers.send(&options.address, &options.request.to_string(), options.key.as_deref()).await?;
    let reply: Value =
        reply.map_err(|reason| anyhow!("the request is refused: {}", plain(&reason)))?.parse()?;
    output.say(&json!({ "reply": reply }), &plain(&reply.to_string()))?;
    Ok(ExitCode::SUCCESS)
}
