//! What operators and services do while faults go on. Each runs until it is dropped.

use std::time::Duration;

use leasehold::{Capabilities, ChunkId, Name, Need, Random, Readiness, RngExt};
use leasehold_proto::v1::{AuditReport, TimeRequest, time_request::Change};
use tokio::time::{sleep, timeout};

use super::roles::Roles;

const CALL_LIMIT: Duration = Duration::from_secs(2);

async fn pause(random: &mut Random) {
    sleep(Duration::from_millis(random.random_range(1..2000))).await;
}

/// Says whether it became ready. It is released on return.
pub async fn demand_once(roles: &Roles<'_>, random: &mut Random) -> bool {
    let scope = roles.cluster.scope(&roles.any_gateway(random), "a service");
    let chunks = [ChunkId::overworld(random.random_range(0..3), 0), ChunkId::overworld(20, 0)];
    let hold = async {
        let demand =
            scope.demand(Need::new(Name::new("wilderness"), Capabilities::FULL).in_chunks(chunks)).await;
        Some(demand.ok()?.revision().wait().await)
    };
    let readiness = timeout(CALL_LIMIT, hold).await.ok().flatten();
    assert!(!matches!(readiness, Some(Readiness::Failed(_))), "a sound demand is {readiness:?}");
    readiness == Some(Readiness::Ready)
}

pub async fn demand(roles: &Roles<'_>, mut random: Random) {
    loop {
        pause(&mut random).await;
        demand_once(roles, &mut random).await;
    }
}

pub async fn skip_time(roles: &Roles<'_>, mut random: Random) {
    loop {
        pause(&mut random).await;
        let change = match random.random_range(0..4) {
            0 => Change::Abort(Default::default()),
            hours => Change::SkipHours(hours),
        };
        if let Ok(leader) = roles.any_gateway(&mut random).leader() {
            timeout(CALL_LIMIT, leader.time(TimeRequest { change: Some(change), ..Default::default() }))
                .await
                .ok();
        }
    }
}

/// `None` unless the leader and all workers answered. Whatever else it finds is a failure, at any moment.
pub async fn audit_once(roles: &Roles<'_>, random: &mut Random) -> Option<AuditReport> {
    let report = roles.any_gateway(random).leader().ok()?.audit().await.ok()?;
    let is_silence = |problem: &String| problem.ends_with("did not answer");
    assert!(report.problems.iter().all(is_silence) && report.parked == 0, "the audit fails: {report:?}");
    report.problems.is_empty().then_some(report)
}

pub async fn audit(roles: &Roles<'_>, mut random: Random) {
    loop {
        pause(&mut random).await;
        audit_once(roles, &mut random).await;
    }
}
