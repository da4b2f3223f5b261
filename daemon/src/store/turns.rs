//! Which turns have been seen, and how far transcripts have been read.

use ctxmgr_core::event::Turn;
use ctxmgr_core::hosts::transcript::turns::OpenTurn;
use ctxmgr_core::ids;
use sqlx::FromRow;
use sqlx::types::Json;

use super::sql::{Queries, params};
use super::{Db, Tx};
use crate::error::Result;
use crate::policy::Admitted;
use crate::system::position::Position;

/// Two equal turns that are at most this far apart count as one.
pub const SAME_TURN_MILLIS: i64 = 30_000;

/// A turn that is to be checked for being a duplicate.
pub struct Seen<'a> {
    pub prompt: &'a str,
    pub reply: &'a str,
    pub session_id: &'a str,
    pub project: Option<&'a str>,
    pub at: i64,
    /// The turn was read from a transcript, and not reported by a hook.
    pub recovered: bool,
}

/// Records a turn, and returns whether its reply is new to the project, or `None` for a duplicate.
///
/// A duplicate has the same prompt and reply within 30 seconds, or at any time in its session if it
/// was recovered. A hook and a transcript may word one prompt differently.
pub async fn claim(db: &mut Db, seen: &Seen<'_>) -> Result<Option<bool>> {
    let (reply, prompt) = (ids::digest(seen.reply), ids::digest(seen.prompt));
    let sql = "SELECT max((prompt = ?2 AND (abs(at - ?5) <= ?7 OR (?6 AND session_id = ?3)))
                    OR (recovered <> ?6 AND session_id = ?3 AND abs(at - ?5) <= ?7))
         FROM turns WHERE reply = ?1 AND (session_id = ?3 OR project_id = ?4)";
    let values = params![
        reply,
        prompt,
        seen.session_id,
        seen.project,
        seen.at,
        seen.recovered,
        SAME_TURN_MILLIS
    ];
    let duplicate: Option<bool> = db.value(sql, values).await?;
    if duplicate == Some(true) {
        return Ok(None);
    }
    let sql = "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?)";
    let values = params![reply, prompt, seen.session_id, seen.project, seen.at, seen.recovered];
    db.run(sql, values).await?;
    Ok(Some(duplicate.is_none()))
}

/// Deletes the records of a session's turns with this reply, so that they count as new again.
pub async fn unclaim(db: &mut Db, session_id: Option<&str>, reply: &str) -> Result<()> {
    let sql = "DELETE FROM turns WHERE reply = ? AND session_id = ?";
    db.run(sql, params![ids::digest(reply), session_id]).await.map(drop)
}

/// A live session's transcript, and how far it has been read.
#[derive(FromRow)]
pub struct Transcript {
    session: i64,
    pub session_id: String,
    pub origin: String,
    pub path: String,
    requests: i64,
    #[sqlx(flatten)]
    pub position: Position,
    /// The turn that was unfinished where reading stopped.
    #[sqlx(json)]
    pub open_turn: OpenTurn,
}

/// Asks for a session's transcript to be read. Without a path, it asks for all of the session's
/// transcripts that have been read before.
pub async fn request_transcript(tx: &mut Tx, session: i64, path: Option<&str>) -> Result<()> {
    tx.changes.transcripts = true;
    let sql = match path {
        Some(_) => {
            "INSERT INTO transcripts (session, path, requests) VALUES (?1, ?2, 1)
                    ON CONFLICT DO UPDATE SET requests = requests + 1"
        }
        None => "UPDATE transcripts SET requests = requests + 1 WHERE session = ?1 AND ?2 IS NULL",
    };
    tx.run(sql, params![session, path]).await.map(drop)
}

/// This runs while the daemon is idle, so it starts from the few sessions that were just active.
const REQUEST_LATE_REPLIES: &str = "UPDATE transcripts SET requests = requests + 1
     WHERE session IN (SELECT seq FROM sessions WHERE last_activity_at >= ?1) AND EXISTS (
         SELECT 1 FROM events e WHERE e.session = transcripts.session AND e.at >= ?1
         AND e.type = 'stop' AND e.event ->> 'response' IS NULL)";

/// Asks for the transcripts in which a turn has stopped without its reply since a time. Returns
/// whether this transaction has asked for any transcript.
pub async fn request_late_replies(tx: &mut Tx, since: i64) -> Result<bool> {
    tx.changes.transcripts |= tx.run(REQUEST_LATE_REPLIES, params![since]).await? > 0;
    Ok(tx.changes.transcripts)
}

/// Returns the next transcript to read. The most recently active session's comes first, so that a
/// long history holds up no live turn.
pub async fn due_transcript(db: &mut Db) -> Result<Option<Transcript>> {
    let sql = "SELECT t.*, s.id AS session_id, s.origin FROM transcripts t
         JOIN sessions s ON s.seq = t.session
         WHERE requests > 0 ORDER BY s.last_activity_at DESC LIMIT 1";
    db.first(sql, params![]).await
}

/// Returns the transcripts of a session.
pub async fn transcripts(db: &mut Db, session: i64) -> Result<Vec<Transcript>> {
    let sql = "SELECT t.*, s.id AS session_id, s.origin FROM transcripts t
         JOIN sessions s ON s.seq = t.session WHERE t.session = ?";
    db.all(sql, params![session]).await
}

/// Saves how far a transcript was read, with `text` as the text of its open turn. With `at_end`,
/// the requests known when it was loaded are answered; later ones stay.
pub async fn save_transcript(
    db: &mut Db,
    mut transcript: Transcript,
    text: Option<Admitted<Turn>>,
    at_end: bool,
) -> Result<()> {
    transcript.open_turn.turn = text.as_deref().cloned().unwrap_or_default();
    let sql =
        "UPDATE transcripts SET requests = requests - ?, offset = ?, fingerprint = ?, open_turn = ?
         WHERE session = ? AND path = ?";
    let values = params![
        if at_end { transcript.requests } else { 0 },
        transcript.position.offset as i64,
        transcript.position.fingerprint,
        Json(&transcript.open_turn),
        transcript.session,
        transcript.path
    ];
    db.run(sql, values).await.map(drop)
}

/// Returns whether any of a session's transcripts waits to be read.
pub async fn is_reading(db: &mut Db, session: i64) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM transcripts WHERE session = ? AND requests > 0)";
    db.value(sql, params![session]).await
}

#[cfg(test)]
mod tests {
    use ctxmgr_core::Home;

    use super::*;
    use crate::store::Store;

    #[tokio::test]
    async fn the_look_for_late_replies_reads_no_whole_table() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Home::at(folder.path())).await?;
        let sql = sqlx::AssertSqlSafe(format!("EXPLAIN QUERY PLAN {REQUEST_LATE_REPLIES}"));
        let plan: Vec<(i64, i64, i64, String)> =
            sqlx::query_as(sql).fetch_all(&mut *store.read().await?).await?;
        let steps: Vec<_> = plan.into_iter().map(|(.., step)| step).collect();
        assert!(steps.iter().any(|step| step.starts_with("SEARCH transcripts")), "{steps:?}");
        assert!(!steps.iter().any(|step| step.starts_with("SCAN")), "{steps:?}");
        Ok(())
    }
}
