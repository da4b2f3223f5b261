//! Detects stale memories. A memory is tied to files and symbols when it is saved, and compared
//! with the caller's checkout when it is recalled.

mod assess;
mod checkout;
mod files;
mod memo;
mod merged;
mod moves;
mod tie;

pub use assess::{Requester, assess, assess_all, demote_stale, freshest_first};
pub use checkout::Checkout;
pub use files::sketch_of;
pub use tie::{tie, tie_captured, tie_past};
