//! Remembers what made a failing command pass, under the error that it had.

mod change;
mod learn;
pub mod signature;

pub use learn::{LONGEST_ATTEMPT_MILLIS, learn};
