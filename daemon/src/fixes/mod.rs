//! Remembers what made a failing command pass, under the error that it had.

mod cause;
mod change;
mod learn;
pub mod signature;

pub use cause::{Cause, is_in, is_specific};
pub use learn::learn;
