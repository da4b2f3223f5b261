//! End-to-end tests through the built binaries, linked as one executable.

#![cfg(unix)]

mod cli;
mod durability;
mod hooks;
mod http;
mod injection;
mod knowledge;
mod lifecycle;
mod mcp;
mod privacy;
mod projects;
mod queue;
mod search;
mod sessions;
pub mod support;
