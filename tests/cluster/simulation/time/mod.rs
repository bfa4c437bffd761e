mod catch_up;
mod skips;

use std::time::Duration;

use leasehold::{ChunkId, DVec3, EntityId, Op, RngExt, WorldTime};
use leasehold_proto::v1::{self, time_request::Change};
use leasehold_tests::{
    eventually,
    sojourn::{AGE, Age, Sojourn},
    until,
    yard::Command,
};
use tokio::time::sleep;

use super::{World, at, await_note, diary, in_yard, pass, position, spawn};

const HOME: ChunkId = ChunkId::overworld(0, 0);

impl World<'_> {
    async fn ask_clock(&self, change: Option<Change>) -> v1::Clock {
        let request = v1::TimeRequest { change, ..Default::default() };
        eventually("the leader answers", async || self.gateway.leader().ok()?.time(request).await.ok()).await
    }

    pub async fn now(&self) -> WorldTime {
        WorldTime(self.ask_clock(None).await.world_ms)
    }

    pub async fn set_speed(&self, speed: f64) {
        self.ask_clock(Some(Change::Speed(speed))).await;
    }

    pub async fn start_skip(&self, hours: u32) -> v1::Skip {
        self.ask_clock(Some(Change::SkipHours(hours))).await.skip.unwrap()
    }

    pub async fn end_of_skip(&self) -> v1::Clock {
        eventually("the skip ends", async || {
            Some(self.ask_clock(None).await).filter(|clock| !clock.is_skipping())
        })
        .await
    }

    pub async fn skip(&self, hours: u32) {
        let skip = self.start_skip(hours).await;
        assert_eq!(self.end_of_skip().await.skip.unwrap().reached_hour, skip.to_hour);
    }

    /// A thing that has run its first command.
    pub async fn make(&self, position: DVec3, label: &str, then: impl Into<Command>) -> EntityId {
        let first = Command::All(vec![
            Command::Groups(vec![label.into()]),
            Command::Label(label.into()),
            then.into(),
        ]);
        self.order(HOME, spawn(position, first)).await;
        let request = v1::ListEntitiesRequest { group: Some(label.into()), ..Default::default() };
        EntityId(eventually("it is made", async || self.find(&request).await.pop()).await.id)
    }

    async fn age_of(&self, id: EntityId) -> Age {
        self.await_thing("it is there", |thing, _| thing.id == id.0).await.1.age.unwrap()
    }

    async fn age_of_chunk(&self, chunk: ChunkId) -> Age {
        serde_json::from_slice(&self.apply(chunk, Op::Get(AGE)).await.entry().unwrap().payload).unwrap()
    }

    /// Each that ages has had every hour and midnight up to its own time, once.
    pub async fn assert_ages_are_exact(&self) {
        for (entity, diary) in self.entities().await {
            let (Some(age), time) = (diary.age, WorldTime(entity.world_ms)) else { continue };
            assert_eq!(
                (age.hours, age.days),
                (time.hours() - age.since.hours(), time.day() - age.since.day())
            );
        }
    }
}
