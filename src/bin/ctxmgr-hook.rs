//! The program that the agents' hooks run.

fn main() -> std::process::ExitCode {
    ctxmgr_hook::main().into()
}
