//! The ship that sails round the lake.

use std::f64::consts::FRAC_PI_2;

use leasehold::{Context, DVec3, EntityContext, Spawn};

use crate::{Demo, Looks, doors, life::towards, rooms::HOLD, walk};

pub const SHIP: &str = "ship";

const COURSE_RADIUS: f64 = 14.5;
const SPEED: f64 = 1.2;
/// The foot of the gangplank, which is always on the beach.
const GANGPLANK: DVec3 = DVec3::new(0.0, 0.0, -6.0);

pub fn launch(cx: &mut Context<'_, Demo>) {
    let public = Looks { name: "The Heron".into(), ..Looks::default() };
    cx.spawn(Spawn { public, heading: FRAC_PI_2, ..Spawn::new(SHIP, DVec3::X * COURSE_RADIUS) });
}

pub fn fit_hold(cx: &mut EntityContext<'_, Demo>) {
    doors::carry(cx, HOLD, GANGPLANK);
}

/// It heads for a point a little further along its course, which also undoes any drift.
pub fn tick(cx: &mut EntityContext<'_, Demo>) {
    let here = cx.position();
    let ahead = towards(here.z.atan2(here.x) + 0.1) * COURSE_RADIUS;
    walk(cx, (ahead - here).normalize_or_zero() * SPEED);
}
