//! A sealed world in which the real binaries run.

pub mod agent;
mod clock;
pub mod copilot;
mod daemon;
mod database;
pub mod fixtures;
mod git;
mod history;
mod mcp_client;
pub mod model;
pub mod player;
pub mod port;
mod run;
#[cfg(unix)]
mod signals;
pub mod stored;
pub mod transcript;
mod world;

use std::time::{Duration, Instant};

pub use database::Database;
pub use mcp_client::McpClient;
pub use run::{Ran, Run};
#[cfg(unix)]
pub use rustix::process::Signal;
pub use world::World;

pub const CTXMGR: &str = env!("CARGO_BIN_EXE_ctxmgr");
pub const CTXMGRD: &str = env!("CARGO_BIN_EXE_ctxmgrd");
pub const HOOK: &str = env!("CARGO_BIN_EXE_ctxmgr-hook");

/// Only a hang takes this long, however busy the machine is.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `probe` gives a value. `what` completes "gave up waiting for …".
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let give_up = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < give_up, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// The values of a JSON Lines text.
#[track_caller]
pub fn json_lines(text: &str) -> Vec<serde_json::Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|e| panic!("{e} in: {line}"));
    text.lines().map(parse).collect()
}
