//! Players take turns to speak in channels whose members are spread over the world.

use std::collections::HashMap;

use futures::try_join;
use leasehold_tests::Cluster;

use crate::features::{
    crowd::{Crowd, News},
    game::{Event, Input},
    measure::{Load, Scale, WORK, Work, paced},
};

const CHANNEL_MEMBERS: usize = 10;
const LINES_PER_USUAL_PLAYER: usize = 15;

pub struct Chat {
    crowd: Crowd,
    lines: usize,
}

impl Chat {
    fn speaker(&self, line: usize) -> usize {
        line % self.crowd.members.len()
    }

    fn channel(&self, player: usize) -> usize {
        player % (self.crowd.members.len() / CHANNEL_MEMBERS)
    }
}

impl Load for Chat {
    async fn prepare(world: &Cluster, Scale { size, usual }: Scale) -> anyhow::Result<Self> {
        let players = size.next_multiple_of(CHANNEL_MEMBERS);
        let chat = Self { crowd: Crowd::join(world, players).await?, lines: usual * LINES_PER_USUAL_PLAYER };
        (0..players)
            .for_each(|player| chat.crowd.send(player, Input::Join(chat.channel(player).to_string())));
        for _ in 0..players {
            let heard = chat.crowd.hear().await?;
            let News::Reply(Event::Joined) = heard.news else { return Err(heard.unexpected()) };
        }
        Ok(chat)
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        let say = async |line| {
            let speaker = self.speaker(line);
            self.crowd.send(speaker, Input::Say { channel: self.channel(speaker).to_string(), line });
            Ok(())
        };
        let listen = async {
            let mut delivered = HashMap::new();
            while delivered.len() < self.lines * CHANNEL_MEMBERS {
                let heard = self.crowd.hear().await?;
                let News::Event(Event::Line(line)) = heard.news else { return Err(heard.unexpected()) };
                let is_member = self.channel(heard.player) == self.channel(self.speaker(line));
                if !is_member || delivered.insert((line, heard.player), heard.at).is_some() {
                    return Err(heard.unexpected());
                }
            }
            Ok(delivered)
        };
        let converse = async {
            let (said, delivered) = try_join!(paced(self.lines, WORK, say), listen)?;
            Ok(delivered.into_iter().map(|((line, _), at)| at - said[line]).collect())
        };
        Work::time(world, converse).await
    }

    async fn check(&mut self, _: &Cluster) -> anyhow::Result<()> {
        self.crowd.require_silence()
    }
}
