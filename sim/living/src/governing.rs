//! Reading and changing a community's record.

use leasehold_world::EntityId;

use crate::{
    Act, Claim, Claimed, Community, CommunityId, Happening, Living, Refused,
    limits::{CHARTER_BYTES, PAGE},
    steward::Steward,
    storage::json,
};

impl<G: Living> Steward<'_, G> {
    pub fn act(&mut self, actor: Option<EntityId>, id: CommunityId, act: Act) -> Result<(), Refused> {
        let index = self.find(id)?;
        let before = &self.ledger.communities[index];
        if actor.is_some_and(|actor| !before.allows(actor, &act)) {
            return Err(Refused::NotPermitted(id));
        }
        // Strangers get only half, so that they can never keep leaders from acting or from taking over.
        let is_strangers = matches!(act, Act::Deposit { .. } | Act::Claim(_))
            && actor.is_some_and(|actor| !before.leaders.contains(&actor));
        let mut after = before.clone();
        let happening = after.apply(actor, act, self.today)?;
        after.require_room_beside(before, if is_strangers { CHARTER_BYTES / 2 } else { CHARTER_BYTES })?;
        self.ledger.communities[index] = after;
        self.happenings.extend(happening);
        self.review_tier(index);
        Ok(())
    }

    pub fn read(&self, id: CommunityId, after: u32) -> Result<Community, Refused> {
        let community = self.community(id)?;
        if community.charter_bytes() > CHARTER_BYTES {
            return Err(Refused::RecordFull);
        }
        let page = community.buildings.iter().filter(|building| building.number > after).take(PAGE);
        Ok(Community { buildings: page.cloned().collect(), ..community.clone() })
    }
}

impl Community {
    /// A record that is past the limit may still shrink.
    fn require_room_beside(&self, before: &Self, limit: usize) -> Result<(), Refused> {
        let has_room = self.charter_bytes() <= limit.max(before.charter_bytes());
        if has_room { Ok(()) } else { Err(Refused::RecordFull) }
    }

    fn charter_bytes(&self) -> usize {
        json(&(&self.title, &self.leaders, &self.pools, &self.permits, &self.claims, &self.notes)).len()
    }

    fn allows(&self, actor: EntityId, act: &Act) -> bool {
        self.leaders.contains(&actor)
            || match act {
                Act::Deposit { .. } | Act::Claim(_) => true,
                Act::AddLeader(_) => self.is_abandoned(),
                Act::Vacate(number) => self
                    .buildings
                    .iter()
                    .any(|building| building.number == *number && building.holder == Some(actor)),
                _ => false,
            }
    }

    fn apply(&mut self, actor: Option<EntityId>, act: Act, day: u64) -> Result<Option<Happening>, Refused> {
        match act {
            Act::AddLeader(leader) if self.leaders.contains(&leader) => {}
            Act::AddLeader(leader) => self.leaders.push(leader),
            Act::RemoveLeader(leader) => self.leaders.retain(|other| *other != leader),
            Act::Permit(permit) => {
                self.permits.retain(|other| other.holder != permit.holder);
                self.permits.push(permit);
            }
            Act::Revoke(holder) => self.permits.retain(|permit| permit.holder != holder),
            Act::Deposit { resource, amount } => self.deposit(resource, amount),
            Act::Withdraw { resource, amount } => {
                self.withdraw(resource, amount).then_some(()).ok_or(Refused::NotEnough(resource))?;
            }
            Act::Claim(on) => self.add_claim(Claim { by: actor.ok_or(Refused::NoClaimant)?, on, day })?,
            Act::Vacate(number) => {
                self.building_mut(number).ok_or(Refused::UnknownBuilding(number))?.holder = None
            }
            Act::Demolish(number) => {
                let mut found = self.buildings.extract_if(.., |building| building.number == number);
                return Ok(Some(Happening::Demolished(
                    found.next().ok_or(Refused::UnknownBuilding(number))?,
                )));
            }
            Act::SetNotes(notes) => self.notes = notes,
        }
        Ok(None)
    }

    fn add_claim(&mut self, claim: Claim) -> Result<(), Refused> {
        if let Claimed::Building(number) = claim.on {
            self.building_mut(number).ok_or(Refused::UnknownBuilding(number))?;
        }
        let is_same_thing = |other: Claimed| match (other, claim.on) {
            (Claimed::Share { resource: one, .. }, Claimed::Share { resource: another, .. }) => {
                one == another
            }
            (one, another) => one == another,
        };
        self.claims.retain(|other| other.by != claim.by || !is_same_thing(other.on));
        self.claims.push(claim);
        Ok(())
    }
}
