fn main() -> std::process::ExitCode {
    ctxmgr_hook::main()
}
