//! The record of what sessions were given.

use std::collections::HashMap;

use ctxmgr_core::api::{EarlierText, Explained, Given, Injected, Memory, Moment, Receipt};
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
                item.value ->> 'hit', item.value ->> 'revision', item.value ->> 'text'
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
    let mut items: HashMap<i64, Vec<Explained>> = HashMap::new();
    for row in items_of(db, session).await? {
        items.entry(row.injection).or_default().push(row.into());
    }
    let injected = |(seq, at, moment, cached, tokens): (i64, i64, String, bool, u32)| {
        let moment = moment.parse().unwrap_or(Moment::Tool);
        Injected { at, moment, cached, tokens, items: items.remove(&seq).unwrap_or_default() }
    };
    Ok(rows.into_iter().map(injected).collect())
}

#[derive(FromRow)]
struct ItemRow {
    injection: i64,
    id: String,
    tier: u8,
    reason: String,
    tokens: u32,
    hit: Option<String>,
    revision: Option<i64>,
    text: Option<String>,
    fields: Option<Json<Memory>>,
    changed: bool,
    earlier: Option<Json<EarlierText>>,
}

impl From<ItemRow> for Explained {
    fn from(row: ItemRow) -> Self {
        let ItemRow { id, tier, reason, tokens, hit, revision, text, .. } = row;
        let (hit, memory) = (hit.and_then(|hit| hit.parse().ok()), row.fields.map(|it| it.0));
        Self {
            given: Given { id, tier, reason, tokens, hit, revision, text },
            kind: memory.as_ref().map(|memory| memory.kind),
            title: memory.as_ref().map(|memory| memory.title.clone()),
            muted: memory.as_ref().is_some_and(|memory| memory.muted),
            wrong: memory.and_then(|memory| memory.wrong),
            changed: row.changed,
            earlier: row.earlier.map(|earlier| earlier.0),
        }
    }
}

async fn items_of(db: &mut Db, session: i64) -> Result<Vec<ItemRow>> {
    let sql = "WITH item AS (
             SELECT t.*, i.at, m.fields,
                    coalesce(t.revision <> m.fields ->> 'revision',
                             m.updated > i.at AND m.fields ->> 'revision' > 1, false) AS changed
             FROM injections i JOIN injected_items t ON t.injection = i.seq
             LEFT JOIN memories m ON m.seq = t.memory WHERE i.session = ?)
         SELECT *, iif(changed, (
                 SELECT snapshot FROM revisions r WHERE r.memory = item.memory
                   AND coalesce(r.revision = item.revision, snapshot ->> 'updated' <= item.at)
                 ORDER BY r.revision DESC LIMIT 1), NULL) AS earlier
         FROM item ORDER BY injection, place";
    db.all(sql, params![session]).await
}

/// An injection's `seq`, session id, time and receipt.
type Exported = (i64, String, i64, Json<Receipt>);

/// Returns the next page of injections to export, from one project or from all. The words of
/// notices are left out, since they may quote what the export does not hold.
pub async fn receipts(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<Exported>> {
    let sql = "SELECT i.seq, s.id, i.at, json_object(
             'eventId', event_id, 'moment', moment, 'cached', json(iif(cached, 'true', 'false')),
             'tokens', i.tokens, 'items', json((
                 SELECT json_group_array(json_object('id', id, 'tier', tier, 'reason', reason,
                                                     'tokens', tokens, 'hit', hit,
                                                     'revision', revision) ORDER BY place)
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
    /// Its items' reasons and words.
    pub texts: String,
}

/// Returns the injections of a session.
pub async fn traces(db: &mut Db, session_id: &str) -> Result<Vec<InjectionRow>> {
    let sql = "SELECT i.seq, i.at, s.id AS session_id,
                coalesce(e.project_id, s.project_id) AS project_id,
                (SELECT coalesce(group_concat(concat_ws(char(10), reason, text), char(10)), '')
                 FROM injected_items WHERE injection = i.seq) AS texts
         FROM injections i JOIN sessions s ON s.seq = i.session
         LEFT JOIN events e ON e.seq = i.event
         WHERE s.id = ?";
    db.all(sql, params![session_id]).await
}

/// Erases the words of the notices that were given to the sessions which have worked in these
/// projects, or with `None` to all sessions. Without its event, an injection may be of any project.
pub async fn erase_texts(db: &mut Db, projects: Option<&[&String]>) -> Result<()> {
    let sql = "UPDATE injected_items SET text = NULL WHERE text IS NOT NULL
           AND (?1 IS NULL OR injection IN (
             SELECT seq FROM injections JOIN placements USING (session)
             WHERE event IS NULL OR placed_in IN (SELECT value FROM json_each(?1))))";
    db.run(sql, params![projects.map(Json)]).await.map(drop)
}

/// Deletes the record of an injection.
pub async fn remove(db: &mut Db, seq: i64) -> Result<()> {
    db.run("DELETE FROM injections WHERE seq = ?", params![seq]).await.map(drop)
}
