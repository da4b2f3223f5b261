//! Forgetting. A tombstone describes, in hashes, what must not be kept. The same tombstone
//! erases what is stored and stops it from returning by replay, import or a restored database.

mod agents;
pub mod backups;
mod injections;
mod needle;
mod projects;
mod purge;
mod subject;
mod tombstones;

pub use needle::Needle;
pub use purge::{Purged, purge, reapply};
pub use subject::{Class, Subject};
pub use tombstones::{Rule, Tombstone, Tombstones, mark};
