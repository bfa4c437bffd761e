//! Buildings: a community's record has each, and an entity stands for it in the world.

use leasehold::{
    Context, DVec3, EntityContext, RngExt, Spawn,
    living::{self, Build, Building, Refused, Reply, Request},
};

use crate::{
    Blueprint, Demo, Looks, Message, doors,
    geography::outdoors,
    notice,
    rooms::HOUSE,
    village::{self, DOORSTEP},
    wood,
};

pub const BUILDING: &str = "building";

const WOOD_FOR_A_COTTAGE: u64 = 3;
const TITLE_CHARACTERS: usize = 12;

pub fn request(blueprint: Blueprint, centre: DVec3, title: String) -> Request {
    let (kind, radius) = (blueprint.kind(), blueprint.radius().ceil() as u32);
    Request::Build(Build { kind, spot: outdoors(centre), radius, community: None, title })
}

/// On open ground it founds a settlement, and in or near a map it joins that.
pub fn build_cottage(cx: &mut EntityContext<'_, Demo>, centre: DVec3) {
    if wood::pay_for_ground(cx, centre, Blueprint::Cottage.radius(), WOOD_FOR_A_COTTAGE) {
        let name = cx.player().unwrap_or_default().trim_start_matches("guest:");
        let title = format!("{}'s Rest", String::from_iter(name.chars().take(TITLE_CHARACTERS)));
        if let Err(refused) = living::ask(cx, request(Blueprint::Cottage, centre, title)) {
            tell_builder(cx, Err(refused));
        }
    }
}

pub fn tell_builder(cx: &mut EntityContext<'_, Demo>, result: Result<Reply, Refused>) {
    let text = match &result {
        Ok(Reply::Built(Building { number: 1, .. })) => "You have founded a settlement.".into(),
        Ok(_) => "Your settlement has a new cottage.".into(),
        Err(Refused::OthersMap(_)) => "This land belongs to another settlement. Go further out.".into(),
        Err(refused) => format!("You cannot build here: {refused}."),
    };
    if result.is_err() {
        wood::take(cx, WOOD_FOR_A_COTTAGE);
    }
    notice(cx, &text);
}

/// The village's houses are terrain, and stand already.
pub fn erect(cx: &mut Context<'_, Demo>, Building { kind, spot, .. }: Building) {
    if let Some(blueprint) = Blueprint::of_kind(kind)
        && village::houses().all(|house| house.centre != spot.position)
    {
        let public =
            Looks { blueprint: Some(blueprint), hue: cx.random().random_range(0..360), ..Looks::default() };
        let (space, radius) = (Some(spot.space), blueprint.radius());
        cx.spawn(Spawn { space, radius, public, ..Spawn::new(BUILDING, spot.position) });
    }
}

/// It goes to the chunk as a message, as only that can find the entity.
pub fn order_demolition(cx: &mut Context<'_, Demo>, Building { kind, spot, .. }: Building) {
    if let Some(blueprint) = Blueprint::of_kind(kind) {
        let chunk = cx.plan().grid.chunk_of(spot.space, spot.position);
        cx.send(chunk, &Message::Demolish(blueprint, spot.position));
    }
}

pub fn demolish(cx: &mut Context<'_, Demo>, blueprint: Blueprint, centre: DVec3) {
    if let Some(mut building) = cx.as_entity() {
        return building.despawn();
    }
    let near = cx.within(centre, cx.plan().reach());
    if let Some(building) = near.iter().find(|other| other.public().blueprint == Some(blueprint)) {
        cx.send(building.id(), &Message::Demolish(blueprint, centre));
    }
}

pub fn furnish(cx: &mut EntityContext<'_, Demo>) {
    if cx.public().blueprint == Some(Blueprint::Cottage) {
        doors::carry(cx, HOUSE, DOORSTEP);
    }
}
