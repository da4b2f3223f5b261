//! Coordinates agents that run side by side: who they are, their mail, and the files that they
//! share.

pub mod checkout;
pub mod collisions;
pub mod mail;
mod pane;
pub mod profile;
pub mod registry;
pub mod wakeup;
