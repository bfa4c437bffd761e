//! Fuzzes the target that `TARGET` names.
#![no_main]

#[path = "../cluster/bad_input/targets.rs"]
mod targets;

static CHOSEN: std::sync::LazyLock<&targets::Target> = std::sync::LazyLock::new(|| {
    let name = std::env::var("TARGET").expect("TARGET is set");
    targets::TARGETS.iter().find(|target| target.name == name).expect("there is such a target")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    CHOSEN.run(bytes);
});
