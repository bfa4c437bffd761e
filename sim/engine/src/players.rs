//! Logins, sessions and inputs. A player's record decides which avatar is theirs, and the avatar itself
//! decides which connection is theirs.

use std::{sync::Arc, time::Duration};

use leasehold_game::erased::{EntityStep, Step};
use leasehold_world::{
    DVec3, Digest, EntityId, Seat, Sender, Session, Space, UnitId,
    entity::{Avatar, Body, Motion, Purpose, Refusal, Soul, Standing},
    parcel::{Happening, Parcel, Way},
    player::{Act, Attach, Dismissal, Intent, OwnNews, RESUME_WINDOW, TOUCH_INTERVAL},
};

use crate::{
    Engine,
    state::{Entity, State},
    steps::{Panic, Undone, Waits, guarded, rules_in},
};

/// An avatar whose gateway has been silent this long stops walking.
const SILENCE: Duration = Duration::from_secs(5);
/// Logins that one player's record remembers at once. More are dropped, and time out.
const RECENT_LOGINS: usize = 4096;
/// The same for a resume of any session but the latest. Guessing secrets then locks nobody out.
const RECENT_LOGINS_FOR_STRANGERS: usize = 64;

impl State {
    fn dismiss(&mut self, seat: Seat, why: Dismissal) {
        self.own_news.push((seat, OwnNews::Closed(why)));
    }

    fn set_session(&mut self, id: EntityId, session: Option<Session>) {
        self.change_soul(id).avatar.as_mut().expect("only avatars have sessions").session = session;
        let entity = &mut self.entities[&id];
        (entity.told, entity.heard_at, entity.sleep) = (None, self.now, None);
    }

    fn halt(&mut self, id: EntityId) {
        if self.entities[&id].body.motion.velocity != DVec3::ZERO {
            self.change_motion(id).velocity = DVec3::ZERO;
        }
    }

    /// Sends a stored avatar or a dormant entity to be placed.
    pub fn send_to_place(&mut self, id: EntityId, space: Space, position: DVec3, purpose: Purpose) {
        self.depart(id, self.plan.grid.chunk_of(space, position).into(), Way::Carried, |entity| {
            let soul = Arc::make_mut(&mut entity.soul);
            (soul.space, soul.standing, entity.body.motion.position) =
                (space, Standing::Dormant(purpose), position);
        });
    }

    fn store_avatar(&mut self, id: EntityId, why: Dismissal) {
        let soul = self.entities[&id].soul.clone();
        if let Some(session) = soul.session() {
            self.dismiss(session.seat, why);
        }
        self.abandon_teleport(id, Refusal::Away);
        self.set_session(id, None);
        self.halt(id);
        let record = UnitId::Player(Digest::of(soul.player().expect("it is an avatar")));
        if soul.space.is_scratch() {
            self.destroy(id);
            self.send(record, Parcel::ForgetPlayer);
        } else {
            self.depart(id, record, Way::Carried, |entity| {
                let soul = Arc::make_mut(&mut entity.soul);
                (soul.standing, soul.map) = (Standing::Stored, None);
            });
        }
    }
}

impl Engine {
    fn new_avatar(&self, me: Sender, player: &str, home: Space) -> Result<(Soul, Motion), Panic> {
        guarded(&self.running, me, || rules_in(&self.rules, home).make_avatar(&self.state.plan, player, home))
    }

    pub(crate) fn attach_to_record(&mut self, record: UnitId, attach: Attach) -> Result<(), Waits> {
        let seat = attach.session.seat;
        if let Err(why) = self.admit(record, attach)? {
            self.state.dismiss(seat, why);
        }
        Ok(())
    }

    fn admit(&mut self, record: UnitId, attach: Attach) -> Result<Result<(), Dismissal>, Waits> {
        let (now, seat) = (self.state.now, attach.session.seat);
        if let Some(reason) = self.state.review_ban(record) {
            return Ok(Err(Dismissal::Banned(reason)));
        }
        let desk = &self.state.units[&record].desk;
        if attach.intent == Intent::Probe {
            let avatar = desk.avatar.ok_or(Dismissal::Ended);
            return Ok(avatar.map(|avatar| self.state.send(avatar, Parcel::Attach(attach))));
        }
        let is_known = attach.intent == Intent::Login || desk.session_secret == Some(attach.session.secret);
        let room = if is_known { RECENT_LOGINS } else { RECENT_LOGINS_FOR_STRANGERS };
        let mut recent = desk.logins.iter().filter(|(_, deadline)| *deadline > now);
        if attach.deadline <= now || recent.clone().count() >= room || recent.any(|(taken, _)| *taken == seat)
        {
            return Ok(Ok(()));
        }
        // A late one that its client has given up must not displace the next. If the client waits, it comes again.
        if is_known && attach.asked_at < desk.asked_at {
            return Ok(Ok(()));
        }
        if attach.intent == Intent::Login && attach.scratch.is_none() {
            match self.ask(Sender { unit: record, entity: None }, Step::Login(attach.player.clone()))? {
                Ok(Ok(_)) => {}
                Ok(Err(reason)) => return Ok(Err(Dismissal::Refused(reason))),
                Err(_) => return Ok(Err(Dismissal::GameFailed)),
            }
        }
        let avatar = match self.state.units[&record].desk.avatar {
            Some(avatar) => avatar,
            None if attach.intent == Intent::Resume => return Ok(Err(Dismissal::Ended)),
            None => match self.create_avatar(record, &attach) {
                Ok(avatar) => avatar,
                Err(_) => return Ok(Err(Dismissal::GameFailed)),
            },
        };
        let desk = self.state.change_desk(record);
        desk.avatar = Some(avatar);
        if attach.intent == Intent::Login {
            desk.session_secret = Some(attach.session.secret);
        }
        if is_known {
            desk.asked_at = attach.asked_at.min(now);
        }
        desk.logins.retain(|(_, deadline)| *deadline > now);
        desk.logins.push((seat, attach.deadline));
        desk.shown.clone().into_iter().for_each(|address| self.state.ask_to_show(record, address));
        self.state.send(avatar, Parcel::Attach(attach));
        Ok(Ok(()))
    }

    fn create_avatar(&mut self, record: UnitId, attach: &Attach) -> Result<EntityId, Panic> {
        let me = Sender { unit: record, entity: None };
        let (mut soul, motion) = self.new_avatar(me, &attach.player, attach.scratch.unwrap_or_default())?;
        soul.avatar = Some(Avatar { player: attach.player.clone(), session: None });
        let id = leasehold_game::erased::Host::new_entity_id(&mut self.state);
        let body = Body { motion, input: 0, time: self.state.world_time };
        self.state.insert(id, Entity::new(record, soul.into(), body, self.state.now));
        self.state.unsaved.soul(id, &self.state.entities[&id].soul);
        Ok(id)
    }

    pub(crate) fn attach_to_avatar(&mut self, id: EntityId, attach: Attach) {
        let (state, new) = (&mut self.state, attach.session);
        let entity = &state.entities[&id];
        let (old, space, position) = (entity.soul.session(), entity.soul.space, entity.body.motion.position);
        match old {
            _ if attach.deadline <= state.now => return,
            None if attach.intent != Intent::Login => return state.dismiss(new.seat, Dismissal::Ended),
            // A probe, or a copy of a login that was taken long ago.
            Some(old) if old == new => {
                state.entities[&id].told = None;
                return state.tell_owner(id);
            }
            Some(old)
                if attach.intent == Intent::Probe
                    || (attach.intent == Intent::Resume && old.secret != new.secret) =>
            {
                return state.dismiss(new.seat, Dismissal::Replaced);
            }
            Some(old) => state.dismiss(old.seat, Dismissal::Replaced),
            None => {}
        }
        state.set_session(id, Some(new));
        if attach.intent == Intent::Login {
            let entity = &mut state.entities[&id];
            (entity.body.input, entity.saved_input) = (0, 0);
            state.halt(id);
            state.abandon_teleport(id, Refusal::Superseded);
        }
        match old {
            Some(_) => state.tell_owner(id),
            None if state.plan.require_chunk(state.plan.grid.chunk_of(space, position)).is_ok() => {
                state.send_to_place(id, space, position, Purpose::Login)
            }
            None => self.log_in_at_start(id, Refusal::NotReady),
        }
    }

    pub(crate) fn log_in_at_start(&mut self, id: EntityId, refusal: Refusal) {
        let soul = &self.state.entities[&id].soul;
        let home = if soul.space.is_scratch() { soul.space } else { Space::Overworld };
        match self.new_avatar(self.sender_of(id), soul.player().expect("it is an avatar"), home) {
            Ok((start, motion)) => {
                self.state.send_to_place(id, start.space, motion.position, Purpose::LoginAtStart)
            }
            Err(_) => self.turn_player_away(id, refusal),
        }
    }

    pub(crate) fn turn_player_away(&mut self, id: EntityId, refusal: Refusal) {
        self.state.store_avatar(id, Dismissal::Unplaced(refusal));
    }

    /// Says whether the avatar is still here.
    pub(crate) fn keep_session(&mut self, id: EntityId) -> bool {
        // Nobody can resume while the store is away, and this worker does not tick then. That time does not count.
        let (now, (last, since)) = (self.state.now, self.state.sessions_checked);
        let since = if now.since(last) > SILENCE { now } else { since };
        self.state.sessions_checked = (now, since);
        let entity = &self.state.entities[&id];
        let silence = now.since(entity.heard_at.max(since));
        // A player in a chunk that is closed can then log in again, and is placed where new players start.
        if silence > RESUME_WINDOW + TOUCH_INTERVAL || self.state.units[&entity.unit].fixtures.is_closed {
            self.log_out(id, Dismissal::Ended);
            return false;
        }
        if silence > SILENCE {
            self.state.halt(id);
        }
        true
    }

    pub(crate) fn log_out(&mut self, id: EntityId, why: Dismissal) {
        self.exit_zone(id).ok();
        self.notify(id, Happening::Left);
        self.state.store_avatar(id, why);
    }

    /// What comes for an avatar that is not here is dropped. Its gateway sends it again.
    pub fn on_act(&mut self, id: EntityId, seat: Seat, act: Act) {
        let Some(entity) = self.state.entities.get_mut(&id).filter(|entity| entity.soul.is_live()) else {
            return;
        };
        if entity.soul.session().is_none_or(|session| session.seat != seat) {
            return self.state.dismiss(seat, Dismissal::Replaced);
        }
        entity.heard_at = self.state.now;
        let unit = entity.unit;
        if self.state.units[&unit].is_behind(self.state.world_time) {
            self.begin(self.state.units.get_index_of(&unit).expect("the avatar is here"));
        }
        match act {
            _ if self.state.units[&unit].behind.contains(&id) => {}
            // They come again when the skip has woken the player.
            Act::Inputs { .. } if self.state.is_skipping => {
                self.review_sleep(id);
                self.state.own_news.push((seat, OwnNews::Here));
            }
            Act::Dropped => self.state.halt(id),
            Act::Leave => self.log_out(id, Dismissal::Ended),
            Act::Inputs { first, inputs } => {
                self.state.own_news.extend(inputs.is_empty().then_some((seat, OwnNews::Here)));
                for (input, number) in inputs.into_iter().zip(first..=u64::MAX) {
                    let entity = &mut self.state.entities[&id];
                    // An input that panics is used up too: it is to blame, and the avatar is not.
                    if number == entity.body.input + 1 {
                        (entity.body.input, entity.is_body_unsaved) = (number, true);
                        self.state.may_reply = Some(id);
                        let ran = self.entity_step(id, EntityStep::Input(input));
                        self.state.may_reply = None;
                        // The gateway keeps it and those after it, and sends them again.
                        if let Err(Undone::Waits) = ran {
                            self.state.entities[&id].body.input = number - 1;
                            return self.state.own_news.push((seat, OwnNews::Here));
                        }
                    }
                }
            }
        }
    }
}
