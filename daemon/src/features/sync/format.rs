//! What a machine's ref holds: a signed manifest, and the parts that it names.
//!
//! A ref has all that its machine knows, so any one is enough to join from. Each part is JSON Lines,
//! and equal records give equal bytes on every machine, so a part that we have already is not read.

use std::collections::{BTreeMap, BTreeSet};

use ctxmgr_core::api::Profile;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::analysis::lineage::{ProfileLineage, Replica, canonical};
use crate::policy::Tombstone;

/// The format of manifests and records. A release that adds to either raises it.
pub const FORMAT: u32 = 1;
/// The name of the manifest's file.
pub const MANIFEST: &str = "manifest";
/// A larger manifest is not read.
pub const MANIFEST_BYTES: u64 = 16 << 20;
/// The part with the projects. The memories are in parts named `00` to `ff`.
pub const PROJECTS: &str = "p";
/// The part with the tombstones.
pub const TOMBSTONES: &str = "t";

/// The table of contents of one ref.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub format: u32,
    /// The machine's host name.
    pub name: String,
    pub sent_at: i64,
    /// The ids of the tombstones that the parts are free of.
    pub tombstones: BTreeSet<String>,
    pub parts: BTreeMap<String, Part>,
}

/// One encrypted file of records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The [`digest`] of its plaintext.
    pub digest: String,
    /// The git id of its ciphertext.
    pub blob: String,
}

/// One line of a part.
#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "camelCase")]
pub enum Record {
    Project(Box<ProjectRecord>),
    Memory(Box<MemoryRecord>),
    Tombstone(Tombstone),
}

/// A project, without the paths that it has on any one machine.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectRecord {
    /// Its ids on all machines, in order. Memories refer to it by the first.
    pub ids: Vec<String>,
    pub name: String,
    pub auto_named: bool,
    pub clones: BTreeSet<Origin>,
    pub profile: Profile,
    pub lineage: ProfileLineage,
}

/// What identifies a clone of a repository.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub remote: Option<String>,
    pub root_commit: Option<String>,
}

/// A memory with its history, or its removal.
#[derive(Serialize, Deserialize)]
pub struct MemoryRecord {
    /// The digest of its id.
    pub digest: String,
    /// A removal has none once its project is gone.
    pub project: Option<String>,
    pub replica: Replica,
}

/// Returns the SHA-256 of a part's plaintext.
pub fn digest(plain: &[u8]) -> String {
    Sha256::digest(plain).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Returns the plaintext of a part.
pub fn write(records: impl IntoIterator<Item = Record>) -> Vec<u8> {
    let line = |record| {
        let mut line = json!(record);
        line["format"] = FORMAT.into();
        canonical(line) + "\n"
    };
    records.into_iter().map(line).collect::<String>().into_bytes()
}

/// Returns the records of a part, and the number of those that are left for a newer release.
pub fn read(plain: &[u8]) -> (Vec<Record>, u64) {
    #[derive(Deserialize)]
    struct Line {
        format: u32,
        #[serde(flatten)]
        record: Record,
    }
    let (mut records, mut newer) = (Vec::new(), 0);
    for line in plain.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
        // The part is signed, so one of our releases has written whatever is not understood.
        match serde_json::from_slice(line) {
            Ok(Line { format: ..=FORMAT, record }) => records.push(record),
            _ => newer += 1,
        }
    }
    (records, newer)
}

#[test]
fn a_record_from_a_newer_release_is_left_and_counted() {
    let known = write([Record::Tombstone(Tombstone::default())]);
    let raised = String::from_utf8_lossy(&known).replace(r#""format":1"#, r#""format":2"#);
    let unknown = r#"{"format":1,"record":"playlist"}"#;
    let (records, newer) = read(&[&known, raised.as_bytes(), unknown.as_bytes()].concat());
    assert_eq!((records.len(), newer), (1, 2));
}
