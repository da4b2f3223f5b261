//! The shim runs for every tool call, and most of its time is the dynamic loader's.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        // At a fixed address there are no relocations to apply.
        println!("cargo::rustc-link-arg-bin=ctxmgr-hook=-no-pie");
    }
}
