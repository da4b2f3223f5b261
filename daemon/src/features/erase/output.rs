//! Drops the tool output that earlier releases, or `capture.toolOutput = "all"`, have stored.

use ctxmgr_core::api::Kind;
use ctxmgr_core::event::Event;
use tokio::task::block_in_place;

use crate::analysis::commands::excerpt;
use crate::error::Result;
use crate::policy::Gate;
use crate::services::Services;
use crate::store::{Db, events, memories};

/// An estimate reads about this many events.
const SAMPLE_SIZE: i64 = 1_000;

/// Reduces every stored event's output to its excerpt, and returns how many events have changed.
/// Hooks are answered meanwhile.
pub async fn drop_all(services: &Services) -> Result<u64> {
    let (store, mut after, mut changed) = (&services.store, 0, 0);
    loop {
        let rows = events::page(&mut *store.read_long().await?, None, after).await?;
        let Some(last) = rows.last() else { break };
        after = last.seq;
        let reduced: Vec<_> =
            block_in_place(|| rows.iter().filter_map(|row| Gate::excerpt(&row.event)).collect());
        let mut tx = store.begin_in_background().await?;
        for event in &reduced {
            changed += events::rewrite(&mut tx, event).await?;
        }
        store.commit_unpublished(&mut tx).await?;
    }
    drop_evidence(services).await?;
    Ok(changed)
}

/// Clears the output that review candidates quote.
async fn drop_evidence(services: &Services) -> Result<()> {
    let mut after = 0;
    loop {
        let mut tx = services.store.begin_in_background().await?;
        let rows = memories::page(&mut tx, None, after).await?;
        let Some(last) = rows.last() else { return Ok(()) };
        after = last.seq;
        for row in rows.iter().filter(|row| row.memory.kind == Kind::Observation) {
            let mut evidence = row.memory.draft.iter().flat_map(|draft| &draft.evidence);
            if evidence.any(|call| !call.output.is_empty()) {
                memories::amend(&mut tx, row, |memory| {
                    let calls = memory.draft.iter_mut().flat_map(|draft| &mut draft.evidence);
                    calls.for_each(|call| call.output.clear());
                })
                .await?;
            }
        }
        services.store.commit(tx).await?;
    }
}

/// Estimates, from an even sample of the events, how many bytes [`drop_all`] would drop.
pub async fn estimate(db: &mut Db) -> Result<u64> {
    let (sample, step) = events::sample(db, SAMPLE_SIZE).await?;
    let size = |event: &Event| serde_json::to_vec(event).map(|json| json.len() as u64);
    let mut bytes = 0;
    for event in &sample {
        if let Some(reduced) = excerpt::of_event(event) {
            bytes += size(event)?.saturating_sub(size(&reduced)?);
        }
    }
    Ok(bytes * step as u64)
}
