//! The shim runs for every tool call, and most of its time is the dynamic loader's.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_gnu = env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu"));
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|on| on.contains("crt-static"));
    if is_gnu && !is_static {
        // At a fixed address there are no relocations to apply, and with the unwinder built in,
        // libc is the only library to load.
        for option in ["-no-pie", "-Wl,--whole-archive,-lgcc_eh,--no-whole-archive"] {
            println!("cargo::rustc-link-arg-bin=ctxmgr-hook={option}");
        }
    }
}
