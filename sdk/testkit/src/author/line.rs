//! One player's connection, and what has come over it and those before.

use std::{
    pin::pin,
    task::{Context, Poll},
};

use leasehold_proto::scene::SceneEvent;

use crate::Player;

pub struct Line {
    pub name: String,
    pub connection: Player,
    pub closed: Option<String>,
    pub events: Vec<String>,
    /// The latest, with the number of its input.
    pub reply: Option<(u64, String)>,
}

impl Line {
    pub fn new(name: &str, connection: Player) -> Self {
        Self { name: name.into(), connection, closed: None, events: Vec::new(), reply: None }
    }

    pub fn reconnect(&mut self, connection: Player) {
        (self.connection, self.closed, self.reply) = (connection, None, None);
    }

    /// Takes all frames that have arrived.
    pub fn read(&mut self, context: &mut Context<'_>) {
        while self.closed.is_none() {
            let Poll::Ready(read) = pin!(self.connection.try_next()).poll(context) else { break };
            self.closed = match read {
                Some(read) => read.err().map(|closed| closed.to_string()),
                None => Some("the connection was cut".into()),
            };
        }
        self.connection.frames.clear();
        for event in self.connection.events.drain(..) {
            match event {
                SceneEvent::Game(json) => self.events.push(json),
                SceneEvent::Reply(input, json) => self.reply = Some((input, json)),
                _ => {}
            }
        }
    }

    pub fn is_in_world(&self) -> bool {
        let scene = &self.connection.scene;
        scene.avatar().is_some() && scene.private_json.is_some()
    }
}
