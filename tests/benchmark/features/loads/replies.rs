//! Players take turns to send an input that the game answers.

use std::collections::HashMap;

use futures::try_join;
use leasehold_tests::Cluster;

use crate::features::{
    crowd::{Crowd, News},
    game::{Event, Input},
    measure::{Load, Scale, WORK, Work, paced},
};

const INPUTS_PER_USUAL_PLAYER: usize = 30;

pub struct Replies {
    crowd: Crowd,
    inputs: usize,
}

impl Load for Replies {
    async fn prepare(world: &Cluster, Scale { size, usual }: Scale) -> anyhow::Result<Self> {
        Ok(Self { crowd: Crowd::join(world, size).await?, inputs: usual * INPUTS_PER_USUAL_PLAYER })
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        let asker = |number| number % self.crowd.members.len();
        let ask = async |number| {
            self.crowd.send(asker(number), Input::Echo(number));
            Ok(())
        };
        let listen = async {
            let mut answered = HashMap::new();
            while answered.len() < self.inputs {
                let heard = self.crowd.hear().await?;
                let News::Reply(Event::Echo(number)) = heard.news else { return Err(heard.unexpected()) };
                if heard.player != asker(number) || answered.insert(number, heard.at).is_some() {
                    return Err(heard.unexpected());
                }
            }
            Ok(answered)
        };
        let converse = async {
            let (asked, answered) = try_join!(paced(self.inputs, WORK, ask), listen)?;
            Ok(answered.into_iter().map(|(number, at)| at - asked[number]).collect())
        };
        Work::time(world, converse).await
    }

    async fn check(&mut self, _: &Cluster) -> anyhow::Result<()> {
        self.crowd.require_silence()
    }
}
