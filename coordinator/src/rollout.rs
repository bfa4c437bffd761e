//! Which world file and which format are in force. A new one takes over only when every live process is ready for it.

use leasehold_cluster::table::Table;
use leasehold_plan::{Catalog, Plan};
use leasehold_store::format::FORMAT_VERSION;
use leasehold_world::Build;

/// Gives the plan that the leader must use, and what holds up an edited one.
pub fn choose(own: &Plan, build: Build, table: &Table) -> (Plan, Option<String>) {
    let published =
        table.world.as_ref().and_then(|world| world.plan::<Plan>().ok()).unwrap_or_else(|| own.clone());
    let dissenter = table.candidates.values().find(|other| other.edition != own.edition);
    let disagreement = dissenter.map(|other| {
        format!(
            "{} has the world file {}, and the leader has {}; restart the one that is behind",
            other.name, other.edition, own.edition
        )
    });
    if published.edition == own.edition {
        return (published, disagreement);
    }
    let objection = table.present.iter().find_map(|(worker, catalog)| {
        // A catalog does not say which configurations its build can read, so only this build is known to.
        let theirs = table.builds.get(worker).copied().unwrap_or_default();
        let objection = (serde_json::from_str::<Catalog>(catalog).unwrap_or_default().objection_to(own))
            .or_else(|| (theirs < build).then(|| format!("it runs an older build ({theirs})")))?;
        let name = table.workers.get(worker).map_or(worker.to_string(), |contact| contact.name.clone());
        Some(format!("{name} cannot run the world file {}: {objection}; upgrade it first", own.edition))
    });
    match disagreement.or(objection) {
        Some(hindrance) => (published, Some(hindrance)),
        None => (own.clone(), None),
    }
}

/// The newest format that all coordinators support. The leader counts even while its own listing has lapsed.
pub fn shared_format(table: &Table) -> u32 {
    table.candidates.values().map(|other| other.format).fold(FORMAT_VERSION, u32::min)
}

#[cfg(test)]
mod tests;
