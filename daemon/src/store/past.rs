//! Reads and writes for the import of transcripts.

use std::collections::HashSet;

use ctxmgr_core::event::{Event, FROM_TRANSCRIPT};

use super::Db;
use super::sql::{Json, columns, params};
use crate::fault::Result;

/// The ids of those that are stored, or paired with a hook's event.
pub fn known<'a>(db: &mut Db, events: impl Iterator<Item = &'a Event>) -> Result<HashSet<String>> {
    let ids: Vec<&str> = events.map(|event| event.id.as_str()).collect();
    let sql = "SELECT value FROM json_each(?)
         WHERE EXISTS (SELECT 1 FROM events e WHERE e.id = value)
            OR EXISTS (SELECT 1 FROM merged_events m WHERE m.id = value)";
    Ok(db.all(sql, params![Json(ids)])?.into_iter().collect())
}

pub struct HookedRow {
    pub seq: i64,
    pub event: Event,
    pub is_paired: bool,
}

columns! { HookedRow: seq, event as json, is_paired }

/// The first and last prompts, calls and stops that hooks reported, oldest first.
pub fn hooked_ends(db: &mut Db, session: i64) -> Result<Vec<HookedRow>> {
    let sql = "WITH hooked AS NOT MATERIALIZED (
             SELECT seq, at FROM events INDEXED BY events_hooked
             WHERE session = ?1 AND hook_source <> 'transcript'
               AND type IN ('prompt', 'tool-end', 'stop'))
         SELECT seq, event, EXISTS (SELECT 1 FROM merged_events m
                                    WHERE m.event = e.seq AND m.hook_source = ?2) AS is_paired
         FROM events e WHERE seq IN (
             SELECT seq FROM (SELECT seq FROM hooked ORDER BY at LIMIT 32)
             UNION SELECT seq FROM (SELECT seq FROM hooked ORDER BY at DESC LIMIT 32))
         ORDER BY at, seq";
    db.all(sql, params![session, FROM_TRANSCRIPT])
}

pub fn pair(db: &mut Db, id: &str, hooked: i64) -> Result<()> {
    let sql = "INSERT INTO merged_events VALUES (?, ?, ?)";
    db.run(sql, params![id, hooked, FROM_TRANSCRIPT])?;
    Ok(())
}

/// The commands that have failed in a session since a time.
pub fn failed_keys(db: &mut Db, session: i64, since: i64) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT key FROM timeline WHERE session = ? AND at >= ?
           AND type IN ('bash_failure', 'test_fail', 'build_failure')";
    db.all(sql, params![session, since])
}
