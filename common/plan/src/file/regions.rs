use leasehold_world::{ChunkId, Name};
use serde::Deserialize;
use toml::Spanned;

use super::{Faults, geometry::Exactly, known_space};
use crate::{
    Plan, Region,
    region::{Area, STANDARD_PROFILE},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegionTable {
    name: Spanned<Name>,
    space: Option<Spanned<String>>,
    profile: Option<Spanned<Name>>,
    areas: Vec<Spanned<AreaTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AreaTable {
    from: Exactly<i32, 2>,
    to: Exactly<i32, 2>,
}

/// `default` is the default region's name and profile.
pub fn compile(
    plan: &mut Plan,
    default: (Name, Option<Spanned<Name>>),
    tables: Vec<RegionTable>,
    faults: &mut Faults,
) {
    let profile = find_profile(plan, default.1, faults);
    plan.regions.push(Region { name: default.0, profile, areas: Vec::new(), depth: 0 });
    for table in tables {
        let name = *table.name.get_ref();
        if plan.has_region(name) {
            faults.add(table.name.span(), format!("there is already a region named \"{name}\""));
        }
        let space = known_space(plan, table.space.as_ref(), faults);
        let areas = table.areas.iter().map(|written| {
            let AreaTable { from: Exactly(from), to: Exactly(to) } = written.get_ref();
            let area = Area {
                low: ChunkId { space, x: from[0].min(to[0]), z: from[1].min(to[1]) },
                high: ChunkId { space, x: from[0].max(to[0]), z: from[1].max(to[1]) },
            };
            let taken =
                plan.regions.iter().flat_map(|other| other.areas.iter().map(|taken| (other.name, taken)));
            if let Some((other, taken)) = taken.into_iter().find(|(_, taken)| taken.overlaps(&area)) {
                let shared =
                    ChunkId { space, x: area.low.x.max(taken.low.x), z: area.low.z.max(taken.low.z) };
                faults.add(
                    written.span(),
                    format!("\"{name}\" overlaps \"{other}\", so {shared} has two owners"),
                );
            }
            area
        });
        let areas = areas.collect();
        plan.regions.push(Region {
            name,
            profile: find_profile(plan, table.profile, faults),
            areas,
            depth: 0,
        });
    }
}

fn find_profile(plan: &Plan, id: Option<Spanned<Name>>, faults: &mut Faults) -> usize {
    let Some(id) = id else { return STANDARD_PROFILE };
    let found = plan.profiles.iter().position(|profile| profile.id == *id.get_ref());
    faults
        .take(id.span(), found.ok_or_else(|| format!("there is no profile with the id \"{id}\"")))
        .unwrap_or(STANDARD_PROFILE)
}
