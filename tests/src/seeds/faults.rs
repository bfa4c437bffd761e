//! Each fault, and how it ends. They may overlap.

use std::time::Duration;

use tokio::time::sleep;

use super::roles::{Place, Role, Roles};

#[derive(Debug)]
pub enum Fault {
    /// It restarts when the incident ends, as after a drain or a vanishing.
    Crash(Role),
    /// SIGTERM, and SIGKILL when the incident ends.
    Drain(Role),
    /// It crashes with its machine, so no connection is closed.
    Vanish(Role),
    Freeze(Role),
    Partition {
        role: Role,
        from: Vec<Place>,
        outward: bool,
        inward: bool,
    },
    /// Clients still reach both, so each side may serve them by what it believes.
    Island {
        island: Vec<Place>,
        mainland: Vec<Place>,
    },
    CutStreams(Role, Vec<Place>),
    /// This share of all messages is late, and of calls takes effect and loses its reply.
    Trouble {
        share: f64,
        delay: Duration,
    },
    StoreCrash,
    SlowStore(Duration),
    /// The wall clock jumps for good, and for a while runs at another rate than each process's own.
    Clock {
        jump_ms: i64,
        rate: f64,
    },
    LostDirectory,
    /// It goes back to when the incident began.
    RewoundDirectory,
    /// These roles get a directory of their own, so two coordinators can lead at once.
    SplitDirectory(Vec<Role>),
}

#[derive(Debug)]
pub struct Incident {
    pub at: Duration,
    pub lasts: Duration,
    pub fault: Fault,
}

impl Incident {
    pub async fn happen(&self, roles: &Roles<'_>) {
        sleep(self.at).await;
        let (network, store, directory) =
            (roles.cluster.network(), roles.cluster.store_host(), roles.cluster.directory());
        match &self.fault {
            Fault::Crash(role) | Fault::Drain(role) | Fault::Vanish(role) => {
                self.end_and_restart(*role, roles).await
            }
            Fault::Freeze(role) => self.while_it_lasts(|is_on| roles.set_frozen(*role, is_on)).await,
            Fault::Partition { role, from, outward, inward } => {
                self.while_it_lasts(|is_on| {
                    for other in from {
                        network.set_partitioned(role.host(), other.host(), is_on && *outward);
                        network.set_partitioned(other.host(), role.host(), is_on && *inward);
                    }
                })
                .await
            }
            Fault::Island { island, mainland } => {
                self.while_it_lasts(|is_on| {
                    for far in mainland.iter().filter(|far| **far != Place::Clients) {
                        for near in island {
                            network.set_partitioned(near.host(), far.host(), is_on);
                            network.set_partitioned(far.host(), near.host(), is_on);
                        }
                    }
                })
                .await
            }
            Fault::CutStreams(role, others) => {
                self.while_it_lasts(|_| {
                    others.iter().for_each(|other| network.cut(role.host(), other.host()))
                })
                .await
            }
            Fault::Trouble { share, delay } => {
                self.while_it_lasts(|is_on| network.set_trouble(if is_on { *share } else { 0.0 }, *delay))
                    .await
            }
            Fault::StoreCrash => {
                self.while_it_lasts(|is_on| if is_on { store.crash() } else { store.set_away(false) }).await
            }
            Fault::SlowStore(delay) => {
                self.while_it_lasts(|is_on| store.set_delay(*delay * is_on.into())).await
            }
            Fault::Clock { jump_ms, rate } => {
                self.while_it_lasts(|is_on| {
                    if is_on { store.set_clock(*jump_ms, *rate) } else { store.set_clock(0, 1.0) }
                })
                .await
            }
            Fault::LostDirectory => directory.wipe(),
            Fault::RewoundDirectory => {
                let snapshot = directory.snapshot();
                sleep(self.lasts).await;
                directory.restore(&snapshot);
            }
            Fault::SplitDirectory(apart) => {
                directory.split(apart.iter().map(|role| role.host()).collect());
                sleep(self.lasts).await;
                directory.restore(&directory.snapshot());
            }
        }
    }

    async fn while_it_lasts(&self, switch: impl Fn(bool)) {
        switch(true);
        sleep(self.lasts).await;
        switch(false);
    }

    async fn end_and_restart(&self, role: Role, roles: &Roles<'_>) {
        let Some(node) = roles.take(role) else { return };
        match self.fault {
            Fault::Drain(_) => node.terminate(),
            // From outside, a machine that is gone looks like one that is frozen.
            Fault::Vanish(_) => node.set_frozen(true),
            _ => {}
        }
        let dying = (!matches!(self.fault, Fault::Crash(_))).then_some(node);
        sleep(self.lasts).await;
        drop(dying);
        roles.start(role);
    }
}
