//! Connected players, each of whom reads every frame all the time.

use std::{collections::HashMap, time::Instant};

use anyhow::{Context, bail};
use futures::{StreamExt, stream};
use leasehold_client::{EntityId, Login, PlayError, Player, SceneEvent};
use leasehold_tests::{Cluster, PATIENCE};
use tokio::{
    sync::{
        Mutex,
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    },
    task::JoinSet,
    time::timeout,
};

use super::game::{Event, Input, guest_name};

const LOGINS_IN_FLIGHT: usize = 128;

#[derive(Debug)]
pub enum News {
    Event(Event),
    Reply(Event),
    Shown { address: String, json: String },
    Ended(anyhow::Error),
}

#[derive(Debug)]
pub struct Heard {
    pub player: usize,
    pub at: Instant,
    pub news: News,
}

pub struct Member {
    /// As the server knows it.
    pub name: String,
    pub avatar: EntityId,
    inputs: UnboundedSender<Input>,
}

pub struct Crowd {
    pub members: Vec<Member>,
    heard: Mutex<UnboundedReceiver<Heard>>,
    _connections: JoinSet<()>,
}

impl Crowd {
    /// They stand in a square, at the same density whatever their number.
    pub async fn join(world: &Cluster, count: usize) -> anyhow::Result<Self> {
        Self::join_apart(world, count, 1).await
    }

    /// They stand `stride` places of the grid apart.
    pub async fn join_apart(world: &Cluster, count: usize, stride: usize) -> anyhow::Result<Self> {
        let ((report, heard), side) = (unbounded_channel(), count.isqrt());
        let (mut members, mut connections) = (Vec::new(), JoinSet::new());
        let log_in = async |index| {
            let name = guest_name(index % side * stride, index / side * stride);
            let mut player = Player::join(&world.player_urls[0], Login::guest(&name)).await?;
            while player.scene().avatar().is_none() {
                player.next().await?;
            }
            Ok::<_, PlayError>((name, player))
        };
        let mut logins = stream::iter(0..count).map(log_in).buffered(LOGINS_IN_FLIGHT);
        while let Some((name, player)) = logins.next().await.transpose()? {
            let avatar = player.scene().avatar().context("the avatar is not in view")?.id;
            let ((inputs, to_send), report, index) = (unbounded_channel(), report.clone(), members.len());
            members.push(Member { name: format!("guest:{name}"), avatar, inputs });
            connections.spawn(async move {
                let tell = |news| _ = report.send(Heard { player: index, at: Instant::now(), news });
                if let Err(error) = play(player, to_send, tell).await {
                    tell(News::Ended(error));
                }
            });
        }
        Ok(Self { members, heard: Mutex::new(heard), _connections: connections })
    }

    /// If the player's session has ended, that comes as news.
    pub fn send(&self, player: usize, input: Input) {
        self.members[player].inputs.send(input).ok();
    }

    pub async fn hear(&self) -> anyhow::Result<Heard> {
        let heard = timeout(PATIENCE, self.heard.lock().await.recv()).await;
        heard.context("the players still lack something")?.context("no player is left")
    }

    pub fn require_silence(&mut self) -> anyhow::Result<()> {
        match self.heard.get_mut().try_recv() {
            Ok(heard) => Err(heard.unexpected()),
            Err(_) => Ok(()),
        }
    }
}

impl Heard {
    pub fn unexpected(&self) -> anyhow::Error {
        anyhow::anyhow!("player {} should not have heard {:?}", self.player, self.news)
    }
}

async fn play(
    mut player: Player,
    mut to_send: UnboundedReceiver<Input>,
    tell: impl Fn(News),
) -> anyhow::Result<()> {
    let mut shown = HashMap::new();
    loop {
        let events = tokio::select! {
            events = player.next() => events?,
            input = to_send.recv() => {
                let Some(input) = input else { return Ok(()) };
                player.send(&input).await?;
                continue;
            }
        };
        if player.connections() > 1 {
            bail!("the connection dropped");
        }
        for event in events {
            match event {
                SceneEvent::Game(json) => tell(News::Event(serde_json::from_str(&json)?)),
                SceneEvent::Reply(_, json) => tell(News::Reply(serde_json::from_str(&json)?)),
                _ => {}
            }
        }
        for (address, json) in &player.scene().shown {
            if shown.get(address) != Some(json) {
                shown.insert(address.clone(), json.clone());
                tell(News::Shown { address: address.clone(), json: json.clone() });
            }
        }
    }
}
