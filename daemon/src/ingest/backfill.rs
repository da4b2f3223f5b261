//! Derives the timeline entries of the events that a migration has listed in `underived`.

use crate::error::Result;
use crate::services::Services;
use crate::store::events::{self, StoredEvent};
use crate::store::{Durability, sessions};

/// Derives the entries of all listed events, with one transaction for each batch of them.
pub async fn backfill(services: &Services) -> Result<()> {
    loop {
        let mut tx = services.store.begin(Durability::Logged).await?;
        let rows = events::take_underived(&mut tx).await?;
        if rows.is_empty() {
            return Ok(());
        }
        for rows in
            rows.chunk_by(|a, b| a.event.session_id == b.event.session_id).collect::<Vec<_>>()
        {
            let Some(session) = sessions::get(&mut tx, &rows[0].event.session_id).await? else {
                continue;
            };
            let stored: Vec<StoredEvent> = (rows.iter())
                .map(|row| StoredEvent {
                    seq: row.seq,
                    project: row.project_id.as_deref(),
                    event: &row.event,
                })
                .collect();
            super::derive::store_entries(&mut tx, &session, &stored).await?;
        }
        services.store.commit(tx).await?;
    }
}
