//! Erases what a tombstone covers from the database and its backups.

mod agents;
pub mod backups;
mod injections;
pub mod output;
mod projects;
mod purge;
mod remainder;
pub mod synced;

pub use purge::{Purged, purge, reapply};
pub use remainder::Remainder;
