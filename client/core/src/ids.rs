//! Makes the ids of events, calls and memories, and the digests that stand for a text.

use sha2::{Digest, Sha256};

/// Returns this many random bytes, in hex.
pub fn random_hex(bytes: usize) -> String {
    let mut buffer = vec![0; bytes];
    getrandom::fill(&mut buffer).expect("the operating system supplies random bytes");
    hex::encode(buffer)
}

/// Returns a new id for an event or a call. Such ids sort by time.
pub fn ordered() -> String {
    ordered_at(crate::time::now(), &random_hex(7))
}

/// Builds an id that starts with a time, so that the database's index grows at its end.
pub fn ordered_at(millis: i64, rest: &str) -> String {
    format!("{millis:011x}{rest}")
}

/// Returns a new id that is short enough for people and models to type.
pub fn short() -> String {
    random_hex(6)
}

/// Returns the first 24 hex digits of the SHA-256.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..12])
}
