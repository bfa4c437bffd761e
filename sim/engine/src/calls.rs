//! Services' calls to game code. Each key has a record, which passes its call on once and keeps the reply.

use leasehold_game::erased::Step;
use leasehold_world::{
    Digest, Doc, Sender, UnitId,
    call::{CallReply, Called, ServiceCall},
    parcel::{Parcel, Post},
    player::OwnNews,
};

use crate::{Engine, state::State};

impl State {
    pub fn on_call(&mut self, record: UnitId, call: ServiceCall) {
        let UnitId::Call(digest) = record else { return };
        self.forget_old_call(record);
        let reply = match self.units[&record].desk.called.as_deref() {
            _ if call.deadline <= self.now => return,
            Some(first) if (first.call.to, &first.call.request) != (call.to, &call.request) => {
                Err("this key has been used for another request".into())
            }
            Some(Called { reply: Some(reply), .. }) => reply.clone(),
            Some(_) => {
                return self
                    .change_desk(record)
                    .called
                    .iter_mut()
                    .for_each(|first| first.call.seat = call.seat);
            }
            None => {
                let parcel = Parcel::Ask { record: digest, request: call.request.clone() };
                self.posts.push(Post { route: vec![call.to, record.into()], parcel });
                return self.change_desk(record).called = Some(Called { call, reply: None }.into());
            }
        };
        self.own_news.push((call.seat, OwnNews::Reply(reply)));
    }

    pub fn on_reply(&mut self, record: UnitId, reply: CallReply) {
        if let Some(called) = &mut self.change_desk(record).called {
            let seat = called.call.seat;
            called.reply = Some(reply.clone());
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
    pub(crate) fn on_ask(&mut self, me: Sender, record: Digest, request: Doc) {
        let reply = match (me.entity, me.unit) {
            (None, UnitId::Call(_)) => Err("there is no such entity".into()),
            (None, UnitId::Player(_)) => match self.state.units[&me.unit].desk.avatar {
                Some(avatar) => return self.state.send(avatar, Parcel::Ask { record, request }),
                None => Err("that player has never logged in".into()),
            },
            _ => match self.step(me, Step::Call(request)) {
                Ok(()) => self.reply.take().expect("the step replies"),
                Err(panic) => Err(format!("the game failed: {panic}")),
            },
        };
        self.state.send(UnitId::Call(record), Parcel::Reply(reply));
    }
}
