//! The structure of source files, and what a memory says about them.

mod fingerprint;
pub mod mentions;
pub mod outline;
