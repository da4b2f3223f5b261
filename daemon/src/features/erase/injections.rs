//! Erases the records of injections that did not go with their event, session or memory.

use std::collections::BTreeSet;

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
                texts: vec![&trace.reasons],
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
