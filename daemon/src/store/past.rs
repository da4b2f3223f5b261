//! Reads and writes for the import of transcripts, a set at a time.

use std::collections::{HashMap, HashSet};

use ctxmgr_core::event::{Event, FROM_TRANSCRIPT};
use ctxmgr_core::redact::Redacted;
use sqlx::QueryBuilder;
use sqlx::types::Json;

use super::Db;
use super::sessions::SessionRow;
use super::timeline::Entry;
use crate::fault::Result;

/// The ids of those that are stored, or paired with a hook's event.
pub async fn known(db: &mut Db, events: impl Iterator<Item = &Event>) -> Result<HashSet<String>> {
    let ids: Vec<&str> = events.map(|event| event.id.as_str()).collect();
    let query = sqlx::query_scalar(
        "SELECT value FROM json_each(?)
         WHERE EXISTS (SELECT 1 FROM events e WHERE e.id = value)
            OR EXISTS (SELECT 1 FROM merged_events m WHERE m.id = value)",
    );
    Ok(query.bind(Json(ids)).fetch_all(db).await?.into_iter().collect())
}

#[derive(sqlx::FromRow)]
pub struct HookedRow {
    pub seq: i64,
    #[sqlx(json)]
    pub event: Event,
    pub is_paired: bool,
}

/// The first and last prompts, calls and stops that hooks reported, oldest first.
pub async fn hooked_ends(db: &mut Db, session: i64) -> Result<Vec<HookedRow>> {
    let query = sqlx::query_as(
        "WITH hooked AS NOT MATERIALIZED (
             SELECT seq, at FROM events INDEXED BY events_hooked
             WHERE session = ?1 AND hook_source <> 'transcript'
               AND type IN ('prompt', 'tool-end', 'stop'))
         SELECT seq, event, EXISTS (SELECT 1 FROM merged_events m
                                    WHERE m.event = e.seq AND m.hook_source = ?2) AS is_paired
         FROM events e WHERE seq IN (
             SELECT seq FROM (SELECT seq FROM hooked ORDER BY at LIMIT 32)
             UNION SELECT seq FROM (SELECT seq FROM hooked ORDER BY at DESC LIMIT 32))
         ORDER BY at, seq",
    );
    Ok(query.bind(session).bind(FROM_TRANSCRIPT).fetch_all(db).await?)
}

pub async fn pair(db: &mut Db, id: &str, hooked: i64) -> Result<()> {
    let query = sqlx::query("INSERT INTO merged_events VALUES (?, ?, ?)");
    query.bind(id).bind(hooked).bind(FROM_TRANSCRIPT).execute(db).await?;
    Ok(())
}

/// Returns the `seq` of each.
pub async fn insert_events(
    db: &mut Db,
    session: &SessionRow,
    events: &[Redacted<Event>],
    fingerprint: fn(&Event) -> String,
) -> Result<Vec<i64>> {
    let mut query = QueryBuilder::new(
        "INSERT INTO events (id, session, project_id, at, type, hook_source, fingerprint, event) ",
    );
    query.push_values(events, |mut row, event| {
        row.push_bind(&event.id).push_bind(session.seq).push_bind(&session.project_id);
        row.push_bind(event.at).push_bind(event.body.name()).push_bind(&event.hook_source);
        row.push_bind(fingerprint(event)).push_bind(Json(&**event));
    });
    let query = query.push(" RETURNING id, seq").build_query_as::<(String, i64)>();
    let seqs: HashMap<_, _> = query.persistent(false).fetch_all(db).await?.into_iter().collect();
    Ok(events.iter().map(|event| seqs[&event.id]).collect())
}

pub async fn insert_entries(
    db: &mut Db,
    session: &SessionRow,
    entries: impl Iterator<Item = &Entry>,
) -> Result<()> {
    let entries: Vec<&Entry> = entries.collect();
    if entries.is_empty() {
        return Ok(());
    }
    let mut query = QueryBuilder::new("INSERT INTO timeline ");
    query.push_values(entries, |mut row, entry| {
        row.push_bind(entry.event).push_bind(session.seq).push_bind(&session.project_id);
        row.push_bind(entry.at).push_bind(entry.kind.as_str()).push_bind(&entry.key);
        row.push_bind(&entry.summary).push_bind(&entry.detail);
        row.push_bind(Json(&entry.files)).push_bind(Json(&entry.todos));
    });
    query.build().persistent(false).execute(db).await?;
    Ok(())
}

/// The commands that have failed in a session since a time.
pub async fn failed_keys(db: &mut Db, session: i64, since: i64) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT DISTINCT key FROM timeline WHERE session = ? AND at >= ?
           AND type IN ('bash_failure', 'test_fail', 'build_failure')",
    );
    Ok(query.bind(session).bind(since).fetch_all(db).await?)
}
