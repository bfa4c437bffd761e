//! Services' calls to game code. The gateway repeats one until its record answers.

use std::time::Duration;

use leasehold_plan::Plan;
use leasehold_proto::{
    LinkError,
    v1::{self, send_reply::Kind},
};
use leasehold_world::{
    Address, Digest, Doc, RecordId, UnitId,
    call::{CallReply, CallRequest, ServiceCall},
    demand::BadNeed,
    limits::{CALL_KEY_BYTES, MESSAGE_BYTES},
    moderation::{Sanction, SanctionKind},
    player::PlayerCall,
};
use tokio::{sync::oneshot, time::timeout};

use crate::{Gateway, connection::Seat};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const TRIES: u32 = 20;
const DAY: Duration = Duration::from_secs(24 * 3600);

type Refusal = Box<dyn std::error::Error + Send + Sync>;

fn read_address(text: &str, plan: &Plan) -> Result<Address, Refusal> {
    Ok(match text.split_once('/') {
        Some(("player", name)) => UnitId::Player(Digest::of(name)).into(),
        Some(("entity", id)) => Address::Entity(id.parse().map_err(|_| "an entity's id is a whole number")?),
        Some(("region", name)) => match name.parse()? {
            region if plan.has_region(region) => UnitId::Region(region).into(),
            unknown => return Err(BadNeed::UnknownRegion(unknown).into()),
        },
        Some(("record", id)) => match id.parse::<RecordId>()? {
            record if plan.has_record(record) => record.into(),
            unknown => {
                return Err(format!("the world file's `records` has no kind {:?}", unknown.kind()).into());
            }
        },
        _ => {
            let chunk = text.parse().map_err(|error| {
                format!("{error}; or region/NAME, record/KIND/KEY, entity/ID or player/NAME")
            })?;
            plan.require_chunk(chunk).map(|()| chunk.into())?
        }
    })
}

fn read(request: &v1::SendRequest, plan: &Plan) -> Result<(Address, CallRequest), Refusal> {
    if request.json.len() > MESSAGE_BYTES {
        return Err(format!("a request may have {MESSAGE_BYTES} bytes at most").into());
    }
    if request.key.as_ref().is_some_and(|key| !(1..=CALL_KEY_BYTES).contains(&key.len())) {
        return Err(format!("a key has 1 to {CALL_KEY_BYTES} bytes").into());
    }
    // Written anew, so that a repeat with other spacing is the same request.
    let json: serde_json::Value =
        serde_json::from_str(&request.json).map_err(|error| format!("the request is not JSON: {error}"))?;
    Ok((read_address(&request.address, plan)?, CallRequest::Game(Doc::new(json.to_string()))))
}

fn read_sanction(request: v1::ModerateRequest) -> Result<(Address, CallRequest), Refusal> {
    use v1::moderate_request::Sanction as Wanted;
    let kind = match request.sanction.ok_or("it names no sanction")? {
        Wanted::Kick(_) => SanctionKind::Kick,
        Wanted::Ban(_) => SanctionKind::Ban(None),
        Wanted::BanSeconds(0) => return Err("a ban lasts for a second at least".into()),
        Wanted::BanSeconds(seconds) => SanctionKind::Ban(Some(Duration::from_secs(seconds))),
        Wanted::Unban(_) => SanctionKind::Unban,
    };
    let record = UnitId::Player(Digest::of(&request.player));
    Ok((record.into(), CallRequest::Moderate(Sanction::new(&request.player, &request.reason, kind)?)))
}

impl Gateway {
    /// After `LinkError::Broken`, it has applied or will apply once, or not at all.
    pub async fn send(&self, request: v1::SendRequest) -> Result<v1::SendReply, LinkError> {
        let reply = self.serve_call(request.key.as_deref(), |plan| read(&request, plan)).await?;
        Ok(v1::SendReply {
            kind: Some(reply.map_or_else(Kind::Refusal, |json| Kind::Json(json.json().into()))),
        })
    }

    /// It is durable when this returns. The inner error says what is wrong with the request.
    pub async fn moderate(&self, request: v1::ModerateRequest) -> Result<Result<(), String>, LinkError> {
        Ok(self.serve_call(None, |_| read_sanction(request)).await?.map(drop))
    }

    async fn serve_call(
        &self,
        key: Option<&str>,
        read: impl FnOnce(&Plan) -> Result<(Address, CallRequest), Refusal>,
    ) -> Result<CallReply, LinkError> {
        let unsent = |closed: crate::Closed| LinkError::Unsent(closed.to_string());
        self.welcome().await.map_err(unsent)?;
        let (_, plan) = self.0.cluster.read().world.clone().expect("the world is running");
        let (to, request) = match read(&plan) {
            Ok(read) => read,
            Err(refusal) => return Ok(Err(refusal.to_string())),
        };
        let (caller, mut reply) = oneshot::channel();
        let seat = Seat::take(self, |hub, _| hub.add_caller(caller)).map_err(unsent)?;
        let deadline = self.now().unwrap_or_default() + RETRY_INTERVAL * TRIES;
        let (key, remember_until) = match key {
            Some(key) => (Digest::of(&format!("key {key}")), deadline + DAY * plan.call_key_days),
            None => (Digest::of(&format!("once {} {}", self.random(), self.random())), deadline),
        };
        let call =
            ServiceCall { to, request, seat: self.0.hub.lock().seat_of(seat.id), deadline, remember_until };
        for _ in 0..TRIES {
            self.post(key, call.clone());
            if let Ok(Ok(reply)) = timeout(RETRY_INTERVAL, &mut reply).await {
                return Ok(reply);
            }
        }
        Err(LinkError::Broken("no reply came in time; the request applies once, or not at all".into()))
    }

    /// Any worker can post it.
    fn post(&self, key: Digest, call: ServiceCall) {
        let (turn, cluster) = (self.random() as usize, self.0.cluster.read());
        if let Some((worker, _)) = cluster.table.workers.get_index(turn % cluster.table.workers.len().max(1))
        {
            self.0.hub.lock().feeds.call(*worker, PlayerCall::Service(key, call));
        }
    }
}
