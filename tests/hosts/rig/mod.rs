//! Runs real agent programs against a scripted model, cut off from the machine.

mod agent;
mod model;
mod namespace;
mod pane;
mod process;
mod sandbox;
mod terminal;
mod wire;

pub use agent::{Agent, Turn};
pub use model::Step;
pub use pane::Pane;
pub use process::Run;
pub use sandbox::{REPOSITORY, Sandbox, in_sandbox};
pub use terminal::CopilotTerminal;
