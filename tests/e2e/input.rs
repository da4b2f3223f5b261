//! Input, clients and neighbours that do not play by the rules.

#![cfg(target_os = "linux")]

mod clients;
mod limits;
mod other_users;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

/// Lowers a limit of a running process.
fn cap(pid: u32, resource: Resource, most: u64) {
    let limit = Rlimit { current: Some(most), maximum: Some(most) };
    prlimit(Pid::from_raw(pid as i32), resource, limit).unwrap();
}
