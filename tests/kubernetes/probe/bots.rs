//! Players of the demo. Some stand in the village and pass ore round a ring, a unit with each input, so that an
//! input which is lost or repeated shows in a pack. The others walk to and fro over a chunk border.

use std::net::SocketAddr;

use anyhow::{Context, anyhow, ensure};
use futures::future::try_join_all;
use leasehold_client::{DVec3, EntityId, Login, PlayError, Player, Servers};
use leasehold_demo::{Input, Pack};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    Entrance,
    load::{Board, PACE, Progress},
};

pub const BOTS: usize = 8;
const GIVERS: usize = 4;
const ORE: u64 = 1_000_000;
const TURNING_POINTS: [DVec3; 2] = [DVec3::new(74.0, 0.0, 33.0), DVec3::new(54.0, 0.0, 33.0)];

pub struct Bot {
    index: usize,
    player: Player,
    gives_to: Option<EntityId>,
    turns: usize,
}

async fn join(entrance: &Entrance) -> anyhow::Result<Vec<Player>> {
    // A Service leads to a pod only a moment after that is ready.
    let join = async |token| loop {
        match Player::join(&entrance.play, Login::token(token)).await {
            Err(PlayError::Unreachable(_)) => sleep(PACE).await,
            joined => break joined,
        }
    };
    Ok(try_join_all(entrance.player_tokens.iter().map(|token| join(token.as_str()))).await?)
}

pub async fn log_in(gateway: SocketAddr, token: &str) -> anyhow::Result<()> {
    let mut player = Player::join(&format!("ws://{gateway}"), Login::token(token)).await?;
    while player.scene().avatar().is_none() {
        player.next().await?;
    }
    Ok(())
}

pub async fn gather(entrance: &Entrance, servers: &Servers) -> anyhow::Result<Vec<Bot>> {
    let players = join(entrance).await?;
    let joined = Vec::from_iter(players.iter().filter_map(|player| player.scene().joined.clone()));
    for giver in &joined[..GIVERS] {
        let grant = json!({ "grant": { "ore": ORE } }).to_string();
        servers
            .send(&format!("player/{}", giver.player), &grant, None)
            .await?
            .map_err(|refusal| anyhow!(refusal))?;
    }
    let gives_to = |index: usize| (index < GIVERS).then(|| EntityId(joined[(index + 1) % GIVERS].avatar));
    let bot = |(index, player)| Bot { index, player, gives_to: gives_to(index), turns: 0 };
    Ok(players.into_iter().enumerate().map(bot).collect())
}

impl Bot {
    /// Gives how often it turned round.
    pub async fn play(mut self, board: Board) -> anyhow::Result<usize> {
        let session =
            |player: &Player| player.scene().joined.as_ref().map(|joined| (joined.session, joined.avatar));
        let first = session(&self.player);
        while !board.lock().is_stopping {
            let (input, started, connections) = (self.decide(), Instant::now(), self.player.connections());
            let number = self.player.send(&input).await?;
            while self.player.scene().committed < number {
                self.player.next().await.with_context(|| format!("bot {} is lost", self.index))?;
            }
            ensure!(session(&self.player) == first, "bot {} has a new session", self.index);
            {
                let Progress { figures, inputs, .. } = &mut *board.lock();
                inputs[self.index] += 1;
                figures.inputs += 1;
                figures.longest_input = figures.longest_input.max(started.elapsed());
                figures.reconnections += self.player.connections() - connections;
            }
            sleep(PACE).await;
        }
        Ok(self.turns)
    }

    fn decide(&mut self) -> Input {
        if let Some(to) = self.gives_to {
            return Input::Give { to, ore: 1 };
        }
        let goal = TURNING_POINTS[self.turns % 2];
        let way = self.player.scene().avatar().map(|avatar| goal - avatar.pose.position());
        self.turns += usize::from(way.is_some_and(|way| way.length() < 4.0));
        let DVec3 { x, z, .. } = way.unwrap_or_default().normalize_or_zero();
        // It sways, to get past whatever it walks into.
        Input::Move { x, z: z + rand::random_range(-0.7..0.7) }
    }
}

/// Logs in anew, and counts the ore.
pub async fn verify(entrance: &Entrance, inputs: [u64; BOTS]) -> anyhow::Result<()> {
    for (index, player) in join(entrance).await?.iter_mut().enumerate().take(GIVERS) {
        while player.scene().private_json.is_none() {
            player.next().await?;
        }
        let ore =
            serde_json::from_str::<Pack>(player.scene().private_json.as_deref().unwrap_or_default())?.ore;
        let due = ORE - inputs[index] + inputs[(index + GIVERS - 1) % GIVERS];
        ensure!(ore == due, "bot {index} has {ore} ore, and should have {due}");
    }
    Ok(())
}
