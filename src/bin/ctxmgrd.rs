//! The daemon, which owns the database.

fn main() -> std::process::ExitCode {
    ctxmgr_daemon::main()
}
