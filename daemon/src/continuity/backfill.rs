//! Derives anew the timeline entries that a migration has listed in `underived`.

use super::timeline;
use crate::app::App;
use crate::fault::Result;
use crate::store::events::{self, EventRow};
use crate::store::{self, Durability, sessions};

pub async fn backfill(app: &App) -> Result<()> {
    loop {
        let mut tx = app.store.begin(Durability::Logged).await?;
        let rows = events::take_underived(&mut tx)?;
        if rows.is_empty() {
            return tx.commit();
        }
        for EventRow { seq, project_id, event } in rows {
            let Some(mut session) = sessions::get(&mut tx, &event.session_id)? else {
                continue;
            };
            // The session may have been bound to another project since.
            session.project_id = project_id;
            if let Some(entry) = timeline::entry(&session, &event) {
                let project = session.project_id.as_deref();
                store::timeline::insert(&mut tx, seq, session.seq, project, &entry)?;
            }
        }
        app.commit(tx).await?;
    }
}
