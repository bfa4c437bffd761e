use leasehold_client::{ChunkId, EntityId, PlayError, Pose, SeenEntity};

use super::*;
use crate::Text;

#[derive(Default)]
struct Session {
    scene: Scene,
    news: News,
}

fn read(text: Text) -> &'static str {
    unsafe { crate::boundary::text("text", text.data) }.unwrap()
}

impl Session {
    fn joined() -> Self {
        let mut session = Self::default();
        session.scene.joined = Some(Default::default());
        session.frame(vec![]);
        assert_eq!(session.told(), ["Joined"]);
        session
    }

    fn put(&mut self, id: u64, x: i64, public_json: &str) {
        let (id, pose) = (EntityId(id), Pose { at: [x * 100, 0, 0], heading: 0 });
        let seen =
            SeenEntity { id, kind: "cart".into(), pose, public_json: public_json.into(), player: None };
        self.scene.entities.insert(id, seen);
    }

    fn frame(&mut self, events: Vec<SceneEvent>) {
        let chunks = self.scene.chunks.keys().copied().collect();
        self.news.note(Progress::Frame { events, chunks }, &self.scene);
    }

    fn interrupt(&mut self) {
        self.news.note(Progress::Interrupted(PlayError::Unreachable("cut".into())), &self.scene);
    }

    fn told(&mut self) -> Vec<String> {
        let batch = self.news.tell(&self.scene);
        Vec::from_iter(batch.events.iter().map(|event| match *event {
            Event::Entered { entity } => format!("{} entered", entity.id),
            Event::Moved { id, pose } => format!("{id} at {}", pose.x),
            Event::Changed { id, public_json } => format!("{id} is {}", read(public_json)),
            Event::Left { id } => format!("{id} left"),
            Event::ChunkSeen { chunk, scenery_json } => {
                format!("{} {}", read(chunk.name), read(scenery_json))
            }
            Event::Lost { count } => format!("{count} lost"),
            other => format!("{other:?}").split(' ').next().unwrap().into(),
        }))
    }
}

#[test]
fn changes_that_wait_for_a_poll_are_merged() {
    let mut session = Session::joined();
    (1..=3).for_each(|id| session.put(id, 0, "0"));
    session.frame(vec![]);
    assert_eq!(session.told(), ["1 entered", "2 entered", "3 entered"]);
    for step in 1..=100 {
        session.scene.entities.retain(|id, _| id.0 < 3);
        session.put(1, step, &step.to_string());
        session.put(10 + step.cast_unsigned(), 0, "0");
        session.scene.chunks.clear();
        session.scene.chunks.entry(ChunkId::overworld(step as i32, 0)).or_default().scenery_json =
            "[]".into();
        session.frame(vec![SceneEvent::DoorOpened, SceneEvent::DoorClosed]);
    }
    assert_eq!(
        session.told(),
        ["DoorOpened", "3 left", "overworld/100,0 []", "1 is 100", "1 at 100", "110 entered", "DoorClosed"]
    );
    assert_eq!(session.told(), [""; 0]);
}

#[test]
fn events_past_the_limit_are_counted_and_dropped() {
    let mut session = Session::joined();
    let event = SceneEvent::Game("x".repeat(1024 - size_of::<Event>()));
    (0..5000).for_each(|_| session.frame(vec![event.clone()]));
    let told = session.told();
    assert_eq!((told.len(), &*told[4096]), (4097, "904 lost"));
    session.frame(vec![event]);
    assert_eq!(session.told(), ["Game"]);
}

#[test]
fn the_view_lasts_through_a_reconnect_and_what_does_not_come_back_then_goes() {
    let mut session = Session::joined();
    (1..=2).for_each(|id| session.put(id, 0, "0"));
    session.scene.chunks.insert(ChunkId::overworld(0, 0), Default::default());
    session.scene.shown.insert("entity/2".into(), "0".into());
    session.scene.committed = 7;
    session.frame(vec![]);
    session.told();
    session.interrupt();
    session.interrupt();
    assert_eq!(session.told(), ["Reconnecting"]);

    session.scene = Scene::default();
    session.scene.joined = Some(Default::default());
    session.frame(vec![]);
    assert_eq!((session.told(), session.news.committed()), (vec!["Joined".into()], 7));
    session.put(1, 5, "0");
    session.frame(vec![]);
    assert_eq!(session.told(), ["1 at 5"]);
    session.scene.now_ms += CARRY_OVER_MS;
    session.frame(vec![]);
    assert_eq!(session.told(), ["2 left", "ChunkForgotten", "Shown"]);
}
