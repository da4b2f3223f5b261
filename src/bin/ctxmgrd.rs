fn main() -> std::process::ExitCode {
    ctxmgr_daemon::main()
}
