//! A pod that uses the world as players and services do. It answers each line of JSON with another.

mod bots;
mod handshake;
mod load;

use std::{
    io::{self, Write},
    net::SocketAddr,
};

use anyhow::{Context, anyhow};
pub use bots::BOTS;
pub use load::Figures;
use load::Load;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::namespace::{Background, Namespace, PATIENCE};

#[derive(Serialize, Deserialize)]
pub struct Entrance {
    pub api: String,
    pub play: String,
    pub api_token: String,
    pub player_tokens: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Start(Entrance),
    /// Waits until all of the load has moved on, and gives the [`Figures`] since the last time.
    Advance,
    Stop,
    /// Compares the world with what was acknowledged before the stop.
    Verify,
    /// Plays through this one gateway until the avatar is in the world.
    LogIn {
        address: SocketAddr,
        token: String,
    },
    /// Whether a server has this certificate. It is an error if it admits a client that has none.
    Shows {
        address: SocketAddr,
        name: String,
        authority: String,
        certificate: String,
    },
}

/// The test's end of the conversation.
pub struct Probe(Background);

impl Probe {
    pub fn start(namespace: &Namespace, image: &str) -> anyhow::Result<Self> {
        let manifest = include_str!("pod.yaml").replace("IMAGE", &json!(image).to_string());
        namespace.kubectl("create --filename=-").stdin(manifest).read()?;
        namespace
            .kubectl(&format!("wait pod/probe --for=condition=Ready --timeout={}s", PATIENCE.as_secs()))
            .read()?;
        Background::start(namespace.kubectl("attach probe --stdin --quiet")).map(Self)
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> anyhow::Result<T> {
        writeln!(self.0.0.stdin.as_ref().expect("it is piped"), "{}", json!(request))?;
        let answer: Result<T, String> =
            serde_json::from_str(&self.0.read_line().context("the probe has stopped")?)?;
        answer.map_err(|error| anyhow!(error))
    }
}

/// The pod's end.
pub fn serve() -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let mut load = None;
    for line in io::stdin().lines() {
        let request = serde_json::from_str(&line?)?;
        let answer = runtime.block_on(async { timeout(PATIENCE, answer(request, &mut load)).await? });
        println!("{}", json!(answer.map_err(|error| format!("{error:#}"))));
    }
    Ok(())
}

async fn answer(request: Request, load: &mut Option<Load>) -> anyhow::Result<Value> {
    Ok(match (request, load) {
        (Request::Start(entrance), load) => {
            load.insert(Load::start(entrance).await?).advance().await?;
            Value::Null
        }
        (Request::Shows { address, name, authority, certificate }, _) => {
            json!(handshake::shows(address, name, &authority, &certificate).await?)
        }
        (Request::LogIn { address, token }, _) => json!(bots::log_in(address, &token).await?),
        (_, None) => anyhow::bail!("the load has not started"),
        (Request::Advance, Some(load)) => json!(load.advance().await?),
        (Request::Stop, Some(load)) => json!(load.stop().await?),
        (Request::Verify, Some(load)) => json!(load.verify().await?),
    })
}
