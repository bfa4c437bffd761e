//! Signs of life on standard error, where that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// It is wiped when dropped. `template` is indicatif's.
pub fn spinner(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{spinner}} {template}, {{elapsed}}"));
    let bar = ProgressBar::new_spinner().with_style(style.expect("the template is well formed"));
    bar.enable_steady_tick(REDRAW_INTERVAL);
    bar.with_finish(ProgressFinish::AndClear)
}

/// For work that prints nothing until it is done, and whose length is not known.
pub async fn during<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let _spinner = spinner(doing);
    work.await
}
