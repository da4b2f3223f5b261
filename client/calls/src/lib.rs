//! Reads what an agent's tool calls do, which rules they break, and which of their output matters.
//! The shim and the daemon both link this crate, so that they judge a call alike.

pub mod commands;
pub mod errors;
pub mod rules;
pub mod shell;
