//! Decides for one region, without I/O: it changes a ledger, and notes what is to be sent and told.

use leasehold_plan::Plan;
use leasehold_world::{Address, Name, UnitId};

use crate::{
    Community, CommunityId, Happening, Living, Refused, Reply, Request, Settings,
    ledger::Ledger,
    mail::{Asker, Job, Letter, Task},
};

pub(crate) struct Steward<'a, G> {
    pub game: &'a G,
    pub settings: &'a Settings,
    pub plan: &'a Plan,
    pub region: Name,
    pub today: u64,
    pub ledger: Ledger,
    pub outbox: Vec<(Address, Letter)>,
    pub happenings: Vec<Happening>,
}

impl<'a, G: Living> Steward<'a, G> {
    pub fn new(game: &'a G, plan: &'a Plan, region: Name, today: u64, ledger: Ledger) -> Self {
        let settings = game.settings();
        Self { game, settings, plan, region, today, ledger, outbox: Vec::new(), happenings: Vec::new() }
    }

    pub fn handle(&mut self, task: Task) {
        match task {
            Task::Ask(asker, request) => self.serve(asker, request),
            Task::Consult(job, community) => self.consult(job, community),
            Task::Resume(job) => self.pursue(job),
            Task::Release(community, built) => self.release(community, built),
            Task::Report { region, counts, spent, round } => self.tally(region, counts, spent, round),
            Task::Grant(definition, round) => self.use_grant(definition, round),
        }
    }

    /// In place of [`handle`](Self::handle), when the result of that could not be stored. It needs no room.
    pub fn give_up(&mut self, task: Task, refused: Refused) {
        match task {
            Task::Ask(asker, request) => self.answer(asker, request, Err(refused)),
            Task::Consult(job, _) | Task::Resume(job) => self.refuse(job, refused),
            Task::Release(community, built) => {
                self.release(community, None);
                built.into_iter().for_each(|(job, _)| self.answer_job(job, Err(refused.clone())));
            }
            Task::Report { region, spent, round, .. } => {
                spent.into_iter().for_each(|definition| self.keep_grant_as_map(region, definition));
                round.into_iter().for_each(|round| {
                    self.answer(round.asker, Request::Populate(region), Err(refused.clone()))
                });
            }
            Task::Grant(definition, round) => {
                self.report(Some(definition), None);
                self.answer(round.asker, Request::Populate(self.region), Err(refused));
            }
        }
    }

    fn serve(&mut self, asker: Asker, request: Request) {
        let result = match request.clone() {
            Request::Build(build) => {
                return self.pursue(Job { asker, build, site: self.region, consents: Vec::new() });
            }
            Request::Populate(_) => return self.populate(asker),
            Request::Act(community, act) => self.act(asker.actor, community, act).map(|()| Reply::Done),
            Request::Read { community, after } => {
                self.read(community, after).map(|page| Reply::Community(page.into()))
            }
        };
        self.answer(asker, request, result);
    }

    pub fn answer(&mut self, asker: Asker, request: Request, result: Result<Reply, Refused>) {
        self.outbox.extend(asker.address.map(|address| (address, Letter::Answer(request, result))));
    }

    pub fn send(&mut self, region: Name, task: Task) {
        self.outbox.push((UnitId::Region(region).into(), Letter::Task(task)));
    }

    /// Its place in the ledger.
    pub fn find(&self, id: CommunityId) -> Result<usize, Refused> {
        if id.region != self.region {
            return Err(Refused::OtherRegion(id.region));
        }
        let index = (id.number as usize).checked_sub(1);
        index.filter(|index| *index < self.ledger.communities.len()).ok_or(Refused::UnknownCommunity(id))
    }

    pub fn community(&self, id: CommunityId) -> Result<&Community, Refused> {
        Ok(&self.ledger.communities[self.find(id)?])
    }

    pub fn review_tier(&mut self, index: usize) {
        let community = &mut self.ledger.communities[index];
        let tier = self.game.tier(community);
        if std::mem::replace(&mut community.tier, tier) != tier {
            self.happenings.push(Happening::TierChanged { community: community.id, tier });
        }
    }
}
