fn main() -> std::process::ExitCode {
    ctxmgr_cli::main()
}
