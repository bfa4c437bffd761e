//! Rules between regions, checked as one graph.

use leasehold_world::{
    Capabilities, Name, Set,
    demand::{Coverage, Need},
    fidelity::Tier,
};
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use serde::Deserialize;
use toml::Spanned;

use super::Faults;
use crate::{Plan, region::Rule};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleTable {
    region: Spanned<Name>,
    when: Spanned<String>,
    needs: Spanned<Name>,
    capabilities: Vec<Spanned<String>>,
    chunks: Option<Vec<Spanned<String>>>,
}

pub fn compile(plan: &mut Plan, tables: Vec<RuleTable>, faults: &mut Faults) {
    let (mut graph, mut seen) = (DiGraphMap::<usize, _>::new(), Set::default());
    for table in &tables {
        let RuleTable { region, when, needs, .. } = table;
        let source = faults.take(region.span(), plan.find_region(*region.get_ref()));
        let target = faults.take(needs.span(), plan.find_region(*needs.get_ref()));
        let capability = faults.parse::<Capabilities>(when);
        let from = source.zip(capability.as_ref()).and_then(|(source, capability)| {
            faults.take(when.span(), plan.profile_in(Some(source)).lowest_with(capability))
        });
        let need = target.and_then(|_| read_need(plan, table, faults));
        let Some((source, target)) = source.zip(target) else { continue };
        if source == target {
            faults.add(needs.span(), format!("\"{region}\" cannot need itself"));
            continue;
        }
        if capability.is_some_and(|capability| !seen.insert((source, capability, target))) {
            faults.add(
                needs.span(),
                format!("there is already a rule that \"{region}\" needs \"{needs}\" when it has {when}"),
            );
        }
        graph.add_edge(source, target, needs.span());
        plan.rules.extend(from.zip(need).map(|(from, need)| Rule { source, from, need }));
    }
    // The groups come with the most needed first.
    for mut group in kosaraju_scc(&graph).into_iter().rev() {
        group.sort_unstable();
        for (source, target, span) in group.iter().flat_map(|source| graph.edges(*source)) {
            plan.regions[target].depth = plan.regions[target].depth.max(plan.regions[source].depth + 1);
            if target == group[0] {
                let names =
                    Vec::from_iter(group.iter().map(|region| plan.regions[*region].name.as_str())).join(", ");
                faults.add(span.clone(), format!("these regions need each other in a cycle: {names}"));
            }
        }
    }
}

fn read_need(plan: &Plan, table: &RuleTable, faults: &mut Faults) -> Option<Need> {
    let before = faults.count();
    let capabilities =
        table.capabilities.iter().filter_map(|name| faults.parse::<Capabilities>(name)).collect();
    let coverage = table.chunks.as_ref().map_or(Coverage::All, |chunks| {
        Coverage::Chunks(chunks.iter().filter_map(|chunk| faults.parse(chunk)).collect())
    });
    let need = Need { region: *table.needs.get_ref(), capabilities, coverage };
    if faults.count() == before && faults.take(table.needs.span(), plan.resolve(&need))?.tier == Tier::OFF {
        faults.add(table.needs.span(), "the rule asks for no capability");
    }
    (faults.count() == before).then_some(need)
}
