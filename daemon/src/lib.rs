//! `ctxmgrd`, the only program that opens the database.
//!
//! The modules are layers. Each imports only those that are listed before it, which the tests in
//! `layers.rs` check. `docs/architecture.md` follows an event and a prompt through them.
//!
//! | Layer | Job |
//! | --- | --- |
//! | `error` | The error type |
//! | `analysis` | Parsers of shell commands, test output, code and prose, without the store |
//! | `system` | Git, the clock, logging and other things of the operating system |
//! | `policy` | The privacy gate, which decides what may be stored |
//! | `store` | All SQL |
//! | `services` | What every feature is given: the store, the settings and the gate |
//! | `search` | The word index, embeddings and their fusion |
//! | `features` | Tasks, agents, team cards and the like, each with its own state |
//! | `briefing` | What a hook is told |
//! | `ingest` | The one way in for events |
//! | `ops` | The table of operations |
//! | `entry` | The server, the dashboard, the queue and the process, which see all of the state |

mod analysis;
mod briefing;
mod entry;
mod error;
mod features;
#[cfg(test)]
mod fuzz;
mod ingest;
#[cfg(test)]
mod layers;
mod ops;
mod policy;
mod search;
mod services;
mod store;
mod system;

pub use entry::main;
