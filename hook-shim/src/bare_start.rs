//! The two things that the shim needs of Rust's start-up, which it skips.

/// Call it before anything is opened or written.
#[allow(unsafe_code)]
pub fn prepare() {
    // SAFETY: no handler is installed, and the only pointer is to a string literal.
    unsafe {
        // A host that has stopped reading must not end us with a signal.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // Or the queue could get a closed stream's number, and with it the host's reply.
        for stream in 0..3 {
            if libc::fcntl(stream, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            }
        }
    }
}
