//! Checks what the participants of one profile depend on.

use leasehold_world::Name;
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};

use super::{
    Faults,
    ladder::Ladder,
    participants::{Participant, Scope},
};
use crate::Kind;

/// Gives the places in `all` of each participant's dependencies.
pub fn compile(all: &[Participant], ladder: &Ladder, faults: &mut Faults) -> Vec<Vec<usize>> {
    let mut graph = DiGraphMap::<usize, _>::new();
    for (index, participant) in all.iter().enumerate() {
        graph.add_node(index);
        for written in &participant.depends_on {
            let found = find(all, participant.slot, written.get_ref());
            faults.take(written.span(), found).map(|other| graph.add_edge(index, other, written.span()));
        }
    }
    for mut group in kosaraju_scc(&graph) {
        group.sort_unstable();
        for (from, to, span) in group.iter().flat_map(|from| graph.edges(*from)) {
            if to == group[0] {
                let slots = Vec::from_iter(group.iter().map(|index| all[*index].slot.as_str())).join(", ");
                faults.add(
                    span.clone(),
                    format!("these participants depend on each other in a cycle: {slots}"),
                );
            } else if !group.contains(&to) {
                objections(&all[from], &all[to], ladder)
                    .into_iter()
                    .for_each(|cause| faults.add(span.clone(), cause));
            }
        }
    }
    let edges = Vec::from_iter((0..all.len()).map(|index| Vec::from_iter(graph.neighbors(index))));
    for (pool, dependencies) in all.iter().zip(&edges) {
        check_pool(pool, &Vec::from_iter(dependencies.iter().map(|other| &all[*other])), ladder, faults);
    }
    edges
}

fn find(all: &[Participant], slot: Name, written: &str) -> Result<usize, String> {
    all.iter().position(|other| other.slot.as_str() == written).ok_or_else(|| match written.contains(',') {
        true => {
            format!("\"{slot}\" cannot depend on another chunk's participant, {written:?}; name a slot alone")
        }
        false => format!("\"{slot}\" depends on {written:?}, which is no slot of this profile"),
    })
}

fn objections(from: &Participant, to: &Participant, ladder: &Ladder) -> Vec<String> {
    let (slot, other, is_same_unit) = (from.slot, to.slot, from.scope == to.scope);
    let mut causes = Vec::new();
    if (from.scope, to.scope) == (Scope::Region, Scope::Chunk) {
        causes.push(format!(
            "\"{slot}\" is region-wide, and cannot depend on \"{other}\", which belongs to a chunk"
        ));
    }
    if from.is_required && !to.is_required {
        causes.push(format!("\"{slot}\" is required, and cannot depend on \"{other}\", which is optional"));
    }
    if is_same_unit && (from.phase, from.order, slot) < (to.phase, to.order, other) {
        causes.push(format!(
            "\"{slot}\" would commit before \"{other}\", which it depends on; give it a later phase or order"
        ));
    }
    for (((tier, _), own), theirs) in ladder.iter().zip(&from.kinds).zip(&to.kinds) {
        match (own, theirs) {
            (Some(_), None) if to.is_sound => {
                causes.push(format!("\"{slot}\" depends on \"{other}\", which is disabled in \"{tier}\""))
            }
            // A shutdown cleans these last, so what they depended on would be gone before them.
            (Some(Kind::Content { .. } | Kind::Pool { .. }), Some(theirs))
                if is_same_unit && !matches!(theirs, Kind::Content { .. }) =>
            {
                causes.push(format!("\"{slot}\" can depend only on content, which \"{other}\" is not"));
            }
            _ => {}
        }
    }
    causes
}

fn check_pool(pool: &Participant, dependencies: &[&Participant], ladder: &Ladder, faults: &mut Faults) {
    for (index, (tier, _)) in ladder.iter().enumerate() {
        let Some(Kind::Pool { piece, .. }) = &pool.kinds[index] else { continue };
        let has_piece = |other: &&Participant| {
            let is_loaded =
                matches!(&other.kinds[index], Some(Kind::Content { pieces, .. }) if pieces.contains(piece));
            !other.is_sound || (is_loaded && other.scope == pool.scope)
        };
        if !dependencies.iter().any(has_piece) {
            let cause = format!(
                "the pool \"{}\" depends on no content of its own scope that has \"{piece}\" in \"{tier}\"",
                pool.slot
            );
            faults.add(pool.span.clone(), cause);
        }
    }
}
