//! Memories by their labels, which triggers keep in step with them.

use ctxmgr_core::api::{Browse, Kind, Label, State};
use sqlx::types::Json;

use super::{Db, Reach, within_reach};
use crate::fault::Result;

const MOST_LABELS: u32 = 200;

/// All that pass the filters, newest first. For `stale` these are the ones that could be.
pub async fn passing(db: &mut Db, reach: &Reach, filter: &Browse) -> Result<Vec<i64>> {
    let (everything, project) = reach.binds();
    let kinds = if filter.kinds.is_empty() { Kind::ALL } else { &filter.kinds };
    let state = filter.state.and_then(|state| match state {
        State::Archived | State::Shared => None,
        State::Global => Some("isGlobal"),
        State::Stale => Some("ties"),
        _ => Some(state.as_str()),
    });
    let query = sqlx::query_scalar(concat!(
        "SELECT json_group_array(seq) FROM (
         SELECT m.seq FROM memories m INDEXED BY memories_by_kind
         WHERE m.kind IN (SELECT value FROM json_each(?3)) AND m.archived = ?4 AND ",
        within_reach!(),
        " AND (?5 IS NULL OR m.seq IN (SELECT memory FROM labels WHERE facet = 'tag' AND label = ?5))
          AND (?6 IS NULL OR m.seq IN (SELECT memory FROM labels WHERE facet = 'folder'
               AND label >= ?6 AND label < ?6 || '0' AND (label = ?6 OR label > ?6 || '/')))
          AND (?7 IS NULL OR m.seq IN (SELECT memory FROM labels WHERE facet = 'origin' AND label = ?7))
          AND (?8 IS NULL OR m.seq IN (SELECT memory FROM labels WHERE facet = 'state' AND label = ?8))
          AND (?9 IS NULL OR m.seq IN (SELECT seq FROM memories WHERE session_id = ?9))
          AND (NOT ?10 OR m.seq IN (SELECT memory FROM team_cards WHERE NOT unshared))
          AND (NOT ?4 OR m.seq NOT IN (SELECT seq FROM memories INDEXED BY memories_proposals
               WHERE fields ->> '$.details.proposedKind' IS NOT NULL))
          ORDER BY m.updated DESC, m.seq DESC)"
    ));
    let Json(seqs) = query
        .bind(everything)
        .bind(project)
        .bind(Json(kinds))
        .bind(filter.state == Some(State::Archived))
        .bind(&filter.tag)
        .bind(&filter.folder)
        .bind(&filter.origin)
        .bind(state)
        .bind(&filter.session_id)
        .bind(filter.state == Some(State::Shared))
        .fetch_one(db)
        .await?;
    Ok(seqs)
}

fn labelled(rows: Vec<(String, i64)>) -> Vec<Label> {
    rows.into_iter().map(|(name, count)| Label { name, count }).collect()
}

pub async fn kinds(db: &mut Db, reach: &Reach) -> Result<Vec<Label>> {
    let (everything, project) = reach.binds();
    let query = sqlx::query_as(concat!(
        "SELECT kind, count(*) AS count FROM memories m INDEXED BY memories_by_kind
         WHERE NOT archived AND ",
        within_reach!(),
        " GROUP BY kind ORDER BY count DESC"
    ));
    Ok(labelled(query.bind(everything).bind(project).fetch_all(db).await?))
}

pub async fn labels(db: &mut Db, reach: &Reach, facet: &str) -> Result<Vec<Label>> {
    let (everything, project) = reach.binds();
    let query = sqlx::query_as(concat!(
        "SELECT label, count(*) AS count FROM labels m WHERE facet = ?3 AND NOT archived AND ",
        within_reach!(),
        " GROUP BY label ORDER BY count DESC, label LIMIT ?4"
    ));
    let query = query.bind(everything).bind(project).bind(facet).bind(MOST_LABELS);
    Ok(labelled(query.fetch_all(db).await?))
}
