use std::sync::LazyLock;

use crate::v1::ProcessUsage;

impl ProcessUsage {
    pub fn of_this_process() -> Self {
        static ID: LazyLock<u64> = LazyLock::new(rand::random);
        Self { id: *ID, cpu_us: cpu_time::ProcessTime::now().as_duration().as_micros() as u64 }
    }
}
