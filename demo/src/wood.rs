//! A player's wood, which pays for the ground that a cottage or a sapling stands on.

use leasehold::{DVec3, EntityContext};

use crate::{Demo, life::CREATURE, notice, snowball::SNOWBALL, terrain};

const REACH: f64 = 12.0;

pub fn take(cx: &mut EntityContext<'_, Demo>, wood: u64) {
    cx.edit_private(|pack| pack.wood = pack.wood.saturating_add(wood));
}

/// Takes the wood if the player has it and the ground is free. Otherwise it tells the player why not.
pub fn pay_for_ground(cx: &mut EntityContext<'_, Demo>, centre: DVec3, radius: f64, wood: u64) -> bool {
    let is_taken = |cx: &EntityContext<'_, Demo>| {
        let others = cx.within(centre, radius + cx.plan().largest_radius());
        others.iter().any(|other| {
            ![CREATURE, SNOWBALL].contains(&other.kind()) && other.distance(centre) < radius + other.radius()
        })
    };
    if cx.private().wood < wood {
        notice(cx, &format!("That takes {wood} wood. Fell a tree in the grove, east of the village."));
    } else if cx.space().instance().is_some() || centre.distance(cx.position()) > REACH {
        notice(cx, "That ground is out of reach.");
    } else if !terrain::is_open_ground(cx, centre, radius) || is_taken(cx) {
        notice(cx, "Something is in the way.");
    } else {
        cx.edit_private(|pack| pack.wood -= wood);
        return true;
    }
    false
}
