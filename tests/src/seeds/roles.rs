//! The simulated processes, which faults end and start again.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use leasehold::{Random, RngExt};
use leasehold_client::Pipeline;
use leasehold_testkit::{Cluster, Gateway, Host, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Worker(usize),
    Coordinator(usize),
    Gateway(usize),
}

impl Role {
    fn name(self) -> String {
        format!("{self:?}")
    }

    pub fn host(self) -> Host {
        Host::of(&self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Role(Role),
    Store,
    Directory,
    Clients,
}

impl Place {
    pub fn host(self) -> Host {
        match self {
            Self::Role(role) => role.host(),
            Self::Store => Host::STORE,
            Self::Directory => Host::DIRECTORY,
            Self::Clients => Host::CLIENTS,
        }
    }
}

pub struct Roles<'a> {
    pub cluster: &'a Cluster,

    world_file: String,
    nodes: RefCell<BTreeMap<Role, Node>>,
    /// The last that was started of each, which may have ended.
    gateways: RefCell<BTreeMap<usize, Gateway>>,
}

impl<'a> Roles<'a> {
    pub fn start_all(cluster: &'a Cluster, all: &[Role], world_file: String) -> Self {
        let roles = Self { cluster, world_file, nodes: RefCell::default(), gateways: RefCell::default() };
        all.iter().for_each(|role| roles.start(*role));
        roles
    }

    pub fn start(&self, role: Role) {
        let node = match role {
            Role::Worker(_) => self.cluster.start_worker_as(&role.name()),
            Role::Coordinator(_) => self.cluster.start_coordinator_as(&role.name(), &self.world_file),
            Role::Gateway(index) => {
                let (node, gateway) = self.cluster.start_gateway_as(&role.name());
                self.gateways.borrow_mut().insert(index, gateway);
                node
            }
        };
        self.nodes.borrow_mut().insert(role, node);
    }

    /// `None` if another fault has it. Whoever takes one starts it again.
    pub fn take(&self, role: Role) -> Option<Node> {
        self.nodes.borrow_mut().remove(&role)
    }

    pub fn set_frozen(&self, role: Role, is_frozen: bool) {
        self.nodes.borrow().get(&role).inspect(|node| node.set_frozen(is_frozen));
    }

    pub fn are_ready(&self) -> bool {
        self.nodes.borrow().values().all(Node::is_ready)
    }

    pub fn any_gateway(&self, random: &mut Random) -> Gateway {
        let gateways = self.gateways.borrow();
        gateways[&random.random_range(..gateways.len())].clone()
    }

    /// It starts with any gateway.
    pub fn pipeline(&self, timeout: Duration) -> Pipeline<()> {
        let gateways = self.gateways.borrow();
        let first = self.cluster.random().random_range(..gateways.len());
        self.cluster.pipeline_of(gateways.values().cycle().skip(first).take(gateways.len()), timeout)
    }
}
