//! One channel for the whole world.

use std::time::Duration;

use leasehold::EntityContext;

use crate::{Demo, Event, Verdict};

pub const CHANNEL: &str = "world";
/// Even at four bytes each, they fit in an event beside the longest name.
const LINE_CHARACTERS: usize = 140;
/// A player may say this many lines at once, and earns one back with each pause.
const BURST: u32 = 4;
const PAUSE: Duration = Duration::from_secs(2);

pub fn say(cx: &mut EntityContext<'_, Demo>, text: &str) -> Verdict {
    let (text, now) = (text.trim(), cx.now());
    if !(1..=LINE_CHARACTERS).contains(&text.chars().count()) || text.contains(char::is_control) {
        return Err(format!("Say one line, of up to {LINE_CHARACTERS} characters.").into());
    }
    let rested_at = cx.private().voice_rested_at.max(now) + PAUSE;
    if rested_at.since(now) > PAUSE * BURST {
        return Err("You are talking too fast. Wait a moment.".into());
    }
    cx.edit_private(|pack| pack.voice_rested_at = rested_at);
    let player = cx.player().unwrap_or_default().into();
    let line = Event::Said { by: cx.id(), player, hue: cx.public().hue, text: text.into() };
    cx.emit_in(CHANNEL, &line);
    Ok(())
}
