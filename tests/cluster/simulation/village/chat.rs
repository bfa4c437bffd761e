use leasehold_demo::Input;
use leasehold_testkit::Player;

use super::{attempt, events, in_village};
use crate::simulation::pass;

async fn say(player: &mut Player, text: &str) -> Result<(), String> {
    attempt(player, Input::Say(text.into())).await
}

#[test]
fn all_hear_a_line_unless_it_is_too_long_or_too_soon() {
    in_village(async |world, mut speaker| {
        let mut listener = world.join("b").await;
        for bad in [" ", "two\nlines", &"x".repeat(141)] {
            assert!(say(&mut speaker, bad).await.unwrap_err().contains("one line"), "{bad}");
        }
        let longest = "🦀".repeat(140);
        for line in [" one ", "two", "three", &longest] {
            speaker.send(&Input::Say(line.into()));
        }
        assert!(say(&mut speaker, "too soon").await.unwrap_err().contains("too fast"));
        tokio::join!(pass(&mut speaker, 2), pass(&mut listener, 2));
        say(&mut speaker, "rested").await.unwrap();

        for player in [&mut speaker, &mut listener] {
            player.until("it has heard all", |player| events(player, "said").len() >= 5).await;
            let lines = events(player, "said");
            assert!(lines.iter().all(|line| line["player"] == "guest:a"));
            let texts = Vec::from_iter(lines.iter().map(|line| line["text"].as_str().unwrap()));
            assert_eq!(texts, ["one", "two", "three", &longest, "rested"]);
        }
    });
}
