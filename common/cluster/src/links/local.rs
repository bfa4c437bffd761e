use std::sync::Arc;

use leasehold_world::Map;
use parking_lot::Mutex;

use super::{CoordinatorLink, Links, Nobody, WorkerLink};

/// Roles in this process, by an address that is only a name.
#[derive(Default)]
pub struct LocalLinks {
    workers: Mutex<Map<String, Arc<dyn WorkerLink>>>,
    coordinators: Mutex<Map<String, Arc<dyn CoordinatorLink>>>,
}

impl LocalLinks {
    pub fn add_worker(&self, address: &str, link: Arc<dyn WorkerLink>) {
        self.workers.lock().insert(address.into(), link);
    }

    pub fn add_coordinator(&self, address: &str, link: Arc<dyn CoordinatorLink>) {
        self.coordinators.lock().insert(address.into(), link);
    }
}

impl Links for LocalLinks {
    fn worker(&self, address: &str) -> Arc<dyn WorkerLink> {
        self.workers.lock().get(address).cloned().unwrap_or_else(|| Arc::new(Nobody(address.into())))
    }

    fn coordinator(&self, address: &str) -> Arc<dyn CoordinatorLink> {
        self.coordinators.lock().get(address).cloned().unwrap_or_else(|| Arc::new(Nobody(address.into())))
    }
}
