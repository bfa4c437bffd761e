//! A game that does little but pass things to and from `living`.

use std::sync::LazyLock;

use leasehold::{
    Address, Content, Context, DVec2, DVec3, EntityContext, EntityId, Failure, Game, Json, Name, ObjectId,
    Op, Passage, Site, Space, Spawn, limits,
    living::{
        self, Authored, Climate, Definition, Drift, Front, Happening, Land, Living, Mail, Plot, Refused,
        Reply, Request, Settings,
    },
};
use serde::{Deserialize, Serialize};

pub const VALE: Name = Name::new("vale");
pub const MOOR: Name = Name::new("moor");
pub const TREES: usize = 10;
pub const WILDERNESS_LIMIT: usize = 5;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let authored = |name, x, z, definition: Option<&str>| Authored {
        name: Name::new(name),
        title: name.to_uppercase(),
        space: Space::Overworld,
        plot: Plot::around(DVec2::new(x, z), 20),
        definition: definition.map(Name::new),
    };
    let definition = |name, trees, limit, drift| Definition {
        name: Name::new(name),
        radius: 20,
        contents: vec![(Name::new("tree"), trees)],
        limit,
        biomes: Vec::new(),
        drift,
    };
    let climate = Climate { fronts: vec![(Name::new("rain"), 1.0)], life_hours: 3, ..Climate::default() };
    Settings {
        authored: vec![
            authored("town", -100.0, -100.0, None),
            authored("docks", -164.0, -100.0, None),
            authored("copse", 100.0, 400.0, Some("grove")),
        ],
        definitions: vec![
            definition("grove", TREES as u32, 99, Drift::Still),
            definition("herd", 0, 0, Drift::Random { step: 30 }),
        ],
        wilderness_limit: WILDERNESS_LIMIT as u32,
        lands: [(MOOR, Land { biome: Name::new("heath"), climate, ..Land::default() })].into(),
        ..Settings::default()
    }
});

pub struct Shire;

#[derive(Serialize, Deserialize)]
pub enum Input {
    Teleport(DVec3),
    Walk(DVec3),
    Ask(Request),
    Fell(EntityId),
    Plant(DVec3),
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Living(Mail),
    Fall,
    ClaimSettled(bool),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    pub replies: Vec<Result<Reply, Refused>>,
    pub claims: Vec<bool>,
    pub weather: Vec<Front>,
}

impl From<Mail> for Message {
    fn from(mail: Mail) -> Self {
        Self::Living(mail)
    }
}

impl Game for Shire {
    const GENERATOR_VERSION: u32 = 1;
    /// The clock stands still, so that only skips move it.
    const WORLD: &'static str = r#"
        start_speed = 0
        region = [
          { name = "vale", areas = [{ from = [0, 0], to = [7, 7] }] },
          { name = "moor", areas = [{ from = [8, 0], to = [15, 7] }] },
        ]
    "#;
    type Terrain = ();
    type Public = ();
    type Private = Journal;
    type Input = Input;
    type Message = Message;
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn tick_region(&self, cx: &mut Context<'_, Self>, _: Name) {
        living::tick_region(self, cx);
    }

    fn tick_entity(&self, cx: &mut EntityContext<'_, Self>) {
        living::show_weather(self, cx, |journal| &mut journal.weather);
    }

    fn catch_up(&self, cx: &mut Context<'_, Self>, passage: Passage) {
        living::catch_up(self, cx, passage);
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Teleport(target) => cx.teleport(Space::Overworld, target),
            Input::Walk(velocity) => cx.set_velocity(velocity),
            Input::Ask(request) => living::ask(cx, request).unwrap(),
            Input::Fell(tree) => cx.send(tree, &Message::Fall),
            Input::Plant(position) => _ = cx.spawn(Spawn::new("tree", position)),
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, _: Address, message: Message) {
        match message {
            Message::Living(mail) => living::message(self, cx, mail),
            Message::Fall => cx.as_entity().unwrap().despawn(),
            Message::ClaimSettled(is_granted) => {
                cx.as_entity().unwrap().edit_private(|journal| journal.claims.push(is_granted));
            }
        }
    }

    fn call(&self, cx: &mut Context<'_, Self>, request: Json) -> Result<Json, Failure> {
        match request.as_str() {
            Some("fill") => {
                let mut object = 0;
                for bytes in [limits::PAYLOAD_BYTES, 0] {
                    let content = Content::new(0).with_payload(vec![0; bytes]);
                    while cx.apply(Op::set(ObjectId(object), content.clone())).is_applied() {
                        object += 1;
                    }
                }
                Ok(Json::Null)
            }
            Some("make room") => Ok(cx.apply(Op::clear(ObjectId(0))).is_applied().into()),
            _ => living::call(self, cx, request),
        }
    }
}

impl Living for Shire {
    fn settings(&self) -> &Settings {
        &SETTINGS
    }

    fn replied(&self, cx: &mut Context<'_, Self>, _: Request, result: Result<Reply, Refused>) {
        cx.as_entity().unwrap().edit_private(|journal| journal.replies.push(result));
    }

    fn happened(&self, cx: &mut Context<'_, Self>, happening: Happening) {
        match happening {
            Happening::Scattered(thing) => _ = cx.spawn(Spawn::new(thing.kind.as_str(), thing.spot.position)),
            Happening::Built(building) => {
                _ = cx.spawn(Spawn::new(building.kind.as_str(), building.spot.position))
            }
            Happening::ClaimSettled { claim, is_granted, .. } => {
                cx.send(claim.by, &Message::ClaimSettled(is_granted))
            }
            _ => {}
        }
    }
}
