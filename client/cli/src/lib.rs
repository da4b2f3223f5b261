//! The `ctxmgr` command and its MCP proxy.

mod browser;
mod commands;
mod daemon;
mod demo;
mod doctor;
mod import;
mod input;
mod link;
mod maintenance;
mod mcp;
mod model;
mod output;
mod service;
mod setup;
mod store;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use commands::Cli;

/// Returns every command and option, as data.
pub fn grammar() -> clap::Command {
    commands::help::grouped(Cli::command())
}

/// Runs `ctxmgr` with this process's arguments.
pub fn main() -> ExitCode {
    match grammar().try_get_matches().and_then(|given| Cli::from_arg_matches(&given)) {
        Ok(Cli { json, command }) => output::finish(command.run(json), json),
        Err(usage) => output::finish_usage(&usage),
    }
}

#[test]
fn no_module_imports_commands() {
    let top = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut waiting, mut checked) = (vec![top.clone()], 0);
    while let Some(path) = waiting.pop() {
        if path == top.join("commands") || path == top.join("lib.rs") {
            continue;
        } else if path.is_dir() {
            waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = std::fs::read_to_string(&path).unwrap();
            let mut imports = source.split("use crate::").skip(1);
            let imports_it =
                imports.any(|rest| rest.split(';').next().unwrap().contains("commands"));
            let names_it = source.contains("::commands") || source.contains("commands::");
            assert!(!imports_it && !names_it, "{} uses `commands`", path.display());
            checked += 1;
        }
    }
    assert!(checked > 0, "no source file was found");
}
