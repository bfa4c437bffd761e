//! Numbers that are not finite or are enormous, at each door, and players who send anything at all.

use std::{
    cell::RefCell,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{SinkExt, StreamExt, stream};
use leasehold::{
    Bounds, Capabilities, DVec2, DVec3, Door, Doorway, EntityContext, Game, ObjectId, Plan, Ray, Rings,
    Shape, Site, Space, Spawn, Spot, Zone,
};
use leasehold_client::{Area, WatchError};
use leasehold_gateway::{Access, Outlet};
use leasehold_proto::v1;
use leasehold_testkit::simulate;
use leasehold_tests::until;
use prost::Message as _;
use tokio::time::timeout;
use tokio_tungstenite::{connect_async, tungstenite::Message};

use super::{
    assert_refused,
    decoders::{edited, edits, runners},
    said, samples,
    targets::HOME,
};
use crate::dev;

const WILD: [f64; 5] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e300, -1e14];
const HERE: Space = Space::Overworld;

type Call = fn(&mut EntityContext<'_, Reckless>, f64);

fn at(x: f64) -> DVec3 {
    DVec3::new(x, 0.0, 8.0)
}

fn zone(shape: Shape) -> Option<Zone> {
    Some(Zone { space: HERE, shape, admit: None, map: None })
}

fn ball(x: f64, radius: f64) -> Shape {
    Shape::Sphere { centre: at(x), radius }
}

fn thing() -> Spawn<Reckless> {
    Spawn::new("thing", at(20.0))
}

fn rings(inner: f64, outer: f64) -> Rings {
    Rings {
        rings: vec![(inner, Capabilities::FULL), (outer, Capabilities::BACKGROUND)],
        linger: Duration::ZERO,
    }
}

/// Each with what its refusal must say. All take the number 1.
const CALLS: &[(&str, Call)] = &[
    ("the position", |cx, x| _ = cx.spawn(Spawn { position: at(x), ..thing() })),
    ("the position", |cx, y| _ = cx.spawn(Spawn { position: DVec3::new(1.0, y, 1.0), ..thing() })),
    ("the velocity", |cx, x| _ = cx.spawn(Spawn { velocity: at(x), ..thing() })),
    ("the radius", |cx, radius| _ = cx.spawn(Spawn { radius, ..thing() })),
    ("the velocity", |cx, x| cx.set_velocity(at(x))),
    ("the heading", |cx, x| cx.set_heading(x * 1e300)),
    ("the position", |cx, x| cx.teleport(HERE, at(x))),
    ("the position", |cx, x| cx.use_door(Door::To(Doorway::At(Spot { space: HERE, position: at(x) })))),
    ("a door", |cx, x| {
        let door = Door::To(Doorway::Beside(cx.id(), at(x)));
        cx.use_door(door);
    }),
    ("a query", |cx, x| _ = cx.within(at(x), 1.0)),
    ("the radius", |cx, radius| _ = cx.within(at(1.0), radius)),
    ("a query", |cx, x| _ = cx.in_box(Bounds { min: at(0.0), max: at(x) })),
    ("the position", |cx, x| _ = cx.cast(Ray::new(at(x), at(2.0)))),
    ("the ray's length", |cx, x| _ = cx.cast(Ray::new(at(2.0), at(x)))),
    ("the radius", |cx, radius| _ = cx.cast(Ray { radius, ..Ray::new(at(1.0), at(2.0)) })),
    ("the position", |cx, x| cx.emit_near(at(x), 1.0, &())),
    ("the radius", |cx, radius| cx.emit_near(at(1.0), radius, &())),
    ("the zone \"z\" is refused", |cx, x| cx.set_zone("z", zone(ball(x, 1.0)))),
    ("the zone \"z\" is refused", |cx, radius| cx.set_zone("z", zone(ball(1.0, radius)))),
    ("the zone \"z\" is refused", |cx, x| {
        let points = vec![DVec2::ZERO, DVec2::new(x, 2.0), DVec2::X];
        cx.set_zone("z", zone(Shape::Polygon { points, bottom: 0.0, top: 1.0 }));
    }),
    ("the zone \"m\" is refused", |cx, x| cx.set_map("m", HERE, Bounds::around(at(x), 1.0), &())),
    ("an obstacle is refused", |cx, x| cx.site(HOME).add_obstacle(ObjectId(1), ball(x, 1.0))),
    ("an obstacle is refused", |cx, radius| cx.site(HOME).add_obstacle(ObjectId(1), ball(1.0, radius))),
    ("the position", |cx, x| _ = rings(1.0, 2.0).around(cx.plan(), HERE, at(x))),
    ("the radius", |cx, radius| _ = rings(radius, 2.0).around(cx.plan(), HERE, at(1.0))),
    ("the radius", |cx, radius| _ = rings(1.0, radius).around(cx.plan(), HERE, at(1.0))),
];

/// It makes every call when a player sends `null`, and notes those that went wrong.
#[derive(Default)]
struct Reckless(Arc<Mutex<Vec<String>>>);

impl Game for Reckless {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = "view_radius = 8";
    type Terrain = ();
    type Public = ();
    type Private = u32;
    type Input = Option<f64>;
    type Message = ();
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Option<f64>) {
        cx.edit_private(|inputs| *inputs += 1);
        if input.is_some() {
            return;
        }
        for (index, (cause, call)) in CALLS.iter().enumerate() {
            for number in WILD {
                let refusal = catch_unwind(AssertUnwindSafe(|| call(cx, number))).err();
                let refusal = refusal.and_then(|panic| panic.downcast::<String>().ok());
                if !refusal.as_ref().is_some_and(|refusal| refusal.starts_with(cause) && refusal.len() < 200)
                {
                    self.0.lock().unwrap().push(format!("call {index} with {number:?}: {refusal:?}"));
                }
            }
            call(cx, 1.0);
        }
        // A search of each square along x would not end.
        let inside_out = Bounds { min: DVec3::new(-1e12, 0.0, 100.0), max: DVec3::new(1e12, 0.0, -100.0) };
        assert!(cx.in_box(inside_out).is_empty());
        assert_eq!(cx.in_box(cx.plan().grid.bounds(HOME).grown(64.0)).len(), 1);
    }
}

#[test]
fn game_code_is_refused_wild_numbers_by_name() {
    let game = Reckless::default();
    let wrong = game.0.clone();
    simulate(game, 0, async |cluster| {
        let (_roles, (_node, gateway)) =
            ([cluster.start_coordinator(), cluster.start_worker()], cluster.start_gateway());
        let mut player = cluster.connect(&gateway, "ada", None);
        player.until("it is in the world", |player| player.scene.avatar().is_some()).await;
        player.send(&());
        player.until("the step is through", |player| player.scene.private_json.as_deref() == Some("1")).await;
    });
    assert_eq!(*wrong.lock().unwrap(), [""; 0]);
}

#[test]
fn a_world_file_is_refused_wild_numbers_by_name() {
    for (line, cause) in [
        ("chunk_size = #", "chunk_size is"),
        ("ghost_range = #", "ghost_range is"),
        ("view_radius = #", "view_radius is"),
        ("start_speed = #", "start_speed is"),
        ("template = [{ name = 't', entrance = [#, 0, 0] }]", "the entrance of \"t\""),
        ("template = [{ name = 't', entrance = [0, #, 0] }]", "the entrance of \"t\""),
        (
            "region = [{ name = 'r', areas = [{ from = [0, 0], to = [#, 0] }] }]",
            "invalid type: floating point",
        ),
        ("zone = [{ name = 'z', shape.sphere = { centre = [0, #, 0], radius = 1 } }]", "zone \"z\": its"),
        ("zone = [{ name = 'z', shape.sphere = { centre = [0, 0, 0], radius = # } }]", "zone \"z\": its"),
        ("zone = [{ name = 'z', shape.box = { min = [#, 0, 0], max = [3, 3, 3] } }]", "zone \"z\": its"),
        (
            "zone = [{ name = 'z', shape.polygon = { points = [[0, 0], [1, #], [2, 0]], bottom = 0, top = 1 } }]",
            "zone \"z\": its",
        ),
        (
            "zone = [{ name = 'z', shape.polygon = { points = [[0, 0], [1, 1], [2, 0]], bottom = 0, top = # } }]",
            "zone \"z\": its",
        ),
    ] {
        line.replace('#', "2").parse::<Plan>().unwrap();
        for number in WILD {
            let text = format!("\n{}", line.replace('#', &format!("{number:?}").to_lowercase()));
            let error = text.parse::<Plan>().unwrap_err().to_string();
            assert!(error.starts_with(&format!("world:2: {cause}")), "{text}: {error}");
        }
    }
}

#[tokio::test]
async fn the_api_the_watch_socket_and_the_command_line_refuse_wild_numbers_by_name() {
    let dev = dev().await;
    for number in WILD {
        let circle = |x, z, radius| Area::Circle { space: HERE, x, z, radius };
        for (area, cause) in [
            (circle(number, 0.0, 1.0), format!("the position {number:?}, 0.0")),
            (circle(0.0, number, 1.0), format!("the position 0.0, {number:?}")),
            (circle(0.0, 0.0, number), format!("the radius is {number:?}")),
        ] {
            let refusal = dev.servers().watch(area).next().await;
            assert!(
                matches!(&refusal, Err(WatchError::Refused(reason)) if reason.contains(&cause)),
                "{refusal:?}"
            );

            let (mut socket, _) = connect_async(format!("{}/watch", dev.player_urls[0])).await.unwrap();
            socket.send(Message::binary(v1::Interest::from(area).encode_to_vec())).await.unwrap();
            let reason = loop {
                if let Message::Close(close) = socket.next().await.unwrap().unwrap() {
                    break close.unwrap().reason;
                }
            };
            assert!(reason.contains(&cause), "{reason}");
        }
        let refusal = dev.servers().set_clock_speed(number).await.unwrap_err();
        assert!(refusal.to_string().contains("the speed is"), "{refusal}");

        let (chunk, speed) = (format!("{number:?},0"), format!("{:?}", number.abs()));
        for (arguments, cause) in [
            (&["state", "get", &chunk, "1"][..], "is not a chunk"),
            (&["demand", "wilderness", "--tier", "full", "--chunk", &chunk], "is not a chunk"),
            (&["time", "speed", &speed], "it must be a number from 0"),
        ] {
            assert_refused(said(dev.command(arguments).output().await), cause);
        }
    }
}

struct Deaf;

impl Outlet for Deaf {
    fn has_room(&self) -> bool {
        true
    }

    fn send(&self, _: &[u8]) {}
}

#[test]
fn a_player_who_sends_anything_harms_nobody_else() {
    let (samples, sessions) = (samples::player_messages(), RefCell::new(Vec::new()));
    for mut runner in runners(150) {
        let note = |(place, edits): (usize, Vec<_>)| {
            let mut session = samples.clone();
            session[place] = edited(&session[place], &edits);
            sessions.borrow_mut().push(session);
            Ok(())
        };
        runner.run(&(0..2_usize, edits()), note).unwrap();
    }
    simulate(Reckless::default(), 0, async |cluster| {
        let (_roles, (_node, gateway)) =
            ([cluster.start_coordinator(), cluster.start_worker()], cluster.start_gateway());
        until("the worker has joined", async || gateway.status().await.workers.len() == 1).await;
        let holders = cluster.store().roster().await.unwrap().members;
        for session in sessions.take() {
            let messages = session.into_iter().map(|bytes| Ok(v1::PlayerMessage::decode(&*bytes)?));
            let (messages, access) = (
                stream::iter(messages).chain(stream::pending()),
                Access { guests: true, ..Access::default() },
            );
            timeout(Duration::from_millis(200), gateway.play(access, messages, Arc::new(Deaf))).await.ok();
        }
        for (name, has_earlier_inputs) in [("ada", false), ("mallory", true)] {
            let mut player = cluster.connect(&gateway, name, None);
            player.until("it is in the world", |player| player.scene.avatar().is_some()).await;
            player.send(&1);
            player.until("its input is committed", |player| player.scene.committed == 1).await;
            assert_eq!(player.scene.private_json.as_deref() != Some("1"), has_earlier_inputs);
        }
        assert_eq!(cluster.store().roster().await.unwrap().members[0].0, holders[0].0);
        assert_eq!(cluster.store().faults().await.unwrap().1, 0);
    });
}
