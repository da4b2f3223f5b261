// Rust's own start reads the process's memory map to guard the stack, a tenth of a hook's time.
// Only glibc gives a program its arguments without it.
#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
// SAFETY: with `no_main` nothing else has this name.
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    ctxmgr_hook::bare_start::prepare();
    ctxmgr_hook::main().into()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    ctxmgr_hook::main().into()
}
