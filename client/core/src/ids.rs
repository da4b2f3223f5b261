//! Makes the ids of events, calls and memories, and the digests that stand for a text.

use sha2::{Digest, Sha256};

pub fn random_hex(bytes: usize) -> String {
    let mut buffer = vec![0; bytes];
    getrandom::fill(&mut buffer).expect("the operating system supplies random bytes");
    hex::encode(buffer)
}

/// For events and calls.
pub fn ordered() -> String {
    ordered_at(crate::time::now(), &random_hex(7))
}

/// The time comes first so that the database's index grows at its end.
pub fn ordered_at(millis: i64, rest: &str) -> String {
    format!("{millis:011x}{rest}")
}

/// For things that people and models read and type.
pub fn short() -> String {
    random_hex(6)
}

/// The first 24 hex digits of the SHA-256.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..12])
}
