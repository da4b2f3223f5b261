//! Recognises an error in a command's output when it comes again.

pub mod cause;
pub mod signature;
