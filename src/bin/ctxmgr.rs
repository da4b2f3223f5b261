//! The command line and the MCP proxy.

fn main() -> std::process::ExitCode {
    ctxmgr_cli::main()
}
