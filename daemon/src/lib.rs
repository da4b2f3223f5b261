//! `ctxmgrd`, the only process that opens the database.
//!
//! Dependencies point one way: `server`, `hooks` and `queue` call `ops` and `ingest`, which call
//! `continuity`, `forget`, `identity`, `recall`, `store` and `git`.

mod app;
mod cache;
mod continuity;
mod corrections;
mod fault;
mod fixes;
mod forget;
mod git;
mod hooks;
mod identity;
mod ingest;
mod instructions;
mod lifecycle;
mod logging;
mod meaning;
mod ops;
mod position;
mod queue;
mod recall;
mod server;
mod staleness;
mod store;
mod upkeep;

use std::process::ExitCode;

use ctxmgr_core::{Home, VERSION};

const HELP: &str = "\
Usage: ctxmgrd [--help | --version]

Runs the ContextManager daemon in the foreground until SIGTERM or Ctrl-C.

  CONTEXTMANAGER_HOME  Where data is kept (default ~/.contextmanager)
  CONTEXTMANAGER_HTTP  Loopback address to listen on, or `off` (default 127.0.0.1:4717)";

pub fn main() -> ExitCode {
    match std::env::args_os().nth(1).as_deref().map(|argument| argument.to_str()) {
        None => {
            if let Err(error) = Home::from_env().and_then(lifecycle::run) {
                eprintln!("ctxmgrd: {error}");
                return ExitCode::FAILURE;
            }
        }
        Some(Some("--version" | "-V")) => println!("ctxmgrd {VERSION}"),
        Some(Some("--help" | "-h")) => println!("{HELP}"),
        Some(_) => {
            eprintln!("{HELP}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}
