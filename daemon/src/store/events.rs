//! The events of sessions, from which the timeline and the captured memories are derived.

use std::borrow::Cow;
use std::collections::HashSet;

use ctxmgr_core::catalogue;
use ctxmgr_core::event::{Body, Event, ToolCall};
use sqlx::types::Json;
use sqlx::{FromRow, QueryBuilder, SqlStr};

use super::Db;
use super::sql::{Queries, params};
use crate::error::Result;
use crate::policy::Admitted;

/// How far apart two hook files may report one event.
pub const DUPLICATE_MILLIS: i64 = 2_000;

/// An event as it is read from the database.
#[derive(FromRow)]
pub struct EventRow {
    pub seq: i64,
    pub project_id: Option<String>,
    #[sqlx(json)]
    pub event: Event,
}

/// Returns those of the ids that are stored, or were merged with a stored event.
pub async fn known(db: &mut Db, ids: &[&str]) -> Result<HashSet<String>> {
    let sql = "SELECT value FROM json_each(?)
         WHERE EXISTS (SELECT 1 FROM events e WHERE e.id = value)
            OR EXISTS (SELECT 1 FROM merged_events m WHERE m.id = value)";
    Ok(db.column(sql, params![Json(ids)]).await?.into_iter().collect())
}

/// Merges the event with its stored duplicate from another hook file, and returns false if there is
/// none. Each stored event is merged with at most one from each file.
pub async fn merge_duplicate(
    db: &mut Db,
    session: i64,
    event: &Event,
    fingerprint: &str,
) -> Result<bool> {
    let sql = "INSERT INTO merged_events SELECT ?1, seq, ?3 FROM events e
         WHERE session = ?2 AND at BETWEEN ?5 AND ?6 AND fingerprint = ?4
           AND hook_source NOT IN ('', ?3)
           AND NOT EXISTS (SELECT 1 FROM merged_events WHERE event = e.seq AND hook_source = ?3)
         ORDER BY at LIMIT 1";
    let (from, until) =
        (event.at.saturating_sub(DUPLICATE_MILLIS), event.at.saturating_add(DUPLICATE_MILLIS));
    let values = params![event.id, session, event.hook_source, fingerprint, from, until];
    Ok(db.run(sql, values).await? == 1)
}

/// An event that is ready to be stored.
pub struct NewEvent<'a> {
    pub event: Admitted<Cow<'a, Event>>,
    pub project: Option<String>,
    /// A hash that is equal for one event in any of a host's payload formats.
    pub fingerprint: String,
}

/// An event that has just been stored.
pub struct StoredEvent<'a> {
    pub seq: i64,
    pub project: Option<&'a str>,
    pub event: &'a Event,
}

/// Stores events of one session, in this order.
pub async fn insert_all<'a>(
    db: &mut Db,
    session: i64,
    events: &'a [NewEvent<'_>],
) -> Result<Vec<StoredEvent<'a>>> {
    let mut sql = QueryBuilder::new(
        "INSERT INTO events (id, session, project_id, at, type, hook_source, fingerprint,
                             own_call_id, event) ",
    );
    sql.push_values(events, |mut row, NewEvent { event, project, fingerprint }| {
        let event: &Event = event;
        let own_call_id = match &event.body {
            Body::ToolStart(call) if catalogue::is_own_tool(&call.tool) => call.call_id.as_deref(),
            _ => None,
        };
        let unseated = event.seat.is_some().then(|| Event { seat: None, ..event.clone() });
        row.push_bind(&event.id).push_bind(session).push_bind(project).push_bind(event.at);
        row.push_bind(event.body.name()).push_bind(&event.hook_source).push_bind(fingerprint);
        row.push_bind(own_call_id).push_bind(Json(unseated.as_ref().unwrap_or(event)));
    });
    // The rows of one statement get consecutive numbers.
    let last = db.insert_rows(sql, events.len()).await?.last_insert_rowid();
    let numbered = events.iter().zip(last + 1 - events.len() as i64..);
    Ok(numbered
        .map(|(new, seq)| StoredEvent { seq, project: new.project.as_deref(), event: &new.event })
        .collect())
}

/// Replaces the text of the stored event with this id, and returns 0 if it is gone.
pub async fn rewrite(db: &mut Db, event: &Admitted<Event>) -> Result<u64> {
    db.run("UPDATE events SET event = ? WHERE id = ?", params![Json(&**event), event.id]).await
}

/// Returns about `size` evenly spaced events, and the distance between them.
pub async fn sample(db: &mut Db, size: i64) -> Result<(Vec<Event>, i64)> {
    let last: Option<i64> = db.value("SELECT max(seq) FROM events", params![]).await?;
    // An even distance would meet only the starts or only the ends of tool calls.
    let step = (last.unwrap_or_default() / size) | 1;
    let sql = "SELECT event FROM events WHERE seq % ? = 0";
    Ok((bodies(db.column(sql, params![step]).await?), step))
}

/// Moves a session's held events, and what was derived from them, into a project.
/// Returns the number of events.
pub async fn release_held(db: &mut Db, session: i64, project: &str) -> Result<u64> {
    let mut moved = 0;
    for sql in [
        "UPDATE memories SET project_id = ?1
         WHERE session_id = (SELECT id FROM sessions WHERE seq = ?2) AND +project_id IS NULL",
        "UPDATE timeline SET project_id = ?1 WHERE session = ?2 AND +project_id IS NULL",
        "UPDATE events SET project_id = ?1 WHERE session = ?2 AND project_id IS NULL",
    ] {
        moved = db.run(sql, params![project, session]).await?;
    }
    Ok(moved)
}

fn bodies(rows: Vec<Json<Event>>) -> Vec<Event> {
    rows.into_iter().map(|Json(event)| event).collect()
}

/// Returns the last prompts and stops up to a time, newest first.
pub async fn latest_talk(db: &mut Db, session: i64, until: i64) -> Result<Vec<Event>> {
    latest_talk_back_to(db, session, until, |_| false).await
}

/// Works like [`latest_talk`], but ends with the first event that `is_last` accepts.
pub async fn latest_talk_back_to(
    db: &mut Db,
    session: i64,
    until: i64,
    mut is_last: impl FnMut(&Event) -> bool,
) -> Result<Vec<Event>> {
    let sql = "SELECT event FROM events INDEXED BY events_talk
         WHERE session = ? AND type IN ('prompt', 'stop') AND at <= ?
         ORDER BY at DESC, seq DESC LIMIT 24";
    let mut talk = Vec::new();
    db.each(SqlStr::from_static(sql), params![session, until], |(Json(event),)| {
        let goes_on = !is_last(&event);
        talk.push(event);
        goes_on
    })
    .await?;
    Ok(talk)
}

/// Returns the session's last prompts and finished tool calls, newest first.
pub async fn latest_steps(db: &mut Db, session: i64) -> Result<Vec<Event>> {
    let sql = "SELECT event FROM events WHERE session = ? AND type IN ('prompt', 'tool-end')
         ORDER BY at DESC, seq DESC LIMIT 8";
    Ok(bodies(db.column(sql, params![session]).await?))
}

/// Returns whether the session has a `pre-compact` event at exactly this time.
pub async fn is_pre_compact(db: &mut Db, session: i64, at: Option<i64>) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM events WHERE session = ? AND at = ?
         AND type = 'pre-compact')";
    db.value(sql, params![session, at]).await
}

/// Returns the prompts and stops at both ends of a session, without its subagents', oldest first.
pub async fn first_and_latest_talk(db: &mut Db, session: i64) -> Result<Vec<Event>> {
    let sql = "WITH talk AS NOT MATERIALIZED (
             SELECT seq, at FROM events INDEXED BY events_talk
             WHERE session = ? AND type IN ('prompt', 'stop') AND event ->> 'subagent' IS NULL)
         SELECT event FROM events WHERE seq IN (
             SELECT seq FROM (SELECT seq FROM talk ORDER BY at, seq LIMIT 10)
             UNION SELECT seq FROM (SELECT seq FROM talk ORDER BY at DESC, seq DESC LIMIT 24))
         ORDER BY at, seq";
    Ok(bodies(db.column(sql, params![session]).await?))
}

/// Returns the last 200 calls that one agent finished between two times, oldest first.
pub async fn tool_calls(
    db: &mut Db,
    session: i64,
    subagent: Option<&str>,
    from: i64,
    until: i64,
) -> Result<Vec<ToolCall>> {
    let sql = "SELECT event FROM events
         WHERE session = ? AND at BETWEEN ? AND ? AND type = 'tool-end'
           AND event ->> 'subagent' IS ?
         ORDER BY at DESC, seq DESC LIMIT 200";
    let events = bodies(db.column(sql, params![session, from, until, subagent]).await?);
    let calls = events.into_iter().rev().filter_map(|event| match event.body {
        Body::ToolEnd(call) => Some(call),
        _ => None,
    });
    Ok(calls.collect())
}

/// Returns the next page of events after a `seq`, from one project or from all.
pub async fn page(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<EventRow>> {
    let sql = "SELECT seq, project_id, event FROM events WHERE (?1 IS NULL OR project_id = ?1)
         AND seq > ?2
         ORDER BY seq LIMIT 200";
    db.all(sql, params![project, after]).await
}

/// Returns those of these events that exist, in the order of their `seq`s.
pub async fn by_seqs(db: &mut Db, seqs: &[i64]) -> Result<Vec<EventRow>> {
    let sql = "SELECT seq, project_id, event FROM events
         WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY seq";
    db.all(sql, params![Json(seqs)]).await
}

/// Removes and returns the oldest events that a migration has queued for derivation.
pub async fn take_underived(db: &mut Db) -> Result<Vec<EventRow>> {
    let sql = "SELECT seq, project_id, e.event FROM underived u JOIN events e ON seq = u.event
         ORDER BY u.event LIMIT 200";
    let rows: Vec<EventRow> = db.all(sql, params![]).await?;
    let last = rows.last().map(|row| row.seq);
    db.run("DELETE FROM underived WHERE event <= ?", params![last]).await?;
    Ok(rows)
}

/// Returns the start event of a finished tool call. Without call ids it is the latest start with
/// the same input or, since a long input is cut, failing that the latest of the same tool.
pub async fn start_of(db: &mut Db, end: i64) -> Result<Option<EventRow>> {
    let sql = "SELECT s.seq, s.project_id, s.event FROM events e
         JOIN events s ON s.session = e.session
         WHERE e.seq = ? AND e.type = 'tool-end' AND s.type = 'tool-start' AND s.at <= e.at
           AND s.event ->> 'tool' = e.event ->> 'tool'
             AND s.event ->> 'callId' IS e.event ->> 'callId'
         ORDER BY s.event -> 'input' IS NOT e.event -> 'input', s.at DESC LIMIT 1";
    db.first(sql, params![end]).await
}

/// Returns how many records an export of one project, or of everything, has.
pub async fn export_size(db: &mut Db, project: Option<&str>) -> Result<u64> {
    let sql = "SELECT (SELECT count(*) FROM projects WHERE ?1 IS NULL OR id = ?1)
              + (SELECT count(*) FROM sessions WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM events WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM memories WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM instructions_files WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM team_cards WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM agents JOIN sessions s ON s.seq = session
                 WHERE meta <> '{}' AND (?1 IS NULL OR project_id = ?1))
              + (SELECT count(*) FROM injections JOIN sessions s ON s.seq = session
                 WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM replicas WHERE memory IS NULL
                 AND lineage ->> 'isDerived' IS NULL AND (?1 IS NULL OR project_id = ?1))
              + (SELECT count(*) FROM revisions JOIN memories ON seq = memory
                 WHERE ?1 IS NULL OR project_id = ?1)";
    db.value(sql, params![project]).await
}

/// Returns whether the session has an event of the same type and time as this one.
pub async fn has_same_type_and_time(db: &mut Db, session: i64, event: &Event) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM events WHERE session = ? AND at = ? AND type = ?)";
    db.value(sql, params![session, event.at, event.body.name()]).await
}
