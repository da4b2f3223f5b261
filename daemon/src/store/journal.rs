//! Notes what memories were before a transaction changed them, so that it can be taken back.

use std::collections::BTreeMap;

use ctxmgr_core::api::Memory;

use super::memories::MemoryRow;
use super::{Tx, replicas};
use crate::analysis::lineage::Replica;
use crate::error::Result;

/// The former states of the memories that were touched, by id.
pub type Journal = BTreeMap<String, Former>;

/// What a memory was when a transaction first touched it.
pub struct Former {
    pub project_id: Option<String>,
    /// This is `None` if the transaction has made the memory.
    pub memory: Option<Memory>,
    /// Its history and lineage, if the transaction has removed it.
    pub removed: Option<Replica>,
}

pub(super) fn note_change(tx: &mut Tx, id: &str, project: Option<&str>, old: Option<&Memory>) {
    if let Some(journal) = &mut tx.journal {
        journal.entry(id.to_owned()).or_insert_with(|| Former {
            project_id: project.map(str::to_owned),
            memory: old.cloned(),
            removed: None,
        });
    }
}

pub(super) async fn note_removal(tx: &mut Tx, row: &MemoryRow) -> Result<()> {
    if tx.journal.is_none() {
        return Ok(());
    }
    note_change(tx, &row.memory.id, row.project_id.as_deref(), Some(&row.memory));
    let replica = replicas::of(tx, row).await?.replica;
    if let Some(former) = tx.journal.as_mut().and_then(|it| it.get_mut(&row.memory.id)) {
        former.removed = Some(replica);
    }
    Ok(())
}
