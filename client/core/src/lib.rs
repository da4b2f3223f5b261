//! What every ContextManager process shares. The hook shim links this crate, so it must stay
//! free of async runtimes and SQLite.

pub mod api;
pub mod autostart;
pub mod catalogue;
pub mod claims;
pub mod client;
pub mod container;
pub mod context_cache;
pub mod details;
mod error;
pub mod event;
#[cfg(test)]
mod fuzz;
pub mod holder;
mod home;
pub mod hosts;
pub mod ids;
pub mod kinds;
pub mod limits;
pub mod markdown;
pub mod model;
pub mod off_record;
pub mod platform;
pub mod presence;
pub mod private;
pub mod process;
pub mod queue;
pub mod recovery;
pub mod repository;
pub mod seat;
pub mod service;
pub mod settings;
pub mod text;
pub mod time;

pub use client::Client;
pub use ctxmgr_redact as redact;
pub use error::{Error, ErrorKind, Result};
pub use home::Home;

/// The version of this release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
