use ctxmgr_core::catalogue;
use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::redact::Redacted;
use sqlx::types::Json;

use super::Db;
use crate::fault::Result;

/// How far apart two hook files may report one event.
pub const TWIN_MILLIS: i64 = 2_000;

#[derive(sqlx::FromRow)]
pub struct EventRow {
    pub seq: i64,
    pub project_id: Option<String>,
    #[sqlx(json)]
    pub event: Event,
}

/// Whether the event is stored already, under its own id or as a twin from another hook file.
/// A twin is noted, so that each stored event absorbs only one from each file.
pub async fn absorb(db: &mut Db, event: &Event, fingerprint: &str) -> Result<bool> {
    let (known, twin): (bool, Option<i64>) = sqlx::query_as(
        "SELECT EXISTS (SELECT 1 FROM events WHERE id = ?1)
                OR EXISTS (SELECT 1 FROM merged_events WHERE id = ?1),
                (SELECT seq FROM events e
                 WHERE ?3 <> '' AND session = (SELECT seq FROM sessions WHERE id = ?2)
                   AND at BETWEEN ?5 AND ?6 AND fingerprint = ?4 AND hook_source NOT IN ('', ?3)
                   AND NOT EXISTS (SELECT 1 FROM merged_events
                                   WHERE event = e.seq AND hook_source = ?3)
                 ORDER BY at LIMIT 1)",
    )
    .bind(&event.id)
    .bind(&event.session_id)
    .bind(&event.hook_source)
    .bind(fingerprint)
    .bind(event.at.saturating_sub(TWIN_MILLIS))
    .bind(event.at.saturating_add(TWIN_MILLIS))
    .fetch_one(&mut *db)
    .await?;
    if let (false, Some(twin)) = (known, twin) {
        let query = sqlx::query("INSERT INTO merged_events VALUES (?, ?, ?)");
        query.bind(&event.id).bind(twin).bind(&event.hook_source).execute(db).await?;
    }
    Ok(known || twin.is_some())
}

pub async fn insert(
    db: &mut Db,
    event: &Redacted<Event>,
    session: i64,
    project: Option<&str>,
    fingerprint: &str,
) -> Result<i64> {
    let own_call_id = match &event.body {
        Body::ToolStart(call) if catalogue::is_own_tool(&call.tool) => call.call_id.as_deref(),
        _ => None,
    };
    let unseated = event.seat.is_some().then(|| Event { seat: None, ..Event::clone(event) });
    let inserted = sqlx::query(
        "INSERT INTO events (id, session, project_id, at, type, hook_source, fingerprint,
                             own_call_id, event)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )
    .bind(&event.id)
    .bind(session)
    .bind(project)
    .bind(event.at)
    .bind(event.body.name())
    .bind(&event.hook_source)
    .bind(fingerprint)
    .bind(own_call_id)
    .bind(Json(unseated.as_ref().unwrap_or(event)))
    .execute(db)
    .await?;
    Ok(inserted.last_insert_rowid())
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
        moved =
            sqlx::query(sql).bind(project).bind(session).execute(&mut *db).await?.rows_affected();
    }
    Ok(moved)
}

fn bodies(rows: Vec<Json<Event>>) -> Vec<Event> {
    rows.into_iter().map(|Json(event)| event).collect()
}

/// The last prompts and stops up to a time, newest first.
pub async fn latest_talk(db: &mut Db, session: i64, until: i64) -> Result<Vec<Event>> {
    let query = sqlx::query_scalar(
        "SELECT event FROM events INDEXED BY events_talk
         WHERE session = ? AND type IN ('prompt', 'stop') AND at <= ? ORDER BY at DESC, seq DESC LIMIT 24",
    );
    Ok(bodies(query.bind(session).bind(until).fetch_all(db).await?))
}

/// The session's last prompts and finished tool calls, newest first.
pub async fn latest_steps(db: &mut Db, session: i64) -> Result<Vec<Event>> {
    let query = sqlx::query_scalar(
        "SELECT event FROM events WHERE session = ? AND type IN ('prompt', 'tool-end')
         ORDER BY at DESC, seq DESC LIMIT 8",
    );
    Ok(bodies(query.bind(session).fetch_all(db).await?))
}

pub async fn is_pre_compact(db: &mut Db, session: i64, at: Option<i64>) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT EXISTS (SELECT 1 FROM events WHERE session = ? AND at = ? AND type = 'pre-compact')",
    );
    Ok(query.bind(session).bind(at).fetch_one(db).await?)
}

/// The prompts and stops at both ends of a session, without its subagents', oldest first.
pub async fn first_and_latest_talk(db: &mut Db, session: i64) -> Result<Vec<Event>> {
    let query = sqlx::query_scalar(
        "WITH talk AS NOT MATERIALIZED (
             SELECT seq, at FROM events INDEXED BY events_talk
             WHERE session = ? AND type IN ('prompt', 'stop') AND event ->> 'subagent' IS NULL)
         SELECT event FROM events WHERE seq IN (
             SELECT seq FROM (SELECT seq FROM talk ORDER BY at, seq LIMIT 10)
             UNION SELECT seq FROM (SELECT seq FROM talk ORDER BY at DESC, seq DESC LIMIT 24))
         ORDER BY at, seq",
    );
    Ok(bodies(query.bind(session).fetch_all(db).await?))
}

/// The last 200 calls that one agent finished between two times, oldest first.
pub async fn tool_calls(
    db: &mut Db,
    session: i64,
    subagent: Option<&str>,
    from: i64,
    until: i64,
) -> Result<Vec<ToolCall>> {
    let query = sqlx::query_scalar(
        "SELECT event FROM events
         WHERE session = ? AND at BETWEEN ? AND ? AND type = 'tool-end' AND event ->> 'subagent' IS ?
         ORDER BY at DESC, seq DESC LIMIT 200",
    );
    let events =
        bodies(query.bind(session).bind(from).bind(until).bind(subagent).fetch_all(db).await?);
    let calls = events.into_iter().rev().filter_map(|event| match event.body {
        Body::ToolEnd(call) => Some(call),
        _ => None,
    });
    Ok(calls.collect())
}

pub async fn page(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<EventRow>> {
    let query = sqlx::query_as(
        "SELECT seq, project_id, event FROM events WHERE (?1 IS NULL OR project_id = ?1) AND seq > ?2
         ORDER BY seq LIMIT 200",
    );
    Ok(query.bind(project).bind(after).fetch_all(db).await?)
}

/// The oldest events that a migration left to be derived from, each handed out once.
pub async fn take_underived(db: &mut Db) -> Result<Vec<EventRow>> {
    let query = sqlx::query_as(
        "SELECT seq, project_id, e.event FROM underived u JOIN events e ON seq = u.event
         ORDER BY u.event LIMIT 200",
    );
    let rows: Vec<EventRow> = query.fetch_all(&mut *db).await?;
    let last = rows.last().map(|row| row.seq);
    sqlx::query("DELETE FROM underived WHERE event <= ?").bind(last).execute(db).await?;
    Ok(rows)
}

/// The event that announced a finished tool call. Without call ids it is the latest with the
/// same input, or failing that, since a long input is cut, of the same tool.
pub async fn start_of(db: &mut Db, end: i64) -> Result<Option<EventRow>> {
    let query = sqlx::query_as(
        "SELECT s.seq, s.project_id, s.event FROM events e JOIN events s ON s.session = e.session
         WHERE e.seq = ? AND e.type = 'tool-end' AND s.type = 'tool-start' AND s.at <= e.at
           AND s.event ->> 'tool' = e.event ->> 'tool' AND s.event ->> 'callId' IS e.event ->> 'callId'
         ORDER BY s.event -> 'input' IS NOT e.event -> 'input', s.at DESC LIMIT 1",
    );
    Ok(query.bind(end).fetch_optional(db).await?)
}

/// How many records an export of one project, or of everything, has.
pub async fn export_size(db: &mut Db, project: Option<&str>) -> Result<u64> {
    let query = sqlx::query_scalar(
        "SELECT (SELECT count(*) FROM projects WHERE ?1 IS NULL OR id = ?1)
              + (SELECT count(*) FROM sessions WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM events WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM memories WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM instructions_files WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM team_cards WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM agents JOIN sessions s ON s.seq = session
                 WHERE meta <> '{}' AND (?1 IS NULL OR project_id = ?1))
              + (SELECT count(*) FROM injections JOIN sessions s ON s.seq = session
                 WHERE ?1 IS NULL OR project_id = ?1)
              + (SELECT count(*) FROM revisions JOIN memories ON seq = memory
                 WHERE ?1 IS NULL OR project_id = ?1)",
    );
    Ok(query.bind(project).fetch_one(db).await?)
}

/// Whether its session has an event of this type and time, or its id is known.
pub async fn has_like(db: &mut Db, event: &Event) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT EXISTS (SELECT 1 FROM events e JOIN sessions s ON s.seq = e.session
                        WHERE s.id = ? AND e.at = ? AND e.type = ?)
             OR EXISTS (SELECT 1 FROM events WHERE id = ?)",
    );
    let query = query.bind(&event.session_id).bind(event.at).bind(event.body.name());
    Ok(query.bind(&event.id).fetch_one(db).await?)
}
