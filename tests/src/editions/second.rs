//! It adds a field to both states and to items, two inputs, and a message.

use std::collections::BTreeMap;

use leasehold::{
    Address, Context, DVec3, EntityContext, EntityId, Failure, Game, Job, JobId, Settlement, Site, Space,
    Terms, Wake,
};
use serde::{Deserialize, Serialize};

use super::{DEADLINE, PAUSE, WORLD, vault};

pub struct Second<const STATE_VERSION: u32 = 1>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    pub id: u32,
    #[serde(default)]
    pub charm: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Looks {
    pub count: u64,
    pub fame: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pack {
    /// The last `Count`, and how many were not one more than the one before.
    pub count: u64,
    pub miscounts: u32,
    pub lefts: u32,
    pub bag: Vec<Item>,
    pub fame: u32,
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
    /// Forges an item whose charm is its id.
    Enchant(u32),
    /// Raises that avatar's fame, by a message and then a timer.
    Praise(EntityId, u32),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Message {
    Gift { item: Item },
    Goods { item: Option<Item> },
    Praise { number: u32 },
}

impl<const STATE_VERSION: u32> Game for Second<STATE_VERSION> {
    const GENERATOR_VERSION: u32 = 1;
    const STATE_VERSION: u32 = STATE_VERSION;
    const RELEASE: u32 = 2;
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
            Input::Forge(id) => cx.edit_private(|pack| pack.bag.push(Item { id, charm: 0 })),
            Input::Enchant(id) => cx.edit_private(|pack| pack.bag.push(Item { id, charm: id })),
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
            Input::Praise(to, number) => cx.send(to, &Message::Praise { number }),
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
            Message::Praise { number } => {
                cx.set_timer(&format!("praise {number}"), PAUSE, Wake::Yes, &message)
            }
        }
    }

    fn timer(&self, cx: &mut Context<'_, Self>, message: Message) {
        if let Message::Praise { .. } = message {
            let mut avatar = cx.as_entity().expect("an avatar");
            avatar.edit_private(|pack| pack.fame += 1);
            avatar.edit_public(|looks| looks.fame += 1);
        } else {
            cx.queue_job(&message, DEADLINE);
        }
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
