//! Mail between agents. Triggers keep each session's count of queued messages.

use super::{Db, Reach};
use crate::fault::Result;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct MessageRow {
    pub seq: i64,
    pub id: String,
    pub recipient: i64,
    pub recipient_id: String,
    pub recipient_project: Option<String>,
    pub sender_id: Option<String>,
    pub sender_origin: String,
    pub sender_project: Option<String>,
    pub hops: i64,
    pub sent_at: i64,
    pub delivered_at: Option<i64>,
    pub text: String,
}

macro_rules! select {
    ($rest:literal) => {
        sqlx::query_as(concat!(
            "SELECT m.*, s.id AS recipient_id, s.project_id AS recipient_project
             FROM messages m JOIN sessions s ON s.seq = m.recipient ",
            $rest
        ))
    };
}

pub async fn insert(db: &mut Db, message: &MessageRow) -> Result<()> {
    sqlx::query("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, ?)")
        .bind(&message.id)
        .bind(message.recipient)
        .bind(&message.sender_id)
        .bind(&message.sender_origin)
        .bind(&message.sender_project)
        .bind(message.hops)
        .bind(message.sent_at)
        .bind(&message.text)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn get(db: &mut Db, id: &str) -> Result<Option<MessageRow>> {
    Ok(select!("WHERE m.id = ?").bind(id).fetch_optional(db).await?)
}

/// Oldest first, without those that are held for a person.
pub async fn due(db: &mut Db, recipient: i64, most_hops: i64) -> Result<Vec<MessageRow>> {
    let query =
        select!("WHERE recipient = ? AND delivered_at IS NULL AND hops <= ? ORDER BY m.seq");
    Ok(query.bind(recipient).bind(most_hops).fetch_all(db).await?)
}

/// Newest first: those that a project's agents sent or were sent, or one agent's.
pub async fn list(
    db: &mut Db,
    reach: &Reach,
    agent: Option<&str>,
    limit: u32,
) -> Result<Vec<MessageRow>> {
    let (everything, project) = reach.binds();
    let query = select!(
        "WHERE (?1 OR ?2 IN (s.project_id, sender_project)) AND (?3 IS NULL OR ?3 IN (s.id, sender_id))
         ORDER BY m.seq DESC LIMIT ?4"
    );
    Ok(query.bind(everything).bind(project).bind(agent).bind(limit).fetch_all(db).await?)
}

/// Newest first.
pub async fn between(
    db: &mut Db,
    sender: Option<&str>,
    recipient: i64,
    limit: u32,
) -> Result<Vec<MessageRow>> {
    let query = select!("WHERE sender_id IS ? AND recipient = ? ORDER BY m.seq DESC LIMIT ?");
    Ok(query.bind(sender).bind(recipient).bind(limit).fetch_all(db).await?)
}

/// Returns its hops, unless it was delivered before.
pub async fn mark_delivered(db: &mut Db, id: &str, recipient: i64, at: i64) -> Result<Option<i64>> {
    let query = sqlx::query_scalar(
        "UPDATE messages SET delivered_at = ? WHERE id = ? AND recipient = ? AND delivered_at IS NULL
         RETURNING hops",
    );
    Ok(query.bind(at).bind(id).bind(recipient).fetch_all(db).await?.pop())
}

/// A person has spoken to the recipient, so what waits for it starts a new chain.
pub async fn restart_chains(db: &mut Db, recipient: i64) -> Result<()> {
    let sql =
        "UPDATE messages SET hops = min(hops, 1) WHERE recipient = ? AND delivered_at IS NULL";
    sqlx::query(sql).bind(recipient).execute(db).await?;
    Ok(())
}

pub async fn page(db: &mut Db, after: i64) -> Result<Vec<MessageRow>> {
    Ok(select!("WHERE m.seq > ? ORDER BY m.seq LIMIT 200").bind(after).fetch_all(db).await?)
}

pub async fn remove(db: &mut Db, seq: i64) -> Result<()> {
    sqlx::query("DELETE FROM messages WHERE seq = ?").bind(seq).execute(db).await?;
    Ok(())
}
