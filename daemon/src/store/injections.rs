//! The record of what sessions were given.

use ctxmgr_core::api::{Explained, Given, Injected, Memory, Moment, Receipt};
use sqlx::FromRow;
use sqlx::types::Json;

use super::Db;
use super::sql::{Queries, params};
use crate::error::Result;
use crate::policy::Admitted;

/// Stores the receipt of an injection. Returns false if it was stored before.
pub async fn record(
    db: &mut Db,
    session: i64,
    at: i64,
    receipt: &Admitted<Receipt>,
) -> Result<bool> {
    let mut receipt = Receipt::clone(receipt);
    let sql =
        "INSERT OR IGNORE INTO injections (event_id, event, session, at, moment, cached, tokens)
         VALUES (?1, (SELECT seq FROM events WHERE id = ?1), ?2, ?3, ?4, ?5, ?6)
         RETURNING seq, event";
    let values = params![
        receipt.event_id,
        session,
        at,
        receipt.moment.as_str(),
        receipt.cached,
        receipt.tokens
    ];
    let inserted: Option<(i64, Option<i64>)> = db.first(sql, values).await?;
    let Some((seq, event)) = inserted else { return Ok(false) };
    if event.is_none() {
        receipt.drop_quotes();
    }
    let sql = "INSERT INTO injected_items
         SELECT ?, item.key, item.value ->> 'id',
                (SELECT seq FROM memories m WHERE m.id = item.value ->> 'id'),
                item.value ->> 'tier', item.value ->> 'reason', item.value ->> 'tokens',
                item.value ->> 'hit'
         FROM json_each(?) item";
    db.run(sql, params![seq, Json(&receipt.items)]).await?;
    Ok(true)
}

/// Returns the id of the project's most recently active session that hooks report.
pub async fn latest_session(db: &mut Db, project: &str) -> Result<Option<String>> {
    let sql = "SELECT id FROM sessions WHERE project_id = ? AND id <> 'manual-' || project_id
         ORDER BY last_activity_at DESC, seq DESC LIMIT 1";
    Ok(db.column(sql, params![project]).await?.pop())
}

/// Returns how many items a session has been given for a reason that starts with these words.
pub async fn count_items(db: &mut Db, session: i64, reason: &str) -> Result<i64> {
    let sql = "SELECT count(*) FROM injections i JOIN injected_items ON injection = i.seq
         WHERE session = ? AND instr(reason, ?) = 1";
    db.value(sql, params![session, reason]).await
}

/// Returns a session's injections with their items, oldest first.
pub async fn of_session(db: &mut Db, session: i64) -> Result<Vec<Injected>> {
    let sql =
        "SELECT seq, at, moment, cached, tokens FROM injections WHERE session = ? ORDER BY at, seq";
    let rows: Vec<(i64, i64, String, bool, u32)> = db.all(sql, params![session]).await?;
    let mut injections = Vec::new();
    for (seq, at, moment, cached, tokens) in rows {
        let moment = moment.parse().unwrap_or(Moment::Tool);
        injections.push(Injected { at, moment, cached, tokens, items: items(db, seq).await? });
    }
    Ok(injections)
}

async fn items(db: &mut Db, injection: i64) -> Result<Vec<Explained>> {
    type Row = (String, u8, String, u32, Option<String>, Option<Json<Memory>>);
    let sql = "SELECT i.id, tier, reason, tokens, hit, m.fields
         FROM injected_items i LEFT JOIN memories m ON m.seq = i.memory
         WHERE injection = ? ORDER BY place";
    let rows: Vec<Row> = db.all(sql, params![injection]).await?;
    let explained = |(id, tier, reason, tokens, hit, memory): Row| {
        let memory = memory.map(|Json(memory)| memory);
        Explained {
            given: Given { id, tier, reason, tokens, hit: hit.and_then(|hit| hit.parse().ok()) },
            kind: memory.as_ref().map(|memory| memory.kind),
            title: memory.as_ref().map(|memory| memory.title.clone()),
            muted: memory.as_ref().is_some_and(|memory| memory.muted),
            wrong: memory.and_then(|memory| memory.wrong),
        }
    };
    Ok(rows.into_iter().map(explained).collect())
}

/// An injection's `seq`, session id, time and receipt.
type Exported = (i64, String, i64, Json<Receipt>);

/// Returns the next page of injections to export, from one project or from all.
pub async fn receipts(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<Exported>> {
    let sql = "SELECT i.seq, s.id, i.at, json_object(
             'eventId', event_id, 'moment', moment, 'cached', json(iif(cached, 'true', 'false')),
             'tokens', i.tokens, 'items', json((
                 SELECT json_group_array(json_object('id', id, 'tier', tier, 'reason', reason,
                                                     'tokens', tokens, 'hit', hit) ORDER BY place)
                 FROM injected_items WHERE injection = i.seq)))
         FROM injections i JOIN sessions s ON s.seq = i.session
         LEFT JOIN events e ON e.seq = i.event
         WHERE (?1 IS NULL OR (s.project_id = ?1 AND coalesce(e.project_id, ?1) = ?1))
           AND i.seq > ?2
         ORDER BY i.seq LIMIT 500";
    db.all(sql, params![project, after]).await
}

/// The facts about an injection that decide whether it is to be forgotten.
#[derive(FromRow)]
pub struct InjectionRow {
    pub seq: i64,
    pub at: i64,
    pub session_id: String,
    pub project_id: Option<String>,
    pub reasons: String,
}

/// Returns the injections of a session.
pub async fn traces(db: &mut Db, session_id: &str) -> Result<Vec<InjectionRow>> {
    let sql = "SELECT i.seq, i.at, s.id AS session_id,
                coalesce(e.project_id, s.project_id) AS project_id,
                (SELECT coalesce(group_concat(reason, char(10)), '') FROM injected_items
                 WHERE injection = i.seq) AS reasons
         FROM injections i JOIN sessions s ON s.seq = i.session
         LEFT JOIN events e ON e.seq = i.event
         WHERE s.id = ?";
    db.all(sql, params![session_id]).await
}

/// Deletes the record of an injection.
pub async fn remove(db: &mut Db, seq: i64) -> Result<()> {
    db.run("DELETE FROM injections WHERE seq = ?", params![seq]).await.map(drop)
}
