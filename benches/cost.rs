//! What ContextManager costs its host, beside an empty process in the same run.
//! `cargo bench -- transcript` runs that section alone, and `import` likewise.

#[cfg(target_os = "linux")]
#[path = "../tests/e2e/support/mod.rs"]
#[allow(dead_code, unused_imports)]
mod support;

#[cfg(target_os = "linux")]
#[path = "cost/measure.rs"]
mod measure;

#[cfg(target_os = "linux")]
mod cost {
    pub mod disk;
    pub mod idle;
    pub mod import;
    pub mod latency;
    pub mod transcript;
    mod workload;
}

#[cfg(target_os = "linux")]
fn main() {
    if cfg!(debug_assertions) {
        println!("These are debug binaries; `cargo bench` measures the real ones.\n");
    }
    if std::env::args().any(|word| word == "transcript") {
        return cost::transcript::report();
    }
    if std::env::args().any(|word| word == "import") {
        return cost::import::report();
    }
    let world = support::World::running();
    let shop = world.repository("shop");
    cost::latency::report(&world, &shop);
    cost::idle::report(&world);
    cost::disk::report();
    cost::transcript::report();
    cost::import::report();
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This benchmark reads /proc, so it runs on Linux only.");
}
