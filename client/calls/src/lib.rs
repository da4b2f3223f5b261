//! Reads what an agent's tool calls did, and which of their output matters. The shim and the
//! daemon both link this crate, so that the queue holds no more than the database does.

pub mod commands;
pub mod errors;
pub mod shell;
