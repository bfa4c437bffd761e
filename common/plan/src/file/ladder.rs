use std::ops::Range;

use leasehold_world::{Capabilities, Name, limits::TIERS};
use serde::Deserialize;
use toml::Spanned;

use super::Faults;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TierTable {
    name: Spanned<Name>,
    #[serde(default)]
    capabilities: Vec<Spanned<String>>,
}

pub type Ladder = Vec<(Name, Capabilities)>;

/// Off, and then a tier named after each standard capability.
pub fn standard() -> Ladder {
    let mut ladder = vec![(Name::new("off"), Capabilities::NONE)];
    for capability in Capabilities::IN_ORDER {
        ladder.push((Name::new(&capability.to_string()), ladder[ladder.len() - 1].1.clone() | capability));
    }
    ladder
}

/// A broken ladder is given back as it was written, so that the settings can be checked too.
pub fn compile(tables: Spanned<Vec<TierTable>>, faults: &mut Faults) -> Ladder {
    if !(2..=TIERS).contains(&tables.get_ref().len()) {
        faults.add(tables.span(), format!("a ladder has from 2 to {TIERS} tiers, counting off"));
        return standard();
    }
    let (mut ladder, mut last_span) = (Ladder::new(), 0..0);
    for TierTable { name, capabilities } in tables.into_inner() {
        let (span, name) = (name.span(), name.into_inner());
        let has = capabilities.iter().filter_map(|name| faults.parse::<Capabilities>(name)).collect();
        if ladder.iter().any(|(other, _)| *other == name) {
            faults.add(span.clone(), format!("there is already a tier named \"{name}\""));
        }
        check_step(ladder.last(), (name, &has), &span, faults);
        ladder.push((name, has));
        last_span = span;
    }
    let (name, top) = &ladder[ladder.len() - 1];
    let lacking = Capabilities::from_iter(Capabilities::IN_ORDER).without(top);
    if lacking != Capabilities::NONE {
        faults.add(
            last_span,
            format!("the last tier must have all four standard capabilities, and \"{name}\" lacks {lacking}"),
        );
    }
    ladder
}

fn check_step(
    below: Option<&(Name, Capabilities)>,
    (name, has): (Name, &Capabilities),
    span: &Range<usize>,
    faults: &mut Faults,
) {
    let cause = match below {
        None if *has != Capabilities::NONE => {
            Some(format!("the first tier is off and has nothing, but \"{name}\" has {has}"))
        }
        Some((below, had)) if !has.contains(had) => {
            Some(format!("\"{name}\" must have all that \"{below}\" has, and lacks {}", had.without(has)))
        }
        Some((below, had)) if has == had => Some(format!("\"{name}\" adds nothing to \"{below}\"")),
        _ => None,
    };
    cause.into_iter().for_each(|cause| faults.add(span.clone(), cause));
    let standard = Capabilities::IN_ORDER;
    if let Some([earlier, later]) =
        standard.array_windows().find(|[earlier, later]| has.contains(later) && !has.contains(earlier))
    {
        faults.add(span.clone(), format!("\"{name}\" has {later} without {earlier}, which comes before it"));
    }
}
