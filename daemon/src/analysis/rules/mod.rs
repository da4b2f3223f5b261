//! Finds the standing rules that a person states in a prompt.

pub mod check;
pub mod gist;
pub mod prose;
pub mod stated;
