//! End-to-end tests through the built binaries, linked as one executable.

#![cfg(unix)]

mod cli;
mod mcp;
pub mod support;
