//! Stewards of several regions, with a queue in place of the cluster.

mod building;
mod communities;
mod days;
mod properties;
mod storage;
mod weather;
mod wilderness;

use std::collections::{BTreeMap, VecDeque};

use leasehold_game::{Game, Site};
use leasehold_plan::{Catalog, Plan};
use leasehold_world::{Address, DVec2, EntityId, Name, Space, UnitId};
use rand::RngExt;

use crate::{
    hooks::route,
    land::on_ground,
    ledger::Ledger,
    mail::{Asker, Letter, Task},
    steward::Steward,
    *,
};

/// `vale` is an L from (0, 0) to (512, 512), and `moor` is east of it. The rest is `wilderness`.
const WORLD: &str = r#"
region = [
  { name = "vale", areas = [{ from = [0, 0], to = [7, 3] }, { from = [0, 4], to = [3, 7] }] },
  { name = "moor", areas = [{ from = [8, 0], to = [15, 7] }] },
]
zone = [{ name = "wilderness-2", shape.sphere = { centre = [0, 0, 0], radius = 1 } }]
"#;

const VALE: Name = Name::new("vale");
const MOOR: Name = Name::new("moor");
const WILD: Name = Name::new("wilderness");
const GROVE: Name = Name::new("grove");
const TREE: Name = Name::new("tree");
const HUT: Name = Name::new("hut");
const WOOD: Name = Name::new("wood");
const RAIN: Name = Name::new("rain");
const ADA: EntityId = EntityId(1);
const BO: EntityId = EntityId(2);
const CY: EntityId = EntityId(3);
/// Resources are richest here.
const SPRING: DVec2 = DVec2::new(-900.0, -700.0);

/// A community whose notes are `true` gathers wood, and builds huts with it.
struct Shire(Settings);

impl Game for Shire {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    type Private = ();
    type Input = ();
    type Message = Mail;
    type Event = ();

    fn generate(&self, _: &mut Site) {}
}

impl Living for Shire {
    fn settings(&self) -> &Settings {
        &self.0
    }

    fn new_day(&self, day: &mut Day<'_, '_, Self>) {
        if day.community().notes == true {
            let gathered = day.random().random_range(1..10);
            day.deposit(WOOD, gathered);
            let mut spot = day.community().buildings[0].spot;
            spot.position.x += day.random().random_range(-70.0..70.0);
            if day.withdraw(WOOD, 20) && day.raise(HUT, spot, 3).is_err() {
                day.deposit(WOOD, 20);
            }
        }
    }

    fn resources(&self, _: Name, _: Space, point: DVec2, _: u64) -> f64 {
        -point.distance(SPRING)
    }
}

fn definition(name: Name, drift: Drift) -> Definition {
    Definition { name, radius: 30, contents: vec![(TREE, 12)], limit: 1000, biomes: Vec::new(), drift }
}

fn with_groves(drift: Drift) -> Settings {
    Settings { definitions: vec![definition(GROVE, drift)], ..Settings::default() }
}

fn rainy() -> Land {
    Land { climate: Climate { fronts: vec![(RAIN, 0.7)], ..Climate::default() }, ..Land::default() }
}

fn plot(min: [i64; 2], max: [i64; 2]) -> Plot {
    Plot { min, max }
}

fn hut(community: Option<CommunityId>, x: f64, z: f64) -> Request {
    let spot = on_ground(Space::Overworld, DVec2::new(x, z));
    Request::Build(Build { kind: HUT, spot, radius: 3, community, title: "Ham".into() })
}

struct Realm {
    game: Shire,
    plan: Plan,
    today: u64,
    ledgers: BTreeMap<Name, Ledger>,
    queue: VecDeque<(Name, Task)>,
    answers: Vec<Result<Reply, Refused>>,
    happenings: Vec<Happening>,
}

impl Realm {
    fn new(settings: Settings) -> Self {
        Self::seeded(settings, 0)
    }

    fn seeded(settings: Settings, seed: u64) -> Self {
        let plan = Plan::compile("test", &format!("seed = {seed}\n{WORLD}"), &Catalog::default()).unwrap();
        let ledgers = plan.region_names().map(|region| (region, Ledger::default())).collect();
        let (queue, answers, happenings) = Default::default();
        Self { game: Shire(settings), plan, today: 0, ledgers, queue, answers, happenings }
    }

    fn decide<T>(&mut self, region: Name, work: impl FnOnce(&mut Steward<'_, Shire>) -> T) -> T {
        let ledger = self.ledgers.remove(&region).unwrap();
        let mut steward = Steward::new(&self.game, &self.plan, region, self.today, ledger);
        let result = work(&mut steward);
        self.ledgers.insert(region, steward.ledger);
        self.happenings.extend(steward.happenings);
        for letter in steward.outbox {
            match letter {
                (Address::Unit(UnitId::Region(to)), Letter::Task(task)) => self.queue.push_back((to, task)),
                (Address::Entity(_), Letter::Answer(_, result)) => self.answers.push(result),
                other => panic!("misaddressed: {other:?}"),
            }
        }
        result
    }

    fn post(&mut self, actor: EntityId, request: Request) {
        match route(&self.plan, &request) {
            Ok(region) => {
                let asker = Asker { address: Some(actor.into()), actor: Some(actor) };
                self.queue.push_back((region, Task::Ask(asker, request)));
            }
            Err(refused) => self.answers.push(Err(refused)),
        }
    }

    fn deliver(&mut self) -> bool {
        let next = self.queue.pop_front();
        next.map(|(region, task)| self.decide(region, |steward| steward.handle(task))).is_some()
    }

    fn settle(&mut self) {
        while self.deliver() {}
    }

    fn ask(&mut self, actor: EntityId, request: Request) -> Result<Reply, Refused> {
        self.answers.clear();
        self.post(actor, request);
        self.settle();
        assert_eq!(self.answers.len(), 1);
        self.answers.remove(0)
    }

    fn build(
        &mut self,
        actor: EntityId,
        community: Option<CommunityId>,
        x: f64,
        z: f64,
    ) -> Result<Building, Refused> {
        let Reply::Built(building) = self.ask(actor, hut(community, x, z))? else { panic!("not a building") };
        Ok(building)
    }

    fn found(&mut self, actor: EntityId, x: f64, z: f64) -> Building {
        self.build(actor, None, x, z).unwrap()
    }

    fn act(&mut self, actor: EntityId, community: CommunityId, act: Act) -> Result<(), Refused> {
        self.ask(actor, Request::Act(community, act)).map(drop)
    }

    /// As an operator.
    fn add(&mut self, definition: Name, x: f64, z: f64) -> Result<Map, Refused> {
        let centre = DVec2::new(x, z);
        let region = land::region_at(&self.plan, on_ground(Space::Overworld, centre))?;
        let added =
            self.decide(region, |steward| steward.add_wilderness(definition, Space::Overworld, centre));
        self.settle();
        added
    }

    /// In one catch-up.
    fn pass(&mut self, days: u64) {
        self.today += days;
        for region in [VALE, MOOR, WILD] {
            self.decide(region, |steward| steward.pass_days(steward.today));
        }
    }

    fn maps(&self) -> impl Iterator<Item = &Map> {
        self.ledgers.values().flat_map(|ledger| &ledger.maps)
    }

    fn map(&self, name: Name) -> &Map {
        self.maps().find(|map| map.name == name).unwrap()
    }

    fn community(&self, id: CommunityId) -> &Community {
        &self.ledgers[&id.region].communities[id.number as usize - 1]
    }

    fn scattered(&self) -> Vec<Scattered> {
        let things = self.happenings.iter().filter_map(|happening| match happening {
            Happening::Scattered(thing) => Some(*thing),
            _ => None,
        });
        things.collect()
    }

    fn settled_claims(&self) -> Vec<(EntityId, bool)> {
        let claims = self.happenings.iter().filter_map(|happening| match happening {
            Happening::ClaimSettled { claim, is_granted, .. } => Some((claim.by, *is_granted)),
            _ => None,
        });
        claims.collect()
    }
}
