//! Two channels, of which one is for staff. Each request gets a reply.

use std::time::Duration;

use leasehold::{DVec3, EntityContext, Game, Site, UtcMillis};
use serde::{Deserialize, Serialize};

use crate::walking::walk;

/// With the speaker's name, and escaped as JSON, a line still fits an event.
pub const LINE_BYTES: usize = 200;
const PAUSE: Duration = Duration::from_secs(1);

pub struct Chat {
    pub staff: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    Walk(DVec3),
    Join(String),
    Leave(String),
    Say { channel: String, text: String },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Said { channel: String, by: String, text: String },
    Answer(Result<(), String>),
}

impl Chat {
    fn join(&self, cx: &mut EntityContext<'_, Self>, channel: &str) -> Result<(), &'static str> {
        let is_staff = self.staff.iter().any(|name| Some(&**name) == cx.player());
        if channel != "world" && !(channel == "staff" && is_staff) {
            return Err("you cannot join that");
        }
        cx.join_channel(channel);
        Ok(())
    }
}

fn say(cx: &mut EntityContext<'_, Chat>, channel: &str, text: String) -> Result<(), &'static str> {
    if !cx.channels().iter().any(|own| **own == *channel) {
        return Err("you are not in that channel");
    } else if text.len() > LINE_BYTES || text.contains(char::is_control) {
        return Err("that is not one short line");
    } else if cx.now() < *cx.private() {
        return Err("not so fast");
    }
    let (by, next_line_at) = (cx.player().unwrap_or_default().into(), cx.now() + PAUSE);
    cx.edit_private(|muted_until| *muted_until = next_line_at);
    cx.emit_in(channel, &Event::Said { channel: channel.into(), by, text });
    Ok(())
}

impl Game for Chat {
    const GENERATOR_VERSION: u32 = 1;
    type Terrain = ();
    type Public = ();
    /// When it may next speak.
    type Private = UtcMillis;
    type Input = Input;
    type Message = ();
    type Event = Event;

    fn generate(&self, _: &mut Site) {}

    fn input(&self, cx: &mut EntityContext<'_, Self>, input: Input) {
        let result = match input {
            Input::Walk(stick) => return walk(cx, stick),
            Input::Join(channel) => self.join(cx, &channel),
            Input::Say { channel, text } => say(cx, &channel, text),
            Input::Leave(channel) => {
                cx.leave_channel(&channel);
                Ok(())
            }
        };
        cx.reply(&Event::Answer(result.map_err(String::from)));
    }
}
