use std::sync::Arc;

use bytes::Bytes;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use leasehold_gateway::{Access, Closed, Gateway, Outlet};
use leasehold_proto::{
    BadMessage,
    scene::{Scene, SceneEvent},
    v1::{self, player_message::Kind},
};
use leasehold_world::limits::PENDING_INPUTS;
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::network::Connection;

const BUFFERED_FRAMES: usize = 64;

/// Stands in for a socket's buffers.
struct Buffer(mpsc::Sender<Result<Bytes, Closed>>);

impl Outlet for Buffer {
    fn has_room(&self) -> bool {
        self.0.capacity() > 0
    }

    fn send(&self, frame: &[u8]) {
        self.0.try_send(Ok(Bytes::copy_from_slice(frame))).ok();
    }
}

/// One connection of a guest. It reads only while a method is awaited, and dropping it cuts the connection.
pub struct Player {
    pub scene: Scene,
    /// All that has happened in the scene.
    pub events: Vec<SceneEvent>,
    /// Every frame, as it was sent.
    pub frames: Vec<Bytes>,
    /// The number of the last input sent. Set it back to send inputs again after a resume.
    pub last_input: u64,
    messages: mpsc::Sender<Kind>,
    incoming: BoxStream<'static, Result<Bytes, Closed>>,
}

impl Player {
    pub(crate) fn connect(connection: Connection, gateway: Gateway, hello: v1::Hello) -> Self {
        let (messages, queue) = mpsc::channel(2 * PENDING_INPUTS);
        messages.try_send(Kind::Hello(hello)).expect("the queue is empty");
        let outgoing = ReceiverStream::new(queue)
            .map(|kind| Ok::<_, BadMessage>(v1::PlayerMessage { kind: Some(kind) }));
        let outgoing = connection.carry_out(outgoing.boxed());
        let (buffer, incoming) = mpsc::channel(BUFFERED_FRAMES);
        let (is_refused, outlet) = (connection.is_refused(), Arc::new(Buffer(buffer.clone())));
        let serving = tokio::spawn(async move {
            let access = Access { guests: true, ..Access::default() };
            if !is_refused && let Err(closed) = gateway.play(access, outgoing, outlet).await {
                buffer.send(Err(closed)).await.ok();
            }
        });
        let end = stream::once(serving).filter_map(async |served| served.map(|()| None).expect("no panic"));
        let incoming = connection.pass_back(ReceiverStream::new(incoming).chain(end).boxed());
        Self {
            scene: Scene::default(),
            events: Vec::new(),
            frames: Vec::new(),
            last_input: 0,
            messages,
            incoming,
        }
    }

    pub fn send(&mut self, input: &impl serde::Serialize) {
        self.last_input += 1;
        let json = vec![serde_json::to_string(input).expect("the input is JSON")];
        self.messages.try_send(Kind::Inputs(v1::Inputs { first: self.last_input, json })).ok();
    }

    /// What is sent now would be dropped.
    pub fn is_backed_up(&self) -> bool {
        self.messages.capacity() == 0
    }

    pub fn leave(&mut self) {
        self.messages.try_send(Kind::Leave(v1::Nothing {})).ok();
    }

    /// Applies the next frame. It panics if the frame breaks the protocol.
    pub async fn next(&mut self) -> Result<(), Closed> {
        self.try_next().await.expect("the connection was cut, or closed earlier")
    }

    /// As [`next`](Self::next), with `None` if the connection was cut.
    pub async fn try_next(&mut self) -> Option<Result<(), Closed>> {
        Some(self.incoming.next().await?.map(|bytes| self.apply(bytes)))
    }

    fn apply(&mut self, bytes: Bytes) {
        let frame = v1::PlayerFrame::decode(bytes.clone()).expect("the frame decodes");
        self.events.extend(self.scene.apply(frame).expect("the frame follows from those before"));
        self.frames.push(bytes);
    }

    /// Reads until `holds`. It panics if the connection closes, or a simulated minute passes.
    pub async fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let deadline = tokio::time::Instant::now() + std::time::Duration::from_secs(60);
        while !holds(self) {
            assert!(
                tokio::time::Instant::now() < deadline,
                "gave up waiting until {what}: {:?}",
                self.scene.private_json
            );
            self.next().await.unwrap_or_else(|closed| panic!("closed while waiting until {what}: {closed}"));
        }
    }

    /// Reads until the gateway closes the connection.
    pub async fn closed(&mut self) -> Closed {
        loop {
            if let Err(closed) = self.next().await {
                return closed;
            }
        }
    }
}
