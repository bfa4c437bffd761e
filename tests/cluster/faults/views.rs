//! Clients come and go while what they see keeps changing.

use std::{cell::Cell, time::Duration};

use futures::future::join_all;
use leasehold_client::{ChunkId, EntityId, EntryEvent, ObjectId, Player, Scene, SceneEvent, Version};
use leasehold_proto::{
    MAX_TIMEOUT,
    frame::{ChunkUpdate, News},
};
use leasehold_tests::{eventually, yard::Command};
use leasehold_world::{Map, Set};
use tokio::time::{MissedTickBehavior, interval};

use super::{
    HOME, after, at, hand_over, in_time, join, short_or_full, simulate, spawn, stored_entities, yard,
};
use crate::{cluster, entities::order, playing, watching::Socket};

/// The observer steps between x = 8 and x = 12 and sees 40 far, so each step hides one of these and shows the other.
const RIMS: [f64; 2] = [-31.4, 51.3];

#[derive(Default)]
struct Comings {
    in_view: Set<EntityId>,
    entries: Map<EntityId, u32>,
}

impl Comings {
    async fn read_frame(&mut self, observer: &mut Player) {
        for event in observer.next().await.unwrap() {
            match event {
                SceneEvent::Entered(id) => {
                    assert!(self.in_view.insert(id));
                    *self.entries.entry(id).or_default() += 1;
                }
                SceneEvent::Left(id) => assert!(self.in_view.swap_remove(&id)),
                SceneEvent::Moved(id) | SceneEvent::Changed(id) => assert!(self.in_view.contains(&id)),
                _ => {}
            }
        }
    }
}

fn labels(scene: &Scene) -> Map<u64, String> {
    scene.entities.values().map(|seen| (seen.id.0, seen.public_json.clone())).collect()
}

#[tokio::test]
async fn an_observer_that_steps_in_and_out_of_range_on_every_tick_ends_with_a_fresh_clients_view() {
    let cluster = cluster(yard(2)).await;
    let _demand = simulate(&cluster, (-2..=3).map(|x| ChunkId::overworld(x, 0))).await;
    let mut observer = join(&cluster.player_urls[0], "observer").await;
    let mut comings =
        Comings { in_view: observer.scene().entities.keys().copied().collect(), ..Comings::default() };
    observer.send(&Command::Pace { west: 9.0, east: 11.0, speed: 79.0 }).await.unwrap();

    let (waves, label) = (short_or_full(15, 200), |text: &str| Command::Label(text.into()));
    let churn = async {
        let mut pace = interval(Duration::from_millis(100));
        for wave in 0..waves {
            pace.tick().await;
            let end = if wave % 5 == 0 { label("settled") } else { Command::Despawn };
            let drift = [Command::Walk(at(0.0, 0.5)), after(200, Command::Walk(at(0.0, 0.0)))];
            let life =
                drift.into_iter().chain([after(300, label("changed")), after(400 + wave % 7 * 50, end)]);
            order(&cluster, HOME, Command::All(RIMS.map(|x| spawn(at(x, 8.0), life.clone())).into())).await;
        }
        eventually("those that are left have settled", async || {
            let mut things = stored_entities(&cluster).await;
            things.retain(|entity| entity.kind == "thing");
            things.iter().all(|thing| thing.public_json == r#""settled""#).then_some(things)
        })
        .await
    };
    let observe = async {
        loop {
            comings.read_frame(&mut observer).await;
        }
    };
    let things = tokio::select! {
        things = churn => things,
        never = observe => never,
    };
    assert_eq!(things.len() as u64, 2 * waves / 5);

    let stop = observer.send(&Command::Halt).await.unwrap();
    let settle = async {
        while observer.scene().committed < stop {
            comings.read_frame(&mut observer).await;
        }
        let own = stored_entities(&cluster).await.into_iter().find(|entity| entity.kind == "player").unwrap();
        let near = things.iter().chain([&own]).filter(|entity| (entity.x - own.x).abs() < 40.0);
        let expected = Map::from_iter(near.map(|entity| (entity.id, entity.public_json.clone())));
        assert_eq!(expected.len(), things.len() / 2 + 1);
        while labels(observer.scene()) != expected {
            comings.read_frame(&mut observer).await;
        }
        // Its own last step may still be on the way.
        let quiet_from = observer.scene().now_ms + 500;
        while observer.scene().now_ms < quiet_from {
            comings.read_frame(&mut observer).await;
        }
    };
    in_time("the observer sees what is stored", settle).await;
    let entries: u32 = comings.entries.values().sum();
    assert!(comings.entries.values().any(|entries| *entries > 2) && observer.connections() == 1);
    println!("{} entities entered the view {entries} times", comings.entries.len());

    // The same player, so that it looks from the same place.
    let (seen, mut fresh) = (observer.scene(), join(&cluster.player_urls[0], "observer").await);
    playing::until(&mut fresh, |scene| {
        scene.entities == seen.entities
            && scene.chunks.get(&HOME).map(|chunk| &chunk.entries) == Some(&seen.chunks[&HOME].entries)
    })
    .await;
}

/// The chunk gains the objects 1, 2, 3 and so on, so a delta that is lost or repeated shows. Gives the last revision.
async fn visit(url: &str, mut revision: Version) -> Version {
    let mut socket = Socket::open(url).await;
    socket.look(8.0, 8.0, 1.0).await;
    let (mut count, mut version) = (0, Version::default());
    for index in 0..4 {
        let ChunkUpdate { chunk, revision: now, news } = socket.next_update().await.unwrap();
        assert!(chunk == HOME && now >= revision, "{now:?} after {revision:?}");
        revision = now;
        let mut new = match news {
            News::Snapshot(view) if index == 0 => {
                view.iter().map(|(object, entry)| (object, entry.version)).collect()
            }
            News::Changes(changes) if index > 0 => {
                Vec::from_iter(changes.into_iter().map(|change| match change {
                    (object, EntryEvent::Set(entry)) => (object, entry.version),
                    other => panic!("{other:?}"),
                }))
            }
            other => panic!("update {index} is {other:?}"),
        };
        new.sort_unstable();
        for (object, its_version) in new {
            assert!(object.0 == count + 1 && its_version > version, "{object} after {count}");
            (count, version) = (object.0, its_version);
        }
    }
    revision
}

#[tokio::test]
async fn each_visitor_to_a_changing_and_moving_chunk_gets_a_snapshot_and_then_every_delta_once() {
    let cluster = cluster(yard(2)).await;
    let client = cluster.servers().with_timeout(MAX_TIMEOUT).client();
    let (visits, moves) = (Cell::new(0), Cell::new(0));
    let write = async {
        let mut twice_a_tick = interval(Duration::from_millis(25));
        twice_a_tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for object in 1.. {
            twice_a_tick.tick().await;
            assert!(client.set(HOME, ObjectId(object), 1).await.is_applied());
        }
    };
    let keep_moving = async {
        loop {
            hand_over(&cluster, HOME).await;
            moves.update(|count| count + 1);
        }
    };
    let visitors = (0..3).map(async |_| {
        let mut revision = Version::default();
        while visits.get() < short_or_full(50, 500) || moves.get() < 5 {
            revision = in_time("the visit ends", visit(&cluster.player_urls[0], revision)).await;
            visits.update(|count| count + 1);
        }
    });
    tokio::select! {
        _ = join_all(visitors) => println!("{} visits through {} moves", visits.get(), moves.get()),
        _ = futures::future::join(write, keep_moving) => unreachable!(),
    }
}
