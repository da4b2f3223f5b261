//! Mail between agents. Triggers keep each session's count of queued messages.

use ctxmgr_core::time;
use sqlx::FromRow;

use super::sql::{Queries, params};
use super::{Db, Tx, Visibility};
use crate::error::Result;
use crate::policy::Admitted;

/// A stored message between agents.
#[derive(Clone, Debug, FromRow)]
pub struct MessageRow {
    pub seq: i64,
    pub id: String,
    /// The `seq` of the recipient's session.
    pub recipient: i64,
    pub recipient_id: String,
    pub recipient_project: Option<String>,
    pub sender_id: Option<String>,
    pub sender_origin: String,
    pub sender_project: Option<String>,
    /// The length of the chain of messages that led to this one.
    pub hops: i64,
    pub sent_at: i64,
    pub delivered_at: Option<i64>,
    pub text: String,
}

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT m.*, s.id AS recipient_id, s.project_id AS recipient_project
             FROM messages m JOIN sessions s ON s.seq = m.recipient ",
            $rest
        )
    };
}

/// A message on its way into the store. The fields mean what they do in [`MessageRow`].
pub struct NewMessage {
    pub id: String,
    pub recipient: i64,
    pub sender_id: Option<String>,
    pub sender_origin: String,
    pub sender_project: Option<String>,
    pub hops: i64,
    pub text: Admitted<String>,
}

/// Queues a message, sent now.
pub async fn insert(tx: &mut Tx, message: &NewMessage) -> Result<()> {
    let NewMessage { id, recipient, sender_id, sender_origin, sender_project, hops, text } =
        message;
    tx.changes.mail = true;
    let sql = "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, ?)";
    let values =
        params![id, recipient, sender_id, sender_origin, sender_project, hops, time::now(), **text];
    tx.run(sql, values).await.map(drop)
}

/// Returns the message with this id.
pub async fn get(db: &mut Db, id: &str) -> Result<Option<MessageRow>> {
    db.first(select!("WHERE m.id = ?"), params![id]).await
}

/// Returns an agent's undelivered messages, oldest first. Those with too many hops are held for a
/// person, and left out.
pub async fn due(db: &mut Db, recipient: i64, max_hops: i64) -> Result<Vec<MessageRow>> {
    let sql = select!("WHERE recipient = ? AND delivered_at IS NULL AND hops <= ? ORDER BY m.seq");
    db.all(sql, params![recipient, max_hops]).await
}

/// Returns the messages that the visible agents, or one of them, sent or were sent, newest first.
pub async fn list(
    db: &mut Db,
    visibility: &Visibility,
    agent: Option<&str>,
    limit: u32,
) -> Result<Vec<MessageRow>> {
    let (everything, project) = visibility.binds();
    let sql = select!(
        "WHERE (?1 OR ?2 IN (s.project_id, sender_project))
         AND (?3 IS NULL OR ?3 IN (s.id, sender_id))
         ORDER BY m.seq DESC LIMIT ?4"
    );
    db.all(sql, params![everything, project, agent, limit]).await
}

/// Returns the messages from one sender to one recipient, newest first.
pub async fn between(
    db: &mut Db,
    sender: Option<&str>,
    recipient: i64,
    limit: u32,
) -> Result<Vec<MessageRow>> {
    let sql = select!("WHERE sender_id IS ? AND recipient = ? ORDER BY m.seq DESC LIMIT ?");
    db.all(sql, params![sender, recipient, limit]).await
}

/// Records a message's delivery and returns its hops, or `None` if it was delivered before.
pub async fn mark_delivered(db: &mut Db, id: &str, recipient: i64, at: i64) -> Result<Option<i64>> {
    let sql = "UPDATE messages SET delivered_at = ? WHERE id = ? AND recipient = ?
         AND delivered_at IS NULL
         RETURNING hops";
    Ok(db.column(sql, params![at, id, recipient]).await?.pop())
}

/// Makes each message that waits for the recipient start a new chain. This is done when a person
/// has spoken to the recipient.
pub async fn restart_chains(db: &mut Db, recipient: i64) -> Result<()> {
    let sql =
        "UPDATE messages SET hops = min(hops, 1) WHERE recipient = ? AND delivered_at IS NULL";
    db.run(sql, params![recipient]).await.map(drop)
}

/// Returns the next page of messages, whose `seq` is above `after`.
pub async fn page(db: &mut Db, after: i64) -> Result<Vec<MessageRow>> {
    db.all(select!("WHERE m.seq > ? ORDER BY m.seq LIMIT 200"), params![after]).await
}

/// Deletes the message with this `seq`.
pub async fn remove(db: &mut Db, seq: i64) -> Result<()> {
    db.run("DELETE FROM messages WHERE seq = ?", params![seq]).await.map(drop)
}
