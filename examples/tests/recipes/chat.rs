use leasehold_examples::chat::{Chat, Event, Input, LINE_BYTES};
use leasehold_testkit::Player;

use crate::{
    player::{ask, events, pass},
    world::play,
};

fn say(channel: &str, text: &str) -> Input {
    Input::Say { channel: channel.into(), text: text.into() }
}

fn from_ada(channel: &str, text: &str) -> Event {
    Event::Said { channel: channel.into(), by: "guest:ada".into(), text: text.into() }
}

async fn expect(player: &mut Player, input: Input, answer: Result<(), &str>) {
    assert_eq!(ask::<Event>(player, &input).await, Event::Answer(answer.map_err(String::from)));
}

#[test]
fn a_line_reaches_its_channel_on_any_worker_and_gateway_and_each_request_is_answered() {
    play(
        || Chat { staff: vec!["guest:ada".into()] },
        async |world| {
            let [mut ada, mut bo] = world.pair().await;
            world.walk_to_border(8.0, [(&mut ada, -6.0), (&mut bo, 6.0)]).await;
            expect(&mut ada, Input::Join("world".into()), Ok(())).await;
            expect(&mut ada, Input::Join("staff".into()), Ok(())).await;
            expect(&mut bo, Input::Join("world".into()), Ok(())).await;
            expect(&mut bo, Input::Join("staff".into()), Err("you cannot join that")).await;
            expect(&mut bo, say("staff", "hello?"), Err("you are not in that channel")).await;
            let too_long = "x".repeat(LINE_BYTES + 1);
            expect(&mut bo, say("world", &too_long), Err("that is not one short line")).await;

            expect(&mut ada, say("staff", "watch bo"), Ok(())).await;
            expect(&mut ada, say("world", "hello"), Err("not so fast")).await;
            pass(&mut ada, 1000).await;
            let longest = "\"".repeat(LINE_BYTES);
            expect(&mut ada, say("world", &longest), Ok(())).await;
            bo.until("he hears her", |bo| !events::<Event>(bo).is_empty()).await;

            expect(&mut bo, Input::Leave("world".into()), Ok(())).await;
            pass(&mut ada, 1000).await;
            expect(&mut ada, say("world", "bye"), Ok(())).await;
            tokio::join!(pass(&mut ada, 1000), pass(&mut bo, 3000));
            let all = [from_ada("staff", "watch bo"), from_ada("world", &longest), from_ada("world", "bye")];
            assert_eq!((&events::<Event>(&ada)[..], &events::<Event>(&bo)[..]), (&all[..], &all[1..2]));
        },
    );
}
