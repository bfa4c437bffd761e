use leasehold_world::{
    DVec3, Name, Vec3Swizzles,
    limits::{COORDINATE, TEMPLATE_CHUNKS},
};
use serde::Deserialize;
use toml::Spanned;

use super::{Faults, geometry::Exactly};
use crate::{Plan, Template, region::DEFAULT_REGION};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TemplateTable {
    name: Spanned<Name>,
    chunks: Option<Exactly<u32, 2>>,
    entrance: Exactly<f64, 3>,
    region: Option<Spanned<Name>>,
}

pub fn compile(plan: &mut Plan, tables: Vec<TemplateTable>, faults: &mut Faults) {
    for TemplateTable { name, chunks, entrance, region } in tables {
        let (span, name, chunks) = (name.span(), name.into_inner(), chunks.map_or([1, 1], |chunks| chunks.0));
        let entrance = DVec3::from(entrance);
        let is_inside = |(at, side): (f64, u32)| (0.0..f64::from(side) * plan.grid.chunk_size).contains(&at);
        if plan.templates.iter().any(|other| other.name == name) {
            faults.add(span, format!("there is already a template named \"{name}\""));
        } else if !chunks.iter().all(|side| (1..=TEMPLATE_CHUNKS).contains(side)) {
            faults.add(span, format!("\"{name}\" must have 1 to {TEMPLATE_CHUNKS} chunks along each side"));
        } else if !(entrance.xz().to_array().into_iter().zip(chunks).all(is_inside)
            && entrance.y.abs() <= COORDINATE)
        {
            faults.add(span, format!("the entrance of \"{name}\" is outside its chunks, which start at 0,0"));
        }
        let region =
            region.and_then(|region| faults.take(region.span(), plan.find_region(*region.get_ref())));
        plan.templates.push(Template { name, chunks, entrance, region: region.unwrap_or(DEFAULT_REGION) });
    }
}
