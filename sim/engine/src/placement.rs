//! Finds a free spot for a body, all or nothing.
//!
//! An arriving entity is *prepared* and *committed* as a dormant one, which nothing can see. *Evaluate*
//! changes nothing and gives a [`Receipt`]. *Activate* alone makes it live, and only on a current receipt.

use std::{collections::BTreeMap, f64::consts::TAU, time::Duration};

use leasehold_game::Random;
use leasehold_world::{
    Bounds, Capabilities, ChunkId, DVec3, EntityId, UnitId,
    door::Tenancy,
    entity::{Purpose, Refusal, Standing},
    parcel::{Applicant, Happening, Parcel},
};
use rand::{RngExt, SeedableRng};

use crate::{
    Engine,
    receipt::{Finding, Receipt, Revisions},
    state::State,
};

/// Tried after the spot that was asked for.
const NEARBY_ATTEMPTS: u32 = 64;
/// How long a placement waits for the chunks that it needs.
pub const DEFER_LIMIT: Duration = Duration::from_secs(8);

impl State {
    /// Exact for a held chunk, and the latest received for another.
    fn revisions(&self, chunk: ChunkId) -> Option<Revisions> {
        self.fixtures(chunk).filter(|fixtures| fixtures.is_enterable || fixtures.is_closed)?;
        Some(match self.units.get(&UnitId::Chunk(chunk)) {
            Some(unit) => unit.revisions,
            None => {
                let ghosts = self.ghosts.mirror.chunk(chunk)?;
                // A held chunk's rules have a revision above zero, so the two kinds never compare equal.
                Revisions {
                    collision: ghosts.collision_revision,
                    occupancy: ghosts.occupancy_revision,
                    rules: 0,
                }
            }
        })
    }

    pub fn is_current(&self, receipt: &Receipt) -> bool {
        receipt.seals.iter().all(|(chunk, sealed)| self.revisions(*chunk) == *sealed)
    }

    /// `home` is the held chunk of `target`. The attempts follow from the applicant alone.
    pub fn evaluate(&self, home: ChunkId, applicant: &Applicant, target: DVec3) -> Receipt {
        let mut seals = BTreeMap::from([(home, self.revisions(home))]);
        if self.fixtures(home).is_some_and(|fixtures| fixtures.is_closed) {
            return Receipt { finding: Finding::Rejected(Refusal::Closed), seals };
        }
        if !self.units[&UnitId::Chunk(home)].is_habitable(home.into()) {
            return Receipt { finding: Finding::Deferred, seals };
        }
        if self.is_crowded(home) {
            return Receipt { finding: Finding::Rejected(Refusal::Crowded), seals };
        }
        let mut random = Random::seed_from_u64(applicant.id.0);
        let nearby = (1..=NEARBY_ATTEMPTS).map(|attempt| {
            let distance = self.plan.reach() * f64::from(attempt) / f64::from(NEARBY_ATTEMPTS);
            let (sin, cos) = random.random_range(0.0..TAU).sin_cos();
            target + DVec3::new(cos, 0.0, sin) * distance
        });
        let mut first_refusal = None;
        for spot in std::iter::once(target).chain(nearby) {
            seals.extend(
                self.chunks_around(home, spot, applicant.radius)
                    .filter(|chunk| !self.plan.is_past_edge(*chunk))
                    .map(|chunk| (chunk, self.revisions(chunk))),
            );
            if seals.values().any(Option::is_none) {
                return Receipt { finding: Finding::Deferred, seals };
            }
            match self.objection(home, applicant, spot) {
                Some(refusal) => first_refusal = first_refusal.or(Some(refusal)),
                None => return Receipt { finding: Finding::Placed(spot), seals },
            }
        }
        Receipt { finding: Finding::Rejected(first_refusal.unwrap_or(Refusal::Blocked)), seals }
    }

    fn objection(&self, home: ChunkId, applicant: &Applicant, spot: DVec3) -> Option<Refusal> {
        let Applicant { id, radius, player, groups } = applicant;
        let is_touching = || {
            self.obstacles_near(home, spot, *radius).next().is_some()
                || self.has_body_near(*id, home, spot, *radius, |_| true)
        };
        if let Some((zone, _)) = self.forbidding_zones(home, player.as_deref(), groups, spot).next() {
            Some(Refusal::Forbidden(zone))
        } else if !self.is_open(self.plan.grid.chunk_of(home.space, spot))
            || !Bounds::around(spot, 0.0).is_within_limit()
        {
            Some(Refusal::Blocked)
        } else {
            (*radius > 0.0 && is_touching()).then_some(Refusal::Blocked)
        }
    }

    /// Puts a live entity that has been placed in its chunk on its spot.
    pub fn settle(&mut self, id: EntityId, spot: DVec3) {
        let tenancy = self.tenancy(self.entities[&id].chunk());
        let soul = self.change_soul(id);
        (soul.detours, soul.is_evicted) = (0, false);
        // One that was turned back may have come to a chunk that has not heard from its record yet.
        soul.slot = if let Some(Tenancy::Open(slot)) = tenancy {
            Some(slot)
        } else {
            soul.space.instance().and(soul.slot)
        };
        self.move_to(id, spot);
        self.flush_map(id);
        self.report_visit(id, &self.entities[&id].soul.clone(), true);
    }

    /// Asks for the chunks that a deferred placement read, until it is evaluated again.
    pub fn want_sealed(&mut self, receipt: &Receipt) {
        receipt.seals.keys().for_each(|chunk| self.want((*chunk).into(), Capabilities::ENTERABLE));
    }
}

impl Engine {
    /// Evaluates and activates in one step, so the receipt cannot go out of date.
    pub(crate) fn try_to_activate(&mut self, id: EntityId, purpose: Purpose) {
        if let Some(Tenancy::Freed(exit)) = self.state.tenancy(self.state.entities[&id].chunk()) {
            let exit = self.state.detour(id, exit);
            return self.state.send_to_place(id, exit.space, exit.position, purpose);
        }
        let entity = &self.state.entities[&id];
        let (soul, motion) = (entity.soul.clone(), entity.body.motion);
        if soul.is_transient && self.state.is_open(entity.chunk()) {
            return self.activate(id, motion.position, Happening::Spawned);
        }
        let receipt = self.state.evaluate(entity.chunk(), &Applicant::of(id, &soul), motion.position);
        let refusal = match receipt.finding {
            Finding::Placed(spot) => {
                let happening =
                    if let Purpose::Spawn(_) = purpose { Happening::Spawned } else { Happening::Joined };
                return self.activate(id, spot, happening);
            }
            Finding::Deferred if soul.is_transient => Refusal::NotReady,
            Finding::Deferred if self.state.now.since(entity.heard_at) < DEFER_LIMIT => {
                return self.state.want_sealed(&receipt);
            }
            Finding::Deferred => Refusal::NotReady,
            Finding::Rejected(refusal) => refusal,
        };
        match purpose {
            Purpose::Spawn(by) => {
                self.state.destroy(id);
                self.state.send_back(by, Parcel::SpawnFailed { soul, motion, refusal });
            }
            // A delay passes, and is no reason to give up the player's place.
            Purpose::Login if refusal != Refusal::NotReady => self.log_in_at_start(id, refusal),
            Purpose::Login | Purpose::LoginAtStart => self.turn_player_away(id, refusal),
        }
    }

    pub(crate) fn activate(&mut self, id: EntityId, spot: DVec3, happening: Happening) {
        self.state.change_soul(id).standing = Standing::Live;
        self.state.settle(id, spot);
        self.state.wants_mail |= !self.state.entities[&id].soul.is_transient;
        self.catch_up_newcomer(id);
        self.notify(id, happening);
    }
}
