//! Lists memories by their labels, such as tags and folders. Triggers keep the labels up to date.

use std::collections::HashMap;

use ctxmgr_core::api::{Browse, Kind, Label, Reach, State};
use sqlx::types::Json;

use super::sql::{Queries, params};
use super::{Db, Visibility, is_visible};
use crate::error::Result;

const MAX_LABELS: u32 = 200;

/// Returns the `seq`s of the memories that pass the filter, newest first. For the state `stale` it
/// returns all that could be stale, and the caller checks them.
pub async fn passing(db: &mut Db, visibility: &Visibility, filter: &Browse) -> Result<Vec<i64>> {
    let (everything, project) = visibility.binds();
    let kinds = if filter.kinds.is_empty() { Kind::ALL } else { &filter.kinds };
    let state = filter.state.and_then(|state| match state {
        State::Archived | State::Shared | State::MostGiven | State::NeverGiven => None,
        State::Global => Some("isGlobal"),
        State::Stale => Some("ties"),
        _ => Some(state.as_str()),
    });
    let was_given = match filter.state {
        Some(State::MostGiven) => Some(true),
        Some(State::NeverGiven) => Some(false),
        _ => None,
    };
    let sql = concat!(
        "SELECT json_group_array(seq) FROM (
         SELECT m.seq FROM memories m INDEXED BY memories_by_kind
         WHERE m.kind IN (SELECT value FROM json_each(?3)) AND m.archived = ?4 AND ",
        is_visible!(),
        " AND (?5 IS NULL OR m.seq IN (SELECT memory FROM labels WHERE facet = 'tag'
         AND label = ?5))
          AND (?6 IS NULL OR m.seq IN (SELECT memory FROM labels WHERE facet = 'folder'
               AND label >= ?6 AND label < ?6 || '0' AND (label = ?6 OR label > ?6 || '/')))
          AND (?7 IS NULL OR m.seq IN (SELECT memory FROM labels WHERE facet = 'origin'
            AND label = ?7))
          AND (?8 IS NULL OR m.seq IN (SELECT memory FROM labels WHERE facet = 'state'
            AND label = ?8))
          AND (?9 IS NULL OR m.seq IN (SELECT seq FROM memories WHERE session_id = ?9))
          AND (NOT ?10 OR m.seq IN (SELECT memory FROM team_cards WHERE NOT unshared))
          AND (?11 IS NULL OR ?11 = EXISTS (SELECT 1 FROM injected_items WHERE memory = m.seq))
          AND (NOT ?4 OR m.seq NOT IN (SELECT seq FROM memories INDEXED BY memories_proposals
               WHERE fields ->> '$.details.proposedKind' IS NOT NULL))
          ORDER BY m.updated DESC, m.seq DESC)"
    );
    let values = params![
        everything,
        project,
        Json(kinds),
        filter.state == Some(State::Archived),
        filter.tag,
        filter.folder,
        filter.origin,
        state,
        filter.session_id,
        filter.state == Some(State::Shared),
        was_given
    ];
    let Json(seqs) = db.value(sql, values).await?;
    Ok(seqs)
}

/// Returns how often each of these memories was given, keyed by `seq`. One that never was is absent.
pub async fn reach(db: &mut Db, seqs: &[i64]) -> Result<HashMap<i64, Reach>> {
    let sql = "SELECT memory, count(DISTINCT session), max(at)
         FROM injected_items JOIN injections i ON i.seq = injection
         WHERE memory IN (SELECT value FROM json_each(?)) GROUP BY memory";
    let rows: Vec<(i64, i64, Option<i64>)> = db.all(sql, params![Json(seqs)]).await?;
    Ok(rows
        .into_iter()
        .map(|(seq, sessions, last_at)| (seq, Reach { sessions, last_at }))
        .collect())
}

fn labelled(rows: Vec<(String, i64)>) -> Vec<Label> {
    rows.into_iter().map(|(name, count)| Label { name, count }).collect()
}

/// Counts the unarchived memories of each kind, the most common kind first.
pub async fn kinds(db: &mut Db, visibility: &Visibility) -> Result<Vec<Label>> {
    let (everything, project) = visibility.binds();
    let sql = concat!(
        "SELECT kind, count(*) AS count FROM memories m INDEXED BY memories_by_kind
         WHERE NOT archived AND ",
        is_visible!(),
        " GROUP BY kind ORDER BY count DESC"
    );
    Ok(labelled(db.all(sql, params![everything, project]).await?))
}

/// Counts the unarchived memories under each label of a facet such as `tag`, the most common first.
pub async fn labels(db: &mut Db, visibility: &Visibility, facet: &str) -> Result<Vec<Label>> {
    let (everything, project) = visibility.binds();
    let sql = concat!(
        "SELECT label, count(*) AS count FROM labels m WHERE facet = ?3 AND NOT archived AND ",
        is_visible!(),
        " GROUP BY label ORDER BY count DESC, label LIMIT ?4"
    );
    Ok(labelled(db.all(sql, params![everything, project, facet, MAX_LABELS]).await?))
}

/// Works like [`kinds`] for these memories.
pub async fn kinds_among(db: &mut Db, seqs: &[i64]) -> Result<Vec<Label>> {
    let sql = "SELECT kind, count(*) AS count FROM memories
         WHERE seq IN (SELECT value FROM json_each(?)) GROUP BY kind ORDER BY count DESC";
    Ok(labelled(db.all(sql, params![Json(seqs)]).await?))
}

/// Works like [`labels`] for these memories.
pub async fn labels_among(db: &mut Db, seqs: &[i64], facet: &str) -> Result<Vec<Label>> {
    let sql = "SELECT label, count(*) AS count FROM labels
         WHERE facet = ? AND +memory IN (SELECT value FROM json_each(?))
         GROUP BY label ORDER BY count DESC, label LIMIT ?";
    Ok(labelled(db.all(sql, params![facet, Json(seqs), MAX_LABELS]).await?))
}
