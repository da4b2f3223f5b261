//! Erases the records of injections that did not go with their event, session or memory.

use crate::error::Result;
use crate::policy::{Class, Descriptor, Tombstone, mark};
use crate::store::{Db, deliveries, injections};

/// Erases the injections that a tombstone covers, and the delivery keys of erased memories.
pub async fn sweep(db: &mut Db, tombstone: &Tombstone) -> Result<()> {
    let mut after = 0;
    while let traces @ [.., last] = &injections::page(db, after).await?[..] {
        after = last.seq;
        for trace in traces {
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
