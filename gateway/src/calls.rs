//! Services' calls to game code. The gateway repeats one until its record answers.

use std::time::Duration;

use leasehold_plan::Plan;
use leasehold_proto::{
    LinkError,
    v1::{self, send_reply::Kind},
};
use leasehold_world::{
    Address, Digest, Doc, UnitId,
    call::ServiceCall,
    demand::BadNeed,
    limits::{CALL_KEY_BYTES, MESSAGE_BYTES},
    player::PlayerCall,
};
use tokio::{sync::oneshot, time::timeout};

use crate::{Gateway, connection::Seat};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const TRIES: u32 = 20;
const KEY_MEMORY: Duration = Duration::from_secs(7 * 24 * 3600);

type Refusal = Box<dyn std::error::Error + Send + Sync>;

fn read_address(text: &str, plan: &Plan) -> Result<Address, Refusal> {
    Ok(match text.split_once('/') {
        Some(("player", name)) => UnitId::Player(Digest::of(name)).into(),
        Some(("entity", id)) => Address::Entity(id.parse().map_err(|_| "an entity's id is a whole number")?),
        Some(("region", name)) => match name.parse()? {
            region if plan.has_region(region) => UnitId::Region(region).into(),
            unknown => return Err(BadNeed::UnknownRegion(unknown).into()),
        },
        _ => {
            let chunk =
                text.parse().map_err(|error| format!("{error}; or region/NAME, entity/ID or player/NAME"))?;
            plan.require_chunk(chunk).map(|()| chunk.into())?
        }
    })
}

fn read(request: &v1::SendRequest, plan: &Plan) -> Result<(Address, Doc), Refusal> {
    if request.json.len() > MESSAGE_BYTES {
        return Err(format!("a request may have {MESSAGE_BYTES} bytes at most").into());
    }
    if request.key.as_ref().is_some_and(|key| !(1..=CALL_KEY_BYTES).contains(&key.len())) {
        return Err(format!("a key has 1 to {CALL_KEY_BYTES} bytes").into());
    }
    // Written anew, so that a repeat with other spacing is the same request.
    let json: serde_json::Value =
        serde_json::from_str(&request.json).map_err(|error| format!("the request is not JSON: {error}"))?;
    Ok((read_address(&request.address, plan)?, Doc::new(json.to_string())))
}

impl Gateway {
    /// After `LinkError::Broken`, it has applied or will apply once, or not at all.
    pub async fn send(&self, request: v1::SendRequest) -> Result<v1::SendReply, LinkError> {
        let unsent = |closed: crate::Closed| LinkError::Unsent(closed.to_string());
        self.welcome().await.map_err(unsent)?;
        let (_, plan) = self.0.cluster.read().world.clone().expect("the world is running");
        let (to, json) = match read(&request, &plan) {
            Ok(read) => read,
            Err(refusal) => return Ok(v1::SendReply { kind: Some(Kind::Refusal(refusal.to_string())) }),
        };
        let (caller, mut reply) = oneshot::channel();
        let seat = Seat::take(self, |hub, _| hub.add_caller(caller)).map_err(unsent)?;
        let deadline = self.now().unwrap_or_default() + RETRY_INTERVAL * TRIES;
        let (key, remember_until) = match request.key {
            Some(key) => (Digest::of(&format!("key {key}")), deadline + KEY_MEMORY),
            None => (Digest::of(&format!("once {} {}", self.random(), self.random())), deadline),
        };
        let call = ServiceCall {
            to,
            request: json,
            seat: self.0.hub.lock().seat_of(seat.id),
            deadline,
            remember_until,
        };
        for _ in 0..TRIES {
            self.post(key, call.clone());
            if let Ok(Ok(reply)) = timeout(RETRY_INTERVAL, &mut reply).await {
                let kind = reply.map_or_else(Kind::Refusal, |json| Kind::Json(json.json().into()));
                return Ok(v1::SendReply { kind: Some(kind) });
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
