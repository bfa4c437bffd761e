//! Guilds are records, with a chest that only members see. Gold can also be buried, where nobody sees how much.

use std::{collections::BTreeSet, ops::RangeInclusive};

use leasehold::{
    Address, Context, DVec3, EntityContext, Game, Name, ObjectId, Op, RecordId, Site, Spawn, Transaction,
    limits::PLAYER_NAME_BYTES,
};
use serde::{Deserialize, Serialize};

use crate::walking::walk;

/// Members and invitations together. The longest names then still fit the limit of `show_to`.
const PLACES: usize = 50;
pub const LOOSE_EARTH: ObjectId = ObjectId(1);
pub const BURIED_GOLD: ObjectId = ObjectId(1000);

pub struct Guilds;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Guild {
    pub members: BTreeSet<String>,
    pub invited: BTreeSet<String>,
    pub chest: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// The first to join founds it. Later ones need an invitation.
    Join,
    Invite(String),
    /// The last to leave takes the chest.
    Leave,
    Deposit(u64),
    Withdraw(u64),
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    Walk(DVec3),
    Guild(Name, Order),
    Bury(u32),
    Dig,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Order { player: String, order: Order },
    Gold(u64),
}

impl Guild {
    /// Gives the gold that goes to the player. Gold is only ever moved, so the sums fit.
    fn obey(&mut self, player: String, order: Order) -> u64 {
        let (is_member, chest) = (self.members.contains(&player), self.chest);
        let has_room = self.members.len() + self.invited.len() < PLACES;
        match order {
            Order::Join if self.members.is_empty() || self.invited.contains(&player) => {
                self.invited.remove(&player);
                self.members.insert(player);
            }
            Order::Invite(name) if is_member && has_room && name.len() <= PLAYER_NAME_BYTES => {
                self.invited.insert(name);
            }
            Order::Leave if is_member && self.members.len() == 1 => *self = Self::default(),
            Order::Leave => _ = self.members.remove(&player),
            Order::Deposit(gold) if is_member => self.chest += gold,
            Order::Deposit(refund) => return refund,
            Order::Withdraw(gold) if is_member => self.chest = chest.saturating_sub(gold),
            Order::Join | Order::Invite(_) | Order::Withdraw(_) => {}
        }
        chest.saturating_sub(self.chest)
    }
}

fn pay(cx: &mut EntityContext<'_, Guilds>, gold: u64) -> Option<()> {
    let left = cx.private().checked_sub(gold)?;
    cx.edit_private(|purse| *purse = left);
    Some(())
}

fn send_order(cx: &mut EntityContext<'_, Guilds>, guild: Name, order: Order) -> Option<()> {
    let player = cx.player()?.to_owned();
    if let Order::Deposit(gold) = order {
        pay(cx, gold)?;
    }
    cx.send(RecordId::new("guild", guild), &Message::Order { player, order });
    Some(())
}

fn buried(cx: &Context<'_, Guilds>) -> u32 {
    cx.entry(BURIED_GOLD).map_or(0, |entry| entry.content.value)
}

fn bury(cx: &mut EntityContext<'_, Guilds>, gold: u32) -> Option<()> {
    let hoard = buried(cx).checked_add(gold)?;
    pay(cx, gold.into())?;
    let changes = vec![(BURIED_GOLD, Some(hoard.into())), (LOOSE_EARTH, Some(1.into()))];
    let outcome = cx.apply(Op::Transact(Transaction { conditions: vec![], changes }));
    assert!(outcome.is_applied(), "the panic undoes the payment: {outcome:?}");
    Some(())
}

fn dig(cx: &mut EntityContext<'_, Guilds>) {
    let gold = buried(cx);
    if cx.apply(Op::clear(BURIED_GOLD)).is_applied() {
        cx.edit_private(|purse| *purse += u64::from(gold));
    }
}

impl Game for Guilds {
    const GENERATOR_VERSION: u32 = 1;
    const WORLD: &'static str = r#"records = ["guild"]"#;
    const SERVER_ONLY: Option<RangeInclusive<u64>> = Some(BURIED_GOLD.0..=BURIED_GOLD.0);
    type Terrain = ();
    type Public = ();
    /// The gold in its purse.
    type Private = u64;
    type Input = Input;
    type Message = Message;
    type Event = ();

    fn generate(&self, _: &mut Site) {}

    fn new_player(&self, _: &str) -> Spawn<Self> {
        Spawn { private: 100, ..Spawn::new("player", DVec3::ZERO) }
    }

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        match input {
            Input::Walk(stick) => walk(cx, stick),
            Input::Guild(guild, order) => _ = send_order(cx, guild, order),
            Input::Bury(gold) => _ = bury(cx, gold),
            Input::Dig => dig(cx),
        }
    }

    fn message(&self, cx: &mut Context<'_, Self>, from: Address, message: Message) {
        match message {
            Message::Order { player, order } => {
                let payout = cx.edit_state(|guild: &mut Guild| guild.obey(player, order));
                cx.show_to(cx.state::<Guild>().members);
                if payout > 0 {
                    cx.send(from, &Message::Gold(payout));
                }
            }
            Message::Gold(gold) => {
                cx.as_entity().expect("gold goes to avatars").edit_private(|purse| *purse += gold);
            }
        }
    }
}
