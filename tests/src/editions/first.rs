use std::collections::BTreeMap;

use leasehold::{
    Address, Context, DVec3, EntityContext, EntityId, Failure, Game, Job, JobId, Settlement, Site, Space,
    Terms, Wake,
};
use serde::{Deserialize, Serialize};

use super::{DEADLINE, PAUSE, WORLD, vault};

pub struct First;

#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    id: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Looks {
    count: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pack {
    count: u64,
    miscounts: u32,
    lefts: u32,
    bag: Vec<Item>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Vault {
    shelves: BTreeMap<String, Option<Item>>,
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    Count(u64),
    Walk(DVec3),
    Go(DVec3),
    Forge(u32),
    Pass(EntityId),
    Sell(EntityId),
    Curse(String),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Message {
    Gift { item: Item },
    Goods { item: Option<Item> },
}

impl Game for First {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = WORLD;
    type Terrain = ();
    type Public = Looks;
    type Private = Pack;
    type Input = Input;
    type Message = Message;
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn left(&self, cx: &mut EntityContext<'_, Self>) {
        cx.edit_private(|pack| pack.lefts += 1);
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Count(count) => {
                cx.edit_private(|pack| {
                    pack.miscounts += u32::from(count != pack.count + 1);
                    pack.count = count;
                });
                cx.edit_public(|looks| looks.count = count);
            }
            Input::Walk(velocity) => cx.set_velocity(velocity),
            Input::Go(target) => cx.teleport(Space::Overworld, target),
            Input::Forge(id) => cx.edit_private(|pack| pack.bag.push(Item { id })),
            Input::Pass(to) => {
                if let Some(item) = cx.edit_private(|pack| pack.bag.pop()) {
                    cx.send(to, &Message::Gift { item });
                }
            }
            Input::Sell(to) => {
                let (seller, item) = (cx.id(), cx.private().bag.first().cloned());
                cx.exchange(
                    [(seller, &Message::Goods { item }), (to, &Message::Goods { item: None })],
                    DEADLINE,
                );
            }
            Input::Curse(text) => panic!("{text}"),
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, from: Address, message: Message) {
        match message {
            Message::Gift { item } if cx.record().is_some() => {
                let item = cx.edit_state(|vault: &mut Vault| {
                    vault.shelves.entry("top".into()).or_default().replace(item)
                });
                cx.send(from, &Message::Goods { item });
            }
            Message::Gift { item } => {
                cx.set_timer(&item.id.to_string(), PAUSE, Wake::Yes, &Message::Gift { item })
            }
            Message::Goods { item } => {
                cx.as_entity().expect("an avatar").edit_private(|pack| pack.bag.extend(item))
            }
        }
    }

    fn timer(&self, cx: &mut Context<'_, Self>, message: Message) {
        cx.queue_job(&message, DEADLINE);
    }

    async fn job(&self, job: Job<Self>) -> Result<Message, Failure> {
        Ok(job.request)
    }

    fn job_done(&self, cx: &mut Context<'_, Self>, _: JobId, _: Message, result: Result<Message, String>) {
        cx.send(vault(), &result.expect("no job fails"));
    }

    fn take_goods(&self, cx: &mut EntityContext<'_, Self>, terms: Terms<Self>) -> Result<(), Failure> {
        if let Message::Goods { item: Some(item) } = terms.gives {
            let place = cx.private().bag.iter().position(|own| own.id == item.id).ok_or("it is gone")?;
            cx.edit_private(|pack| pack.bag.remove(place));
        }
        Ok(())
    }

    fn receive_goods(&self, cx: &mut Context<'_, Self>, goods: Message, _: Settlement) {
        self.message(cx, cx.address(), goods);
    }
}
