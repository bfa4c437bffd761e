use std::{collections::VecDeque, pin::Pin, time::Duration};

use futures::{SinkExt, StreamExt};
use leasehold_proto::{
    BadMessage, close_code,
    scene::{Scene, SceneEvent},
    tls,
    v1::{self, hello::Identity, player_message::Kind},
};
use leasehold_world::{
    ChunkId,
    limits::{PENDING_INPUTS, SMALL_VALUE_BYTES},
    player::RESUME_WINDOW,
};
use prost::Message as _;
use tokio::{
    net::TcpStream,
    time::{Instant, sleep_until, timeout, timeout_at},
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async_with_config,
    tungstenite::{
        self, Message,
        protocol::{WebSocketConfig, frame::coding::CloseCode},
    },
};

const RECONNECT_DELAY: Duration = Duration::from_millis(200);
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// A frame comes each second once joined. A login may take longer.
const SILENCE_LIMIT: Duration = Duration::from_secs(5);
const LOGIN_LIMIT: Duration = Duration::from_secs(30);
/// While gateways answer that the world is busy, its sessions may be waiting too.
const BUSY_LIMIT: Duration = Duration::from_secs(300);
const READ_BUFFER_BYTES: usize = 8 << 10;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;
type Dialing = Pin<Box<dyn Future<Output = Result<Socket, PlayError>> + Send + Sync>>;

#[derive(Clone, Debug)]
pub struct Login(v1::Hello);

impl Login {
    pub fn token(token: impl Into<String>) -> Self {
        Self(v1::Hello { identity: Some(Identity::Token(token.into())), ..Default::default() })
    }

    pub fn guest(name: impl Into<String>) -> Self {
        Self(v1::Hello { identity: Some(Identity::Guest(name.into())), ..Default::default() })
    }

    /// Far entities are sent as often as near ones.
    pub fn with_every_update(self) -> Self {
        Self(v1::Hello { every_update: true, ..self.0 })
    }

    /// Walks by the benchmark's rules, and not the game's.
    pub fn in_scratch_space(self, number: u32) -> Self {
        Self(v1::Hello { scratch_space: Some(number), ..self.0 })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PlayError {
    /// The gateway ended the session, with one of the codes in `play.proto`.
    #[error("{reason}")]
    Closed { code: u16, reason: String },
    #[error("no gateway can be reached: {0}")]
    Unreachable(String),
    #[error("the gateway sent a bad frame: {0}")]
    BadFrame(#[from] BadMessage),
    #[error("the input is not sent: {0}")]
    Input(String),
}

impl From<tungstenite::Error> for PlayError {
    fn from(error: tungstenite::Error) -> Self {
        let said = match &error {
            tungstenite::Error::Http(response) => response.body().as_deref().map(String::from_utf8_lossy),
            _ => None,
        };
        Self::Unreachable(
            said.map_or_else(|| error.to_string(), |said| format!("{error}: {}", said.escape_debug())),
        )
    }
}

/// What [`Player::advance`] came to.
#[derive(Debug)]
pub enum Progress {
    /// A frame was applied to the scene. `chunks` are those that came, changed or went with it.
    Frame { events: Vec<SceneEvent>, chunks: Vec<ChunkId> },
    /// A connection ended or could not be made. The next call tries again.
    Interrupted(PlayError),
}

/// One session of one player. It resumes by itself when its connection drops, and sends again the inputs
/// that were not committed. It works only while one of its methods is awaited.
pub struct Player {
    urls: Vec<String>,
    connections: usize,
    hello: v1::Hello,
    /// These three outlast a call that is cancelled, as a game's loop does with each input.
    dial_at: Instant,
    dialing: Option<Dialing>,
    silent_at: Instant,
    socket: Option<Socket>,
    has_joined: bool,
    is_leaving: bool,
    /// On the present connection.
    has_said_leave: bool,
    heard_at: Instant,
    /// How long after that it gives up.
    patience: Duration,
    scene: Scene,
    /// What happened during [`ask`](Self::ask).
    unread: Vec<SceneEvent>,
    uncommitted: VecDeque<String>,
    last_input: u64,
    /// The last input that went out on the present connection.
    last_sent: u64,
    status: Option<v1::ClusterStatus>,
    bytes_received: u64,
}

impl Player {
    /// `urls` are gateways' player ports, such as `ws://127.0.0.1:7700`, with commas between.
    pub async fn join(urls: &str, login: Login) -> Result<Self, PlayError> {
        let mut player = Self::new(urls, login);
        player.next().await?;
        Ok(player)
    }

    /// As [`join`](Self::join), but the login is left to the first [`next`](Self::next) or
    /// [`advance`](Self::advance).
    pub fn new(urls: &str, login: Login) -> Self {
        Self {
            urls: urls.split(',').map(|url| format!("{}/play", url.trim().trim_end_matches('/'))).collect(),
            connections: 0,
            hello: v1::Hello { protocol: Some(v1::Protocol::Current as u32), ..login.0 },
            dial_at: Instant::now(),
            dialing: None,
            silent_at: Instant::now(),
            socket: None,
            has_joined: false,
            is_leaving: false,
            has_said_leave: false,
            heard_at: Instant::now(),
            patience: RESUME_WINDOW,
            scene: Scene::default(),
            uncommitted: VecDeque::new(),
            unread: Vec::new(),
            last_input: 0,
            last_sent: 0,
            status: None,
            bytes_received: 0,
        }
    }

    /// For the connections that are made from now on, since a resume needs a token that is not a day past its expiry.
    pub fn renew_token(&mut self, token: impl Into<String>) {
        self.hello.identity = Some(Identity::Token(token.into()));
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// Of WebSocket payload.
    pub fn bytes_received(&self) -> u64 {
        self.bytes_received
    }

    /// How many connections have been tried.
    pub fn connections(&self) -> usize {
        self.connections
    }

    /// Gives the input's number, to compare with the scene's `applied` and `committed`.
    pub async fn send(&mut self, input: &impl serde::Serialize) -> Result<u64, PlayError> {
        let json = serde_json::to_string(input).map_err(|error| PlayError::Input(error.to_string()))?;
        let number = self.queue(json)?;
        // If this fails, the next read does too, and resumes.
        self.flush().await.ok();
        Ok(number)
    }

    /// As [`send`](Self::send), for an input that is JSON already. It goes out with the next call that is awaited.
    pub fn queue(&mut self, json: String) -> Result<u64, PlayError> {
        if json.len() > SMALL_VALUE_BYTES || self.uncommitted.len() >= PENDING_INPUTS {
            return Err(PlayError::Input(format!(
                "the limits are {SMALL_VALUE_BYTES} bytes, and {PENDING_INPUTS} uncommitted"
            )));
        }
        self.uncommitted.push_back(json);
        self.last_input += 1;
        Ok(self.last_input)
    }

    /// Sends an input, and waits for its reply as JSON, or for its commit without one. A reply can be lost with a
    /// connection or a worker. The frames that come meanwhile are applied, and the next [`next`](Self::next) gives
    /// their events, unless another `ask` comes first.
    pub async fn ask(&mut self, input: &impl serde::Serialize) -> Result<Option<String>, PlayError> {
        let number = self.send(input).await?;
        self.unread.clear();
        loop {
            let events = self.receive().await?;
            let reply = events.iter().find_map(|event| match event {
                SceneEvent::Reply(input, json) if *input == number => Some(json.clone()),
                _ => None,
            });
            self.unread.extend(events);
            if reply.is_some() || self.scene.committed >= number {
                return Ok(reply);
            }
        }
    }

    /// Applies the next frame to the scene, and gives what happened in it. Cancel safe.
    pub async fn next(&mut self) -> Result<Vec<SceneEvent>, PlayError> {
        if self.unread.is_empty() { self.receive().await } else { Ok(std::mem::take(&mut self.unread)) }
    }

    async fn receive(&mut self) -> Result<Vec<SceneEvent>, PlayError> {
        loop {
            if let Progress::Frame { events, .. } = self.advance().await? {
                return Ok(events);
            }
        }
    }

    /// As [`next`](Self::next), but it also tells of each interruption. An error ends the session. Cancel safe.
    pub async fn advance(&mut self) -> Result<Progress, PlayError> {
        let error = match self.next_frame().await {
            Ok(frame) => return self.on_frame(frame),
            Err(error) => error,
        };
        let had_joined = self.has_joined;
        (self.socket, self.has_joined, self.has_said_leave) = (None, false, false);
        match error {
            PlayError::Closed { code, .. } if had_joined && CloseCode::from(code) == CloseCode::Restart => {
                return Ok(Progress::Interrupted(error));
            }
            PlayError::Closed { code, .. }
                if self.hello.resume.is_some() && CloseCode::from(code) == CloseCode::Again =>
            {
                self.patience = BUSY_LIMIT;
            }
            _ => {}
        }
        let is_final = match error {
            PlayError::Closed { code, .. } => {
                [close_code::REFUSED, close_code::REPLACED, close_code::ENDED].contains(&code)
            }
            PlayError::Unreachable(_) => self.hello.resume.is_none() && self.connections >= self.urls.len(),
            _ => true,
        };
        if is_final || self.heard_at.elapsed() > self.patience {
            return Err(error);
        }
        self.dial_at = Instant::now() + RECONNECT_DELAY;
        Ok(Progress::Interrupted(error))
    }

    /// Stores the avatar now. Inputs that were sent before apply first.
    pub async fn leave(mut self) -> Result<(), PlayError> {
        self.start_leaving();
        loop {
            match self.advance().await {
                Ok(_) => {}
                Err(PlayError::Closed { code: close_code::ENDED, .. }) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    /// As [`leave`](Self::leave), for a caller that goes on reading until the session ends with code 4002.
    pub fn start_leaving(&mut self) {
        self.is_leaving = true;
    }

    /// The cluster's status, for a player in a scratch space. Frames that come meanwhile are applied.
    pub async fn measure(&mut self) -> Result<v1::ClusterStatus, PlayError> {
        self.say(Kind::Measure(v1::Nothing {})).await?;
        let connection = self.connections;
        while self.connections == connection {
            self.next().await?;
            if let Some(status) = self.status.take() {
                return Ok(status);
            }
        }
        Err(PlayError::Unreachable("the connection dropped".into()))
    }

    async fn say(&mut self, kind: Kind) -> Result<(), PlayError> {
        let socket = self.socket.as_mut().ok_or(tungstenite::Error::AlreadyClosed)?;
        let sent = socket.send(Message::binary(v1::PlayerMessage { kind: Some(kind) }.encode_to_vec()));
        Ok(timeout(SILENCE_LIMIT, sent).await.map_err(|_| tungstenite::Error::AlreadyClosed)??)
    }

    async fn flush(&mut self) -> Result<(), PlayError> {
        while self.has_joined && self.last_sent < self.last_input {
            let json = self.uncommitted[self.uncommitted.len() - (self.last_input - self.last_sent) as usize]
                .clone();
            self.say(Kind::Inputs(v1::Inputs { first: self.last_sent + 1, json: vec![json] })).await?;
            self.last_sent += 1;
        }
        if self.has_joined && self.is_leaving && !self.has_said_leave {
            // The gateway may have ended the session already, which only the next read tells.
            self.say(Kind::Leave(v1::Nothing {})).await.ok();
            self.has_said_leave = true;
        }
        Ok(())
    }

    async fn connect(&mut self) -> Result<(), PlayError> {
        if self.dialing.is_none() && self.dial_at > Instant::now() {
            sleep_until(self.dial_at).await;
        }
        let dialing = self.dialing.get_or_insert_with(|| {
            let url = self.urls[self.connections % self.urls.len()].clone();
            self.connections += 1;
            Box::pin(dial(url, self.hello.clone()))
        });
        let dialed = dialing.await;
        (self.dialing, self.silent_at) = (None, Instant::now() + LOGIN_LIMIT);
        self.socket = Some(dialed?);
        Ok(())
    }

    async fn next_frame(&mut self) -> Result<v1::PlayerFrame, PlayError> {
        if self.socket.is_none() {
            self.connect().await?;
        }
        self.flush().await?;
        let socket = self.socket.as_mut().expect("it was connected above");
        loop {
            match timeout_at(self.silent_at, socket.next())
                .await
                .map_err(|_| silent())?
                .ok_or(tungstenite::Error::ConnectionClosed)??
            {
                Message::Binary(bytes) => {
                    self.bytes_received += bytes.len() as u64;
                    return Ok(v1::PlayerFrame::decode(bytes).map_err(BadMessage::from)?);
                }
                Message::Close(Some(close)) => {
                    return Err(PlayError::Closed {
                        code: close.code.into(),
                        reason: close.reason.to_string(),
                    });
                }
                _ => {}
            }
        }
    }

    fn on_frame(&mut self, mut frame: v1::PlayerFrame) -> Result<Progress, PlayError> {
        (self.heard_at, self.patience) = (Instant::now(), RESUME_WINDOW);
        self.silent_at = self.heard_at + SILENCE_LIMIT;
        self.status = frame.status.take().or(self.status.take());
        if let Some(joined) = &frame.joined {
            (self.hello.resume, self.has_joined, self.last_sent) = (Some(joined.session), true, 0);
        }
        let named = frame.chunks.iter().map(|update| &update.chunk);
        let named = named.chain(frame.scenery.iter().map(|scenery| &scenery.chunk));
        let chunks = named.filter_map(|chunk| chunk.parse().ok()).collect();
        let events = self.scene.apply(frame)?;
        let committed = self.scene.committed.min(self.last_input);
        self.uncommitted
            .drain(..self.uncommitted.len().saturating_sub((self.last_input - committed) as usize));
        self.last_sent = self.last_sent.max(self.last_input - self.uncommitted.len() as u64);
        Ok(Progress::Frame { events, chunks })
    }
}

fn silent() -> PlayError {
    PlayError::Unreachable("it does not answer".into())
}

async fn dial(url: String, hello: v1::Hello) -> Result<Socket, PlayError> {
    tls::provider();
    let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
    let connecting = timeout(CONNECT_LIMIT, connect_async_with_config(url, Some(config), true));
    let (mut socket, _) = connecting.await.map_err(|_| silent())??;
    let hello = v1::PlayerMessage { kind: Some(Kind::Hello(hello)) };
    socket.send(Message::binary(hello.encode_to_vec())).await?;
    Ok(socket)
}
