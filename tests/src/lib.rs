//! Starts real Leasehold and etcd processes on loopback, for the tests and the benchmark.

pub mod bazaar;
pub mod certificates;
pub mod chaos;
mod cluster;
pub mod counters;
pub mod editions;
mod etcd;
pub mod fair;
pub mod gear;
pub mod history;
pub mod postgres;
mod process;
mod proxy;
pub mod seeds;
pub mod sojourn;
pub mod yard;

use std::time::Duration;

pub use cluster::{Cluster, Proxies, Shape};
pub use etcd::EtcdCluster;
pub use process::{Process, free_address};
pub use proxy::{Proxy, Way};
use tokio::time::{Instant, sleep};

/// Far longer than anything should take, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Asks until `look` gives something.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_millis(20)).await;
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

pub fn http() -> reqwest::Client {
    leasehold_proto::tls::provider();
    reqwest::Client::builder().no_proxy().build().unwrap()
}
