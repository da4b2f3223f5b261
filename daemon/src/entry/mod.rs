//! Where work enters the daemon: its command line, its sockets, the queue and its timers.

pub mod app;
mod containers;
mod dashboard;
mod hooks;
mod jobs;
mod lifecycle;
mod maintenance;
pub mod queue;
mod server;
mod upgrade;

use std::process::ExitCode;

use ctxmgr_core::{Home, VERSION};

use lifecycle::Role;

const HELP: &str = "\
Usage: ctxmgrd [--service | --on-demand | --maintain TASK | --help | --version]

Runs the ContextManager daemon in the foreground until SIGTERM or Ctrl-C.

  --service    Take over from a daemon that is running; for service managers
  --on-demand  Have the installed service started, and run only if that fails
  --maintain   Do one task for `ctxmgr doctor`, `backup`, `restore` or `import`, and exit

  CONTEXTMANAGER_HOME  Where data is kept (default ~/.contextmanager)
  CONTEXTMANAGER_HTTP  Loopback address to listen on, or `off` (default 127.0.0.1:4717)";

/// Runs `ctxmgrd` with the arguments of this process.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let role = match arguments
        .iter()
        .map(|word| word.to_str().unwrap_or_default())
        .collect::<Vec<_>>()[..]
    {
        [] => Role::Plain,
        ["--service"] => Role::Service,
        ["--on-demand"] => Role::OnDemand,
        ["--maintain", ..] => return maintenance::main(&arguments[1..]),
        ["--version" | "-V"] => return say(&format!("ctxmgrd {VERSION}")),
        ["--help" | "-h"] => return say(HELP),
        _ => {
            eprintln!("{HELP}");
            return ExitCode::from(2);
        }
    };
    if let Err(error) = Home::from_env().and_then(|home| lifecycle::run(home, role)) {
        eprintln!("ctxmgrd: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn say(text: &str) -> ExitCode {
    println!("{text}");
    ExitCode::SUCCESS
}
