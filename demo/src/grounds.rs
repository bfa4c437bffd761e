//! The castle's walls and guard posts, which are authored content.

use leasehold::{DVec3, Registry, Site};

pub const COURT: DVec3 = DVec3::new(224.0, 0.0, 32.0);
pub const HALF_SIDE: f64 = 20.0;
const STONE_RADIUS: f64 = 1.3;
const TOWER_RADIUS: f64 = 3.0;
const GATE_HALF_WIDTH: f64 = 5.0;

/// Each stone's centre and radius.
#[derive(Clone)]
struct Walls(Vec<(DVec3, f64)>);

/// Where guards stand.
#[derive(Clone)]
pub struct Posts(pub Vec<DVec3>);

const CORNERS: [DVec3; 4] = [
    DVec3::new(1.0, 0.0, 1.0),
    DVec3::new(-1.0, 0.0, 1.0),
    DVec3::new(-1.0, 0.0, -1.0),
    DVec3::new(1.0, 0.0, -1.0),
];

/// A studio would read these from files.
pub fn register(registry: &mut Registry) {
    registry.content("walls", async || {
        let sides = CORNERS.iter().zip(CORNERS.iter().cycle().skip(1));
        let stones = sides
            .flat_map(|(from, to)| (2..19).map(|step| from.lerp(*to, f64::from(step) / 20.0) * HALF_SIDE));
        let beside_gates = stones.filter(|stone| stone.x.abs().min(stone.z.abs()) > GATE_HALF_WIDTH);
        let towers = CORNERS.map(|corner| (COURT + corner * HALF_SIDE, TOWER_RADIUS));
        Ok(Walls(beside_gates.map(|stone| (COURT + stone, STONE_RADIUS)).chain(towers).collect()))
    });
    registry
        .content("posts", async || Ok(Posts(CORNERS.map(|corner| COURT + corner * 0.7 * HALF_SIDE).into())));
}

/// Nothing grows there.
pub fn is_on_grounds(position: DVec3, radius: f64) -> bool {
    (position - COURT).abs().max_element() < HALF_SIDE + TOWER_RADIUS + 2.0 * radius
}

pub fn stones_of(site: &Site) -> impl Iterator<Item = (DVec3, f64)> {
    let stones = site.content::<Walls>("walls").into_iter().flat_map(|walls| walls.0.iter().copied());
    stones.filter(|(centre, _)| site.grid.chunk_of(site.chunk.space, *centre) == site.chunk)
}
