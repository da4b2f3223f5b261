//! The events that fixes are made from.

use ctxmgr_core::event::Event;

use super::Db;
use super::memories::{MemoryRow, select};
use super::sql::{Json, params};
use super::timeline::Entry;
use crate::fault::Result;

/// A session's entries from the first failure whose key begins with `key` and that no pass of
/// `key` has followed, up to the event `pass`. Oldest first, and the last 200 at most.
pub fn attempts(db: &mut Db, session: i64, key: &str, since: i64, pass: i64) -> Result<Vec<Entry>> {
    // Most commands have never failed, and this tells so without walking the session.
    let sql = "SELECT EXISTS (SELECT 1 FROM timeline INDEXED BY timeline_failures
         WHERE session = ?1 AND key BETWEEN ?2 AND ?2 || char(0x10FFFF) AND at >= ?3
           AND type IN ('bash_failure', 'test_fail', 'build_failure'))";
    if !db.one::<bool>(sql, params![session, key, since])? {
        return Ok(Vec::new());
    }
    let sql = "SELECT * FROM timeline WHERE session = ?1 AND event <> ?4
           AND at <= (SELECT at FROM timeline WHERE event = ?4)
           AND at >= (
             SELECT min(at) FROM timeline WHERE session = ?1 AND instr(key, ?2) = 1
               AND type IN ('bash_failure', 'test_fail', 'build_failure')
               AND at >= coalesce((
                 SELECT max(at) FROM timeline WHERE session = ?1 AND at >= ?3 AND key = ?2
                   AND event <> ?4 AND at <= (SELECT at FROM timeline WHERE event = ?4)
                   AND type IN ('bash_success', 'test_pass', 'build_success')), ?3))
         ORDER BY at DESC, event DESC LIMIT 200";
    let mut entries: Vec<Entry> = db.all(sql, params![session, key, since, pass])?;
    entries.reverse();
    Ok(entries)
}

pub fn event(db: &mut Db, seq: i64) -> Result<Event> {
    let sql = "SELECT event FROM events WHERE seq = ?";
    let Json(event) = db.one(sql, params![seq])?;
    Ok(event)
}

/// A session's fixes that have lost one of the events they were made from.
pub fn orphaned(db: &mut Db, session_id: &str) -> Result<Vec<MemoryRow>> {
    let sql = select!(
        "WHERE m.session_id = ? AND m.kind = 'fix' AND EXISTS (
             SELECT 1 FROM json_each(m.fields, '$.details.sourceEvents') source
             WHERE NOT EXISTS (SELECT 1 FROM events e WHERE e.id = source.value))"
    );
    db.all(sql, params![session_id])
}
