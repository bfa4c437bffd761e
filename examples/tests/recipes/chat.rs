use std::time::Duration;

use leasehold_examples::chat::{Chat, Event, Input, LINE_BYTES};
use leasehold_testkit::{TestPlayer, TestWorld};

use crate::{SEEDS, border::walk_to_border};

fn game() -> Chat {
    Chat { staff: vec!["guest:ada".into()] }
}

fn say(channel: &str, text: &str) -> Input {
    Input::Say { channel: channel.into(), text: text.into() }
}

fn from_ada(channel: &str, text: &str) -> Event {
    Event::Said { channel: channel.into(), by: "guest:ada".into(), text: text.into() }
}

fn expect(player: &TestPlayer<Chat>, input: Input, answer: Result<(), &str>) {
    assert_eq!(player.send(input), Some(Event::Answer(answer.map_err(String::from))));
}

#[test]
fn a_line_reaches_its_channel_on_any_worker_and_gateway_and_each_request_is_answered() {
    TestWorld::each_seed(SEEDS, game, |world| {
        let (ada, bo) = (world.join("ada"), world.join("bo"));
        walk_to_border(world, 8.0, &[(&ada, -6.0), (&bo, 6.0)], Input::Walk);
        expect(&ada, Input::Join("world".into()), Ok(()));
        expect(&ada, Input::Join("staff".into()), Ok(()));
        expect(&bo, Input::Join("world".into()), Ok(()));
        expect(&bo, Input::Join("staff".into()), Err("you cannot join that"));
        expect(&bo, say("staff", "hello?"), Err("you are not in that channel"));
        expect(&bo, say("world", &"x".repeat(LINE_BYTES + 1)), Err("that is not one short line"));

        expect(&ada, say("staff", "watch bo"), Ok(()));
        expect(&ada, say("world", "hello"), Err("not so fast"));
        world.advance(Duration::from_secs(1));
        let longest = "\"".repeat(LINE_BYTES);
        expect(&ada, say("world", &longest), Ok(()));
        world.until("he hears her", || !bo.events().is_empty());

        expect(&bo, Input::Leave("world".into()), Ok(()));
        world.advance(Duration::from_secs(1));
        expect(&ada, say("world", "bye"), Ok(()));
        world.advance(Duration::from_secs(2));
        let all = [from_ada("staff", "watch bo"), from_ada("world", &longest), from_ada("world", "bye")];
        assert_eq!((&ada.events()[..], &bo.events()[..]), (&all[..], &all[1..2]));
    });
}
