//! What may be stored. The store accepts events, turns and memories only as [`Admitted`] values,
//! and only the [`Gate`] makes one, so no new source can skip the exclusions or the tombstones.
//!
//! A tombstone describes, in hashes, what a person has had erased. The same tombstone erases what
//! is stored and keeps it from returning by replay, import or a restored database.

mod descriptor;
mod gate;
mod phrase;
pub mod rules;
mod tombstones;

pub use descriptor::{Class, Descriptor, collect_strings};
pub use gate::is_named;
pub use gate::{Admitted, Dating, Gate, Provenance, Refusal};
pub use phrase::PhraseHash;
pub use tombstones::{Rule, Tombstone, Tombstones, mark, place_mark};
