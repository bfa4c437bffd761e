//! What gateways and neighbours send up their streams.

use leasehold_cluster::links::{Feed, Subscriber, Uplink};
use leasehold_world::{
    Digest, UnitId,
    parcel::{Parcel, Post},
    player::{Act, PlayerCall},
};
use tokio::{sync::mpsc, time::Instant};

use super::{Machine, SubscriberId, traces::Cause, turn::STEPS_PER_LOOK};

impl Machine {
    pub fn on_subscriber(&mut self, feed: mpsc::Sender<Feed>) -> SubscriberId {
        self.replication.add(feed, self.engine.now())
    }

    /// `None` is the end of the subscriber's stream.
    pub fn on_uplink(&mut self, id: SubscriberId, uplink: Option<Uplink>, now: Instant) {
        self.set_now(now);
        match uplink {
            None => self.replication.remove(id),
            Some(Uplink::Subscriptions(change)) => self.replication.subscribe(id, change),
            Some(Uplink::Hello(Subscriber::Neighbour)) => {}
            Some(Uplink::Hello(Subscriber::Gateway(gateway))) => {
                self.replication.name_gateway(id, gateway);
                self.engine.greet(gateway);
            }
            Some(Uplink::Players(calls)) => self.player_calls.extend(calls),
        }
        self.take_player_calls();
    }

    /// No more uplinks are to be read while it has.
    pub fn has_player_calls(&self) -> bool {
        !self.player_calls.is_empty()
    }

    pub(super) fn take_player_calls(&mut self) {
        let mut steps = 0;
        // At least one, so that slow ticks cannot shut players out.
        while !self.is_congested()
            && (steps == 0 || !self.pause_after(steps))
            && let Some(mut call) = self.player_calls.pop_front()
        {
            steps = 1;
            if let PlayerCall::Avatar { entity, seat, act: Act::Inputs { first, inputs }, .. } = &mut call {
                if inputs.len() > STEPS_PER_LOOK {
                    let (first, inputs) =
                        (first.saturating_add(STEPS_PER_LOOK as u64), inputs.split_off(STEPS_PER_LOOK));
                    let (entity, seat, act) = (*entity, *seat, Act::Inputs { first, inputs });
                    self.player_calls.push_front(PlayerCall::Avatar { entity, seat, act, traceparent: None });
                }
                steps = inputs.len().max(1);
            }
            self.on_player_call(call);
        }
    }

    fn on_player_call(&mut self, call: PlayerCall) {
        match call {
            PlayerCall::Attach(attach) => {
                let record = UnitId::Player(Digest::of(&attach.player));
                self.post(Post { route: vec![record.into()], parcel: Parcel::Attach(attach) });
            }
            PlayerCall::Service(key, call) => {
                self.post(Post { route: vec![UnitId::Call(key).into()], parcel: Parcel::Call(call.into()) });
            }
            PlayerCall::Avatar { entity, seat, act, traceparent } => self.on_account_of(entity, |machine| {
                machine.traced(traceparent.map(Cause::input), ("input step", entity.into()), |machine| {
                    machine.engine.on_act(entity, seat, act);
                    machine.record_steps();
                });
            }),
        }
    }
}
