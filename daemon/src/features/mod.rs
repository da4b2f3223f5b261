//! What ContextManager does with events and memories. A feature is given the
//! [services](crate::services) and its own state, and no two features import each other.

pub mod agents;
pub mod alerts;
pub mod background;
pub mod backups;
pub mod checks;
pub mod commits;
pub mod conclusions;
pub mod conflicts;
pub mod disagreements;
pub mod erase;
pub mod fixes;
pub mod host_notes;
pub mod identity;
pub mod instructions;
pub mod knowledge;
pub mod learning;
pub mod merging;
pub mod observations;
pub mod rules;
pub mod sign_in;
pub mod staleness;
pub mod sync;
pub mod tasks;
pub mod team;
pub mod timeline;
pub mod transcripts;
