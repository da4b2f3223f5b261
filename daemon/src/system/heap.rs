//! Keeps the GNU allocator from holding on to memory. Other allocators need neither call.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod gnu {
    use std::ffi::c_int;

    pub const M_ARENA_MAX: c_int = -8;

    // SAFETY: both take any number, and touch only the allocator's own state.
    unsafe extern "C" {
        pub safe fn mallopt(option: c_int, value: c_int) -> c_int;
        pub safe fn malloc_trim(kept_bytes: usize) -> c_int;
    }
}

/// Limits the allocator to two arenas. Work moves between threads, and each would otherwise grow a
/// heap of its own to the same peak.
pub fn share_between_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    gnu::mallopt(gnu::M_ARENA_MAX, 2);
}

/// Gives free pages back to the system.
pub fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    gnu::malloc_trim(0);
}
