//! End-to-end tests through the built binaries, linked as one executable.

#![cfg(unix)]

mod adapters;
mod agents;
mod alerts;
mod checks;
mod cli;
mod commits;
#[cfg(target_os = "linux")]
mod containers;
mod corrections;
mod dashboard;
mod decisions;
mod demo;
mod exclusions;
#[cfg(target_os = "linux")]
mod faults;
mod fixes;
mod foreign;
mod forget;
mod given;
mod handover;
mod hooks;
mod host_notes;
mod http;
mod injection;
mod input;
mod instructions;
mod knowledge;
mod languages;
mod learning;
mod lifecycle;
mod mcp;
mod meaning;
mod moves;
mod observations;
mod off_record;
mod operations;
mod past;
mod privacy;
mod private_words;
mod projects;
mod pulse;
mod queue;
mod quiet;
mod rebinding;
mod recap;
mod release;
mod rules;
mod scenarios;
mod search;
mod sessions;
mod setup;
mod speakers;
mod staleness;
mod steps;
pub mod support;
mod sync;
mod tasks;
mod team;
mod timeline;
mod tool_output;
mod undo;
mod verdicts;
mod why;
