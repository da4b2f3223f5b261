//! End-to-end tests through the built binaries, linked as one executable.

#![cfg(unix)]

pub mod support;
