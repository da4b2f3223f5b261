//! What ContextManager costs its host, beside an empty process and its peers in the same run.
//! `cargo bench --bench cost -- --help` has the options, and docs/benchmarks.md the method.

#[cfg(target_os = "linux")]
#[path = "../tests/e2e/support/mod.rs"]
#[allow(dead_code, unused_imports)]
mod support;

#[cfg(target_os = "linux")]
mod cost {
    mod backlog;
    mod corpus;
    mod dashboard;
    mod disk;
    mod footprint;
    mod forget;
    mod hooks;
    mod import;
    mod measure;
    mod options;
    mod peers;
    mod requests;
    mod rig;
    mod rules;
    pub mod run;
    mod start;
    mod store;
    mod sync;
    mod table;
    mod transcript;
    mod vectors;
    mod workload;
}

#[cfg(target_os = "linux")]
fn main() {
    cost::run::main();
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This benchmark reads /proc, so it runs on Linux only.");
}
