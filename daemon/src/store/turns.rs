//! Which turns have been seen, and how far transcripts have been read.

use ctxmgr_core::ids;
use sqlx::types::Json;

use super::Db;
use crate::continuity::transcripts::OpenTurn;
use crate::fault::Result;
use crate::position::Position;

pub const SAME_TURN_MILLIS: i64 = 30_000;

pub struct Seen<'a> {
    pub prompt: &'a str,
    pub reply: &'a str,
    pub session_id: &'a str,
    pub project: Option<&'a str>,
    pub at: i64,
    pub recovered: bool,
}

/// Notes a turn. `None` if it is a duplicate; otherwise whether its reply is new to the project.
///
/// A duplicate has the same prompt and reply within 30 seconds, or at any time in its session if
/// it was recovered. A hook and a transcript may word one prompt differently.
pub async fn claim(db: &mut Db, seen: &Seen<'_>) -> Result<Option<bool>> {
    let (reply, prompt) = (ids::digest(seen.reply), ids::digest(seen.prompt));
    let duplicate: Option<bool> = sqlx::query_scalar(
        "SELECT max((prompt = ?2 AND (abs(at - ?5) <= ?7 OR (?6 AND session_id = ?3)))
                    OR (recovered <> ?6 AND session_id = ?3 AND abs(at - ?5) <= ?7))
         FROM turns WHERE reply = ?1 AND (session_id = ?3 OR project_id = ?4)",
    )
    .bind(&reply)
    .bind(&prompt)
    .bind(seen.session_id)
    .bind(seen.project)
    .bind(seen.at)
    .bind(seen.recovered)
    .bind(SAME_TURN_MILLIS)
    .fetch_one(&mut *db)
    .await?;
    if duplicate == Some(true) {
        return Ok(None);
    }
    let insert =
        sqlx::query("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?)").bind(reply).bind(prompt);
    insert
        .bind(seen.session_id)
        .bind(seen.project)
        .bind(seen.at)
        .bind(seen.recovered)
        .execute(db)
        .await?;
    Ok(Some(duplicate.is_none()))
}

pub async fn unclaim(db: &mut Db, session_id: Option<&str>, reply: &str) -> Result<()> {
    let query = sqlx::query("DELETE FROM turns WHERE reply = ? AND session_id = ?");
    query.bind(ids::digest(reply)).bind(session_id).execute(db).await?;
    Ok(())
}

#[derive(sqlx::FromRow)]
pub struct Transcript {
    session: i64,
    pub session_id: String,
    pub path: String,
    requests: i64,
    #[sqlx(flatten)]
    pub position: Position,
    #[sqlx(json)]
    pub open_turn: OpenTurn,
}

/// Without a path, asks again for those that have been read before.
pub async fn request_transcript(db: &mut Db, session: i64, path: Option<&str>) -> Result<()> {
    let sql = match path {
        Some(_) => {
            "INSERT INTO transcripts (session, path, requests) VALUES (?1, ?2, 1)
                    ON CONFLICT DO UPDATE SET requests = requests + 1"
        }
        None => "UPDATE transcripts SET requests = requests + 1 WHERE session = ?1 AND ?2 IS NULL",
    };
    sqlx::query(sql).bind(session).bind(path).execute(db).await?;
    Ok(())
}

/// Asks again where a turn has stopped without its reply since then. False if none has.
pub async fn request_late_replies(db: &mut Db, since: i64) -> Result<bool> {
    let query = sqlx::query(
        "UPDATE transcripts SET requests = requests + 1 WHERE EXISTS (
             SELECT 1 FROM events e WHERE e.session = transcripts.session AND e.at >= ?
             AND e.type = 'stop' AND e.event ->> 'response' IS NULL)",
    );
    Ok(query.bind(since).execute(db).await?.rows_affected() > 0)
}

/// The most recently active session's first, so that a long history holds up no live turn.
pub async fn due_transcript(db: &mut Db) -> Result<Option<Transcript>> {
    let query = sqlx::query_as(
        "SELECT t.*, s.id AS session_id FROM transcripts t JOIN sessions s ON s.seq = t.session
         WHERE requests > 0 ORDER BY s.last_activity_at DESC LIMIT 1",
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn transcripts(db: &mut Db) -> Result<Vec<Transcript>> {
    let sql =
        "SELECT t.*, s.id AS session_id FROM transcripts t JOIN sessions s ON s.seq = t.session";
    Ok(sqlx::query_as(sql).fetch_all(db).await?)
}

/// With `at_end`, the requests known when it was loaded are answered; later ones stay.
pub async fn save_transcript(db: &mut Db, transcript: &Transcript, at_end: bool) -> Result<()> {
    sqlx::query(
        "UPDATE transcripts SET requests = requests - ?, offset = ?, fingerprint = ?, open_turn = ?
         WHERE session = ? AND path = ?",
    )
    .bind(if at_end { transcript.requests } else { 0 })
    .bind(transcript.position.offset as i64)
    .bind(&transcript.position.fingerprint)
    .bind(Json(&transcript.open_turn))
    .bind(transcript.session)
    .bind(&transcript.path)
    .execute(db)
    .await?;
    Ok(())
}

pub async fn is_reading(db: &mut Db, session: i64) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM transcripts WHERE session = ? AND requests > 0)";
    Ok(sqlx::query_scalar(sql).bind(session).fetch_one(db).await?)
}
