//! Merges copies of a memory or a profile that were changed apart, to the same result in any order.
//!
//! A record's *lineage* says which of its texts replaced which, and how often each of its marks has
//! changed. The store keeps it at every write, so no merge needs to trust a clock.

mod marks;
mod memory;
mod profile;
#[cfg(test)]
mod tests;
mod versions;

pub use memory::{Lineage, Replica, state_of, text_of, travels, wording_of};
pub use profile::{KEPT_TEXTS, ProfileLineage};
use serde_json::Value;

/// Returns JSON text that is the same for equal values, whatever the order of their keys.
pub fn canonical(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

/// Raises numbers that are in order until no two are equal, and returns the highest or else 0.
fn make_distinct<'a, N>(numbers: impl Iterator<Item = &'a mut N>, next: fn(N) -> N) -> N
where
    N: Copy + Default + Ord + 'a,
{
    numbers.fold(N::default(), |last, number| {
        *number = next(last).max(*number);
        *number
    })
}
