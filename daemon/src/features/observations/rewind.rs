//! Handles the turns that a person has taken back. They are kept on record, but are no longer
//! recalled or put up for review.

use std::ops::RangeInclusive;

use ctxmgr_core::details;

use crate::analysis::events::label;
use crate::error::Result;
use crate::features::rules;
use crate::services::Services;
use crate::store::sessions::SessionRow;
use crate::store::{Db, Tx, events, learning, memories, past, turns};

/// The times that were taken back in a session.
pub struct Rewound(Vec<RangeInclusive<i64>>);

impl Rewound {
    /// Reads all rewinds of a session.
    pub async fn of(db: &mut Db, session: i64) -> Result<Self> {
        Self::before(db, session, i64::MAX).await
    }

    /// Reads the rewinds that came before a time.
    pub async fn before(db: &mut Db, session: i64, time: i64) -> Result<Self> {
        let spans = past::rewinds(db, session, time).await?;
        Ok(Self(spans.into_iter().map(|(since, until)| since..=until).collect()))
    }

    /// Returns whether this time was taken back.
    pub fn covers(&self, at: i64) -> bool {
        self.0.iter().any(|span| span.contains(&at))
    }
}

/// Withdraws what was derived from rewound turns, once events from these times have been stored.
/// Those may be the turns' or the rewind's. The caller saves the session.
pub async fn apply(
    services: &Services,
    tx: &mut Tx,
    session: &mut SessionRow,
    (from, until): (i64, i64),
) -> Result<()> {
    let rewound = Rewound::of(tx, session.seq).await?;
    let touched = || rewound.0.iter().filter(|span| *span.start() <= until && from <= *span.end());
    let Some(first_end) = touched().map(|span| *span.end()).min() else { return Ok(()) };
    let mut lost_rule = false;
    for span in touched() {
        for row in past::derived_between(tx, &session.id, *span.start(), *span.end()).await? {
            let memory = &row.memory;
            if memory.is_proposed_rule() && memory.draft.is_some() {
                // If it were kept, it would stand in the way of the same rule in a later prompt.
                memories::remove(tx, &row).await?;
                lost_rule = true;
            } else if !(memory.pinned || memory.has(details::REWOUND)) {
                memories::amend(tx, &row, |memory| {
                    (memory.archived, memory.draft) = (true, None);
                    memory.set(details::REWOUND, true);
                })
                .await?;
                learning::dequeue(tx, &[row.seq]).await?;
                turns::unclaim(tx, Some(&session.id), &memory.content).await?;
            }
        }
    }
    let mut talk = events::first_and_latest_talk(tx, session.seq).await?;
    talk.retain(|event| !rewound.covers(event.at));
    session.label = talk.iter().find_map(label).unwrap_or_default();
    // The prompt that replaced a turn may have repeated its rule while that was still proposed.
    for event in talk.iter().filter(|event| lost_rule && event.at > first_end) {
        rules::propose(&services.gate(), tx, session, event).await?;
    }
    Ok(())
}
