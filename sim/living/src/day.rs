//! Midnights. Each follows from the ledger, the world's seed and its own number, so they add up.

use leasehold_game::{Json, Random};
use leasehold_world::{Name, door::Spot};
use rand::seq::SliceRandom;

use crate::{
    Act, Build, Building, Claim, Claimed, Community, Happening, Living, Map, Refused,
    building::Progress,
    mail::{Asker, Job},
    seed,
    steward::Steward,
};

/// The start of one day for one community. See [`Living::new_day`].
pub struct Day<'s, 'a, G> {
    steward: &'s mut Steward<'a, G>,
    index: usize,
    random: Random,
}

impl<G: Living> Day<'_, '_, G> {
    pub fn number(&self) -> u64 {
        self.steward.today
    }

    pub fn community(&self) -> &Community {
        &self.steward.ledger.communities[self.index]
    }

    /// All maps of the community's region.
    pub fn maps(&self) -> &[Map] {
        &self.steward.ledger.maps
    }

    /// Seeded by the world, the community and the day.
    pub fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    pub fn deposit(&mut self, resource: Name, amount: u64) {
        self.steward.ledger.communities[self.index].deposit(resource, amount);
    }

    /// Takes all of the amount, or says that the pool has too little and takes nothing.
    pub fn withdraw(&mut self, resource: Name, amount: u64) -> bool {
        self.steward.ledger.communities[self.index].withdraw(resource, amount)
    }

    pub fn set_notes(&mut self, notes: Json) -> Result<(), Refused> {
        self.steward.act(None, self.community().id, Act::SetNotes(notes))
    }

    /// Places a building at once, with the rights of the first leader. The spot must be in the community's
    /// own region.
    pub fn raise(&mut self, kind: Name, spot: Spot, radius: u32) -> Result<Building, Refused> {
        let Community { id, title, leaders, .. } = self.community();
        let job = Job {
            asker: Asker { address: None, actor: leaders.first().copied() },
            build: Build { kind, spot, radius, community: Some(*id), title: title.clone() },
            site: id.region,
            consents: Vec::new(),
        };
        match self.steward.place(&job)? {
            Progress::Placed(building) => Ok(self.steward.record(self.index, building)),
            Progress::Awaits(landlord) => Err(Refused::OthersMap(landlord)),
        }
    }
}

impl<G: Living> Steward<'_, G> {
    /// Works out each midnight that has not been, up to that which began `last`.
    pub fn pass_days(&mut self, last: u64) {
        let plots = Vec::from_iter(self.ledger.maps.iter().map(|map| map.plot));
        let mut has_drifted = vec![false; plots.len()];
        for day in self.ledger.cover.day + 1..=last {
            (self.today, self.ledger.cover.day) = (day, day);
            for (index, has_drifted) in has_drifted.iter_mut().enumerate() {
                *has_drifted |= self.drift(index);
            }
            for index in 0..self.ledger.communities.len() {
                if !self.ledger.communities[index].is_abandoned() {
                    self.begin_day(index);
                }
            }
        }
        for ((map, from), has_drifted) in self.ledger.maps.iter().zip(plots).zip(has_drifted) {
            if has_drifted && map.plot != from {
                self.happenings.push(Happening::Drifted { map: map.clone(), from });
            }
        }
    }

    fn begin_day(&mut self, index: usize) {
        let (game, today) = (self.game, self.today);
        let random = seed::random(self.plan, "day", self.region.as_str(), &[index as u64, today]);
        game.new_day(&mut Day { steward: self, index, random });
        self.ledger.communities[index].permits.retain(|permit| permit.holds_on(today));
        self.settle_claims(index);
        self.review_tier(index);
    }

    fn settle_claims(&mut self, index: usize) {
        let (community, today) = (&mut self.ledger.communities[index], self.today);
        let mut claims = std::mem::take(&mut community.claims);
        claims.shuffle(&mut seed::random(self.plan, "claims", self.region.as_str(), &[index as u64, today]));
        claims.sort_by_key(|claim| claim.day);
        for claim in claims {
            match community.settle(claim, today, self.settings.claim_days) {
                None => community.claims.push(claim),
                Some(is_granted) => {
                    self.happenings.push(Happening::ClaimSettled {
                        community: community.id,
                        claim,
                        is_granted,
                    });
                }
            }
        }
    }
}

impl Community {
    /// Whether it is granted, or `None` if it waits for another day.
    fn settle(&mut self, claim: Claim, today: u64, claim_days: u64) -> Option<bool> {
        match claim.on {
            _ if claim.day >= today => None,
            Claimed::Building(number) => Some(
                self.building_mut(number)
                    .is_some_and(|building| *building.holder.get_or_insert(claim.by) == claim.by),
            ),
            Claimed::Share { resource, amount } if self.withdraw(resource, amount) => Some(true),
            Claimed::Share { .. } => (today - claim.day >= claim_days).then_some(false),
        }
    }
}
