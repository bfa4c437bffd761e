use leasehold::Name;
use leasehold_examples::guild::{BURIED_GOLD, Guild, Guilds, Input, LOOSE_EARTH, Order};
use leasehold_testkit::{TestPlayer, TestWorld};

use crate::{SEEDS, border::walk_to_border};

fn order(order: Order) -> Input {
    Input::Guild(Name::new("ravens"), order)
}

fn guild(player: &TestPlayer<Guilds>) -> Option<Guild> {
    player.shown("record/guild/ravens")
}

fn chest(player: &TestPlayer<Guilds>) -> Option<u64> {
    guild(player).map(|guild| guild.chest)
}

#[test]
fn only_members_see_and_use_the_chest_and_it_outlasts_a_crash() {
    TestWorld::each_seed(
        SEEDS,
        || Guilds,
        |world| {
            let (ada, bo) = (world.join("ada"), world.join("bo"));
            walk_to_border(world, 8.0, &[(&ada, -6.0), (&bo, 6.0)], Input::Walk);
            for next in [Order::Join, Order::Deposit(101), Order::Deposit(30)] {
                ada.send(order(next));
            }
            world.until("she sees her gold in the chest", || chest(&ada) == Some(30));

            for uninvited in [Order::Join, Order::Withdraw(30), Order::Deposit(5)] {
                bo.send(order(uninvited));
            }
            world.until("he has his gold back", || bo.private() == 100);
            assert!(guild(&bo).is_none());

            ada.send(order(Order::Invite("guest:bo".into())));
            world.until("he is invited", || guild(&ada).is_some_and(|guild| guild.invited.len() == 1));
            bo.send(order(Order::Join));
            world.until("he sees the chest", || chest(&bo) == Some(30));
            bo.post(order(Order::Withdraw(20)));
            world.tick();
            world.crash();
            world.until("the gold has moved", || bo.private() == 120 && chest(&ada) == Some(10));

            bo.send(order(Order::Leave));
            world.until("he no longer sees the chest", || chest(&bo).is_none());
            ada.send(order(Order::Leave));
            world.until("she has the rest", || ada.private() == 80);
        },
    );
}

#[test]
fn buried_gold_is_sent_to_nobody_and_can_be_dug_up() {
    TestWorld::each_seed(
        SEEDS,
        || Guilds,
        |world| {
            let ada = world.join("ada");
            ada.send(Input::Bury(40));
            let (bo, chunk) = (world.join("bo"), ada.chunk());
            for player in [&ada, &bo] {
                assert!(
                    player.entry(chunk, LOOSE_EARTH).is_some() && player.entry(chunk, BURIED_GOLD).is_none()
                );
            }
            assert_eq!(world.entry(chunk, BURIED_GOLD).unwrap().value, 40);
            bo.send(Input::Dig);
            ada.send(Input::Dig);
            assert_eq!([ada.private(), bo.private()], [60, 140]);
        },
    );
}
