//! Players deposit into chests in turn. Each is a record that is shown to two players.

use std::{collections::HashMap, time::Instant};

use anyhow::ensure;
use futures::try_join;
use leasehold::{Address, Name, RecordId};
use leasehold_tests::Cluster;

use crate::features::{
    crowd::{Crowd, News},
    game::{Input, Message},
    measure::{GROWTH, Load, Scale, WORK, Work, claims, paced},
};

const CHESTS_PER_PLAYER: usize = 4;
const VIEWERS: usize = 2;

pub struct Records {
    crowd: Crowd,
    chests: Vec<RecordId>,
    by_address: HashMap<String, usize>,
    deposits: usize,
}

/// By chest and viewer, when each balance from 1 up was first shown or passed.
type Sightings = HashMap<(usize, usize), Vec<Instant>>;

impl Records {
    /// The first is the one who deposits.
    fn viewers(&self, chest: usize) -> [usize; VIEWERS] {
        let players = self.crowd.members.len();
        [chest % players, (chest + players / 2) % players]
    }

    fn tell(&self, chest: usize, message: Message) {
        self.crowd.send(self.viewers(chest)[0], Input::Tell(self.chests[chest], message));
    }

    /// Until the viewers have seen `deposits` more, dealt out over the chests in turn.
    async fn watch(&self, seen: &mut Sightings, deposits: usize) -> anyhow::Result<()> {
        let mut lacking = deposits * VIEWERS;
        let most = 1 + self.deposits.div_ceil(self.chests.len());
        while lacking > 0 {
            let heard = self.crowd.hear().await?;
            let News::Shown { address, json } = &heard.news else { return Err(heard.unexpected()) };
            let chest = *self.by_address.get(address).ok_or_else(|| heard.unexpected())?;
            let balance = serde_json::from_str::<Option<usize>>(json)?.unwrap_or(0);
            let times = seen.entry((chest, heard.player)).or_default();
            let is_possible = (times.len()..=most.min(times.len() + lacking)).contains(&balance);
            if !is_possible || !self.viewers(chest).contains(&heard.player) {
                return Err(heard.unexpected());
            }
            lacking -= balance - times.len();
            times.resize(balance, heard.at);
        }
        Ok(())
    }
}

impl Load for Records {
    async fn prepare(world: &Cluster, Scale { size, usual }: Scale) -> anyhow::Result<Self> {
        let chests = Vec::from_iter((0..size).map(|key| RecordId::new("chest", Name::new(&key.to_string()))));
        Ok(Self {
            crowd: Crowd::join(world, size / CHESTS_PER_PLAYER).await?,
            by_address: chests.iter().map(|chest| Address::from(*chest).to_string()).zip(0..).collect(),
            chests,
            deposits: usual * GROWTH,
        })
    }

    async fn work(&mut self, world: &Cluster) -> anyhow::Result<Work> {
        let (chests, mut seen, resting) = (self.chests.len(), Sightings::new(), claims(world).await?);
        // A first deposit makes each live, and it stays so for longer than the work takes.
        for chest in 0..chests {
            let names = self.viewers(chest).map(|player| self.crowd.members[player].name.clone());
            self.tell(chest, Message::ShowTo(names.into()));
            self.tell(chest, Message::Deposit);
        }
        self.watch(&mut seen, chests).await?;
        let deposit = async |number| {
            self.tell(number % chests, Message::Deposit);
            Ok(())
        };
        let fill = async {
            let (sent, ()) =
                try_join!(paced(self.deposits, WORK, deposit), self.watch(&mut seen, self.deposits))?;
            let until_all_see = |(number, sent): (usize, Instant)| {
                let (chest, round) = (number % chests, 1 + number / chests);
                let times = self.viewers(chest).map(|player| seen[&(chest, player)].get(round).copied());
                let [Some(first), Some(second)] = times else {
                    anyhow::bail!("deposit {number} was not shown")
                };
                Ok(first.max(second) - sent)
            };
            sent.into_iter().enumerate().map(until_all_see).collect()
        };
        let work = Work::time(world, fill).await?;
        let live = claims(world).await?.saturating_sub(resting);
        ensure!(live >= chests as u64, "only {live} of {chests} records stayed live");
        Ok(work)
    }

    async fn check(&mut self, _: &Cluster) -> anyhow::Result<()> {
        self.crowd.require_silence()
    }
}
