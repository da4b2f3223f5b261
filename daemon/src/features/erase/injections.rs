//! Erases the records of injections that did not go with their event, session or memory.

use std::collections::{BTreeSet, HashSet};

use crate::error::Result;
use crate::policy::{Class, Descriptor, Tombstone, mark};
use crate::store::{Db, deliveries, injections};

/// Erases the injections of these sessions that a tombstone covers, and the delivery keys of erased memories.
pub async fn sweep(db: &mut Db, tombstone: &Tombstone, sessions: &BTreeSet<String>) -> Result<()> {
    for session in sessions {
        for trace in injections::traces(db, session).await? {
            let descriptor = Descriptor {
                project: trace.project_id.as_deref(),
                session: Some(&trace.session_id),
                texts: vec![&trace.texts],
                ..Descriptor::new(Class::History, trace.at)
            };
            if tombstone.covers(&descriptor) {
                injections::remove(db, trace.seq).await?;
            }
        }
    }
    // An imported id may be words.
    let mut keys = deliveries::keys(db).await?;
    keys.retain(|key| tombstone.marks.contains(&mark(deliveries::memory_id(key))));
    deliveries::remove(db, &keys).await
}

/// Erases the words of the notices that may quote what these projects have lost, where `None`
/// stands for something that any project may have been told. A notice shortens and rewords its
/// sources, so searching it would not find them.
pub async fn sweep_notices(db: &mut Db, losers: &HashSet<Option<String>>) -> Result<()> {
    if losers.is_empty() {
        return Ok(());
    }
    let projects: Option<Vec<&String>> = losers.iter().map(Option::as_ref).collect();
    injections::erase_texts(db, projects.as_deref()).await
}
