//! Services' calls to game code. Each key has a record, which passes its call on once and keeps the reply.

use leasehold_game::erased::Step;
use leasehold_world::{
    Digest, Doc, Sender, UnitId,
    call::{CallReply, CallRequest, Called, ServiceCall},
    parcel::{Parcel, Post},
    player::OwnNews,
};

use crate::{Engine, state::State, steps::Waits};

const FULL: &str = "the game is overloaded: the receiver's inbox is full";

impl State {
    pub fn on_call(&mut self, record: UnitId, call: ServiceCall) {
        let UnitId::Call(digest) = record else { return };
        self.forget_old_call(record);
        let reply = match self.units[&record].desk.called.as_deref() {
            _ if call.deadline <= self.now => return,
            Some(first) if (first.call.to, &first.call.request) != (call.to, &call.request) => {
                Err("this key has been used for another request".into())
            }
            Some(Called { reply: Some(reply), is_final, call: last })
                if *is_final || call.deadline <= last.deadline =>
            {
                reply.clone()
            }
            Some(Called { reply: None, call: last, .. }) => {
                let call = ServiceCall { deadline: call.deadline.max(last.deadline), ..call };
                return self
                    .change_desk(record)
                    .called
                    .iter_mut()
                    .for_each(|called| called.call = call.clone());
            }
            _ if self.backlogs.is_full(call.to) => Err(FULL.into()),
            _ => {
                let parcel = Parcel::Ask { record: digest, request: call.request.clone() };
                self.posts.push(Post { route: vec![call.to, record.into()], parcel });
                return self.change_desk(record).called =
                    Some(Called { call, reply: None, is_final: false }.into());
            }
        };
        self.own_news.push((call.seat, OwnNews::Reply(reply)));
    }

    pub fn on_reply(&mut self, record: UnitId, reply: CallReply, is_final: bool) {
        if let Some(called) = &mut self.change_desk(record).called {
            let seat = called.call.seat;
            (called.reply, called.is_final) = (Some(reply.clone()), is_final);
            self.own_news.push((seat, OwnNews::Reply(reply)));
        }
    }

    pub fn forget_old_call(&mut self, record: UnitId) {
        let called = self.units[&record].desk.called.as_deref();
        if called.and_then(Called::forgotten_at).is_some_and(|time| time <= self.now) {
            self.change_desk(record).called = None;
        }
    }
}

impl Engine {
    pub(crate) fn on_ask(&mut self, me: Sender, record: Digest, request: CallRequest) -> Result<(), Waits> {
        let request = match request {
            CallRequest::Game(request) => request,
            CallRequest::Moderate(sanction) => {
                self.state.sanction(me.unit, sanction);
                self.state
                    .send(UnitId::Call(record), Parcel::Reply { is_final: true, reply: Ok(Doc::null()) });
                return Ok(());
            }
        };
        let answer = match (me.entity, me.unit) {
            (None, UnitId::Call(_)) => Err("there is no such entity".into()),
            (None, UnitId::Player(_)) => match self.state.units[&me.unit].desk.avatar {
                Some(avatar) if self.state.backlogs.is_full(avatar.into()) => Err(FULL.into()),
                Some(avatar) => {
                    let route = vec![avatar.into(), UnitId::Call(record).into()];
                    self.state.posts.push(Post {
                        route,
                        parcel: Parcel::Ask { record, request: CallRequest::Game(request) },
                    });
                    return Ok(());
                }
                None => Err("that player has never logged in".into()),
            },
            _ => self.ask(me, Step::Call(request))?,
        };
        self.state
            .send(UnitId::Call(record), Parcel::Reply { is_final: answer.is_ok(), reply: answer.flatten() });
        Ok(())
    }
}
