//! Placing a building. The site's region decides, once each community that has a say has agreed.

use std::collections::BTreeMap;

use leasehold_game::Json;
use leasehold_world::{Name, Vec3Swizzles};

use crate::{
    Build, Building, Community, CommunityId, Happening, Living, Map, MapKind, Plot, Refused, Reply, Request,
    limits::BUILDINGS_PER_COMMUNITY,
    mail::{Job, Task},
    steward::Steward,
};

pub(crate) enum Progress {
    /// It has no number yet, and is in no record.
    Placed(Building),
    /// This community of another region has to be asked first.
    Awaits(CommunityId),
}

impl<G: Living> Steward<'_, G> {
    pub fn pursue(&mut self, job: Job) {
        match self.place(&job) {
            Err(refused) => self.refuse(job, refused),
            Ok(Progress::Awaits(community)) => self.send(community.region, Task::Consult(job, community)),
            Ok(Progress::Placed(building)) => {
                self.release_all(&job, Some(building.owner));
                match self.find(building.owner) {
                    Ok(index) => self.complete(index, job, building),
                    Err(_) => {
                        self.send(building.owner.region, Task::Release(building.owner, Some((job, building))))
                    }
                }
            }
        }
    }

    pub fn consult(&mut self, mut job: Job, community: CommunityId) {
        match self.require_consent(&job, community) {
            Err(refused) => self.refuse(job, refused),
            Ok(index) => {
                self.ledger.communities[index].awaited += 1;
                job.consents.push(community);
                self.send(job.site, Task::Resume(job));
            }
        }
    }

    pub fn release(&mut self, community: CommunityId, built: Option<(Job, Building)>) {
        let index = self.find(community).expect("it has consented, and no community is removed");
        self.ledger.communities[index].awaited -= 1;
        if let Some((job, building)) = built {
            self.complete(index, job, building);
        }
    }

    pub fn refuse(&mut self, job: Job, refused: Refused) {
        self.release_all(&job, None);
        self.answer_job(job, Err(refused));
    }

    pub fn answer_job(&mut self, job: Job, result: Result<Reply, Refused>) {
        self.answer(job.asker, Request::Build(job.build), result);
    }

    /// It changes the ledger only if the building is placed.
    pub fn place(&mut self, job: &Job) -> Result<Progress, Refused> {
        let build = &job.build;
        self.require_here(build.spot)?;
        let joined = self.map_to_join(build);
        let landlord = joined.and_then(|index| self.ledger.maps[index].owner);
        for community in build.community.into_iter().chain(landlord) {
            if community.region == self.region {
                self.require_consent(job, community)?;
            } else if !job.consents.contains(&community) {
                return Ok(Progress::Awaits(community));
            }
        }
        let newcomer = CommunityId { region: self.region, number: self.ledger.communities.len() as u32 + 1 };
        let owner = build.community.or(landlord).unwrap_or(newcomer);
        let ground = Plot::around(build.spot.position.xz(), build.radius.max(1));
        let map = match joined {
            Some(index) => {
                self.grow(index, ground);
                self.ledger.maps[index].owner.get_or_insert(owner);
                self.ledger.maps[index].name
            }
            None => self.found_map(build, ground, owner)?,
        };
        if owner == newcomer {
            self.found_community(job, owner, map);
        }
        Ok(Progress::Placed(Building {
            owner,
            number: 0,
            kind: build.kind,
            spot: build.spot,
            map,
            holder: None,
        }))
    }

    /// Numbers a building that has been placed, and adds it to its owner's record.
    pub fn record(&mut self, index: usize, mut building: Building) -> Building {
        let community = &mut self.ledger.communities[index];
        community.last_building = community.last_building.wrapping_add(1);
        building.number = community.last_building;
        community.buildings.push(building.clone());
        self.happenings.push(Happening::Built(building.clone()));
        self.review_tier(index);
        building
    }

    fn complete(&mut self, index: usize, job: Job, building: Building) {
        let building = self.record(index, building);
        self.answer_job(job, Ok(Reply::Built(building)));
    }

    fn release_all(&mut self, job: &Job, except: Option<CommunityId>) {
        for community in job.consents.iter().filter(|community| Some(**community) != except) {
            self.send(community.region, Task::Release(*community, None));
        }
    }

    /// The map that it is in; or of those that are near, its own community's; or the nearest.
    fn map_to_join(&self, build: &Build) -> Option<usize> {
        let rank = |map: &Map| {
            let distance = map.plot.distance(build.spot.position.xz());
            let is_own = build.community.is_some() && map.owner == build.community;
            let is_near = map.space == build.spot.space && distance <= self.settings.joining_distance.into();
            // The bits of numbers that are not negative are in the order of those numbers.
            is_near.then_some((distance > 0.0, !is_own, distance.to_bits()))
        };
        let ranked = self.ledger.maps.iter().enumerate().filter_map(|(index, map)| Some((rank(map)?, index)));
        ranked.min().map(|(_, index)| index)
    }

    /// Gives the community's place in the ledger.
    fn require_consent(&self, job: &Job, id: CommunityId) -> Result<usize, Refused> {
        let (index, owner) = (self.find(id)?, job.build.community);
        let community = &self.ledger.communities[index];
        if job.asker.actor.is_some_and(|builder| !community.may_build(builder, self.today)) {
            return Err(if owner == Some(id) { Refused::NotPermitted(id) } else { Refused::OthersMap(id) });
        }
        let is_full = community.buildings.len() + community.awaited as usize >= BUILDINGS_PER_COMMUNITY;
        if is_full && owner.is_none_or(|owner| owner == id) {
            Err(Refused::TooManyBuildings)
        } else {
            Ok(index)
        }
    }

    fn found_map(&mut self, build: &Build, ground: Plot, owner: CommunityId) -> Result<Name, Refused> {
        let (space, name, title) = (build.spot.space, self.new_name(), build.title.clone());
        let plot =
            self.fit(space, ground, Plot::around(build.spot.position.xz(), self.settings.founding_radius))?;
        self.add_map(Map { name, title, space, plot, kind: MapKind::Settlement, owner: Some(owner) });
        Ok(name)
    }

    fn found_community(&mut self, job: &Job, id: CommunityId, home: Name) {
        self.ledger.communities.push(Community {
            id,
            title: job.build.title.clone(),
            home,
            leaders: Vec::from_iter(job.asker.actor),
            buildings: Vec::new(),
            tier: 0,
            pools: BTreeMap::new(),
            permits: Vec::new(),
            claims: Vec::new(),
            notes: Json::Null,
            last_building: 0,
            awaited: 0,
        });
        self.happenings.push(Happening::Founded(id));
    }
}
