//! Records what a hook has confirmed that it printed.

use ctxmgr_core::api::{Delivery, RuleHit};

use super::session::precedes_compaction;
use crate::briefing::{ALERT_ID, STATE_ID};
use crate::error::Result;
use crate::features::agents::mail;
use crate::policy::Gate;
use crate::store::{Tx, Visibility, alerts, deliveries, injections, memories, projects, sessions};

/// Records that a hook has printed these items, so that its session is not given them again.
pub async fn delivery(gate: &Gate<'_>, tx: &mut Tx, delivery: &Delivery) -> Result<()> {
    mail::confirm(tx, delivery).await?;
    let mut given = delivery.receipt.iter().flat_map(|receipt| &receipt.items);
    if given.any(|item| item.hit == Some(RuleHit::Asked)) {
        mail::note_continuation(tx, delivery).await?;
    }
    let session = sessions::get(tx, &delivery.session_id).await?;
    if let (Some(session), Some(receipt)) = (&session, &delivery.receipt)
        && let Ok(receipt) = gate.receipt(receipt.clone(), &session.provenance(), delivery.at)
    {
        injections::record(tx, session.seq, delivery.at, &receipt).await?;
    }
    let Some(mut session) = session.filter(|session| !precedes_compaction(delivery.at, session))
    else {
        return Ok(());
    };
    deliveries::record(tx, session.seq, &delivery.items, delivery.at).await?;

    if session.owed_state || session.owed_alerts {
        for (id, version) in delivery.items.iter().filter_map(|key| key.rsplit_once('@')) {
            match (id, version.parse()) {
                (STATE_ID, Ok(version)) if session.compacted_at == Some(version) => {
                    session.owed_state = false
                }
                (ALERT_ID, Ok(alert)) => alerts::mark_delivered(tx, session.seq, alert).await?,
                _ => {}
            }
        }
        session.owed_alerts = !alerts::undelivered(tx, session.seq).await?.is_empty();
        sessions::save(tx, &mut session).await?;
    }

    let project = projects::by_id(tx, session.project_id.as_deref()).await?;
    if project.is_some_and(|project| project.profile.one_shot_mode) {
        let visibility = Visibility::Project(session.project_id);
        for key in &delivery.items {
            let row = memories::by_id(tx, &visibility, deliveries::memory_id(key)).await?;
            if let Some(row) = row.filter(|row| row.memory.selected) {
                memories::amend(tx, &row, |memory| memory.selected = false).await?;
            }
        }
    }
    Ok(())
}
