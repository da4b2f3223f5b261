//! The `ctxmgr` command and its MCP proxy.

mod commands;
mod demo;
mod doctor;
mod import;
mod link;
mod maintenance;
mod mcp;
mod model;
mod output;
mod service;
mod setup;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use commands::Cli;

/// Every command and option, as data.
pub fn grammar() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(Cli { json, command }) => output::finish(command.run(json), json),
        Err(usage) => output::finish_usage(&usage),
    }
}
