//! Answers to operators' questions.

use leasehold_cluster::links::{Survey, SurveyedChunk, SurveyedPlayer, Whereabouts};
use leasehold_proto::v1::{ProcessUsage, WorkerStatus, ZoneCensus};
use leasehold_world::{EntityId, Name, Space, UnitId};
use tokio::sync::oneshot;

use super::{Machine, holdings::Phase};

impl Machine {
    pub fn describe(&self) -> WorkerStatus {
        let mut status = WorkerStatus {
            reachable: true,
            draining: self.is_draining(),
            entities: self.engine.live_entities() as u64,
            handovers_by_ms: self.engine.handovers_by_ms().clone().into_iter().collect(),
            process: Some(ProcessUsage::of_this_process()),
            ..WorkerStatus::default()
        };
        for unit in self.holdings.units() {
            match (self.holdings.phase(unit), unit) {
                (Some(Phase::Live(_)), UnitId::Chunk(_)) => status.chunks += 1,
                (Some(Phase::Live(_)), UnitId::Region(_)) => status.regions += 1,
                (Some(Phase::Live(_)), _) => {}
                _ => status.in_transition += 1,
            }
        }
        status
    }

    pub fn live_units_and_entities(&self) -> (usize, usize) {
        self.engine.counts()
    }

    pub fn survey(&self, space: Space) -> Survey {
        let mut chunks = Vec::from_iter(self.engine.units().filter_map(|unit| {
            let chunk = unit.chunk().filter(|chunk| chunk.space == space)?;
            let (tick_ns, entities) =
                (self.holdings.live(unit).account.tick_ns(), self.engine.unit(unit)?.entity_count());
            Some(SurveyedChunk { x: chunk.x, z: chunk.z, tick_ns, entities: entities as u32 })
        }));
        if chunks.len() > Survey::CHUNKS {
            chunks.select_nth_unstable_by_key(Survey::CHUNKS, |chunk| std::cmp::Reverse(chunk.tick_ns));
            chunks.truncate(Survey::CHUNKS);
        }
        let players = self.engine.connected_players(space).take(Survey::PLAYERS);
        let players = players.map(|(name, avatar, at)| SurveyedPlayer {
            name: name.to_string(),
            avatar,
            x: at.x,
            z: at.z,
        });
        Survey { chunks, players: players.collect() }
    }

    pub fn on_whereabouts(&mut self, asker: oneshot::Sender<Whereabouts>) {
        let units = self.holdings.units().filter(|unit| self.engine.slot(*unit).is_some()).collect();
        self.report(asker, Whereabouts { units, entities: self.engine.whereabouts().collect() });
    }

    pub fn on_census(&mut self, zone: Name, asker: oneshot::Sender<ZoneCensus>) {
        let (census, numbers) =
            (self.engine.census(zone), |ids: Vec<EntityId>| ids.into_iter().map(|id| id.0).collect());
        self.report(asker, ZoneCensus { present: numbers(census.present), members: numbers(census.members) });
    }

    fn report<T: Send + 'static>(&mut self, asker: oneshot::Sender<T>, answer: T) {
        self.outbox.reports.push(Box::new(move || drop(asker.send(answer))));
    }
}
