//! Sends mail between agents, and reports what became of it.

use std::time::{Duration, Instant};

use ctxmgr_core::api::*;
use ctxmgr_core::limits::MAIL_BYTES;
use ctxmgr_core::time::{self, MINUTE};
use ctxmgr_core::{Error, ErrorKind, ids, text};

use super::agents::find;
use super::{Operations, Scope};
use crate::error::Result;
use crate::features::agents::mail::{self, PERSONAL_ORIGINS};
use crate::features::agents::{registry, wakeup};
use crate::store::agents::{self, AgentRow, Phase};
use crate::store::messages::{self, MessageRow, NewMessage};
use crate::store::{Db, Durability, Visibility};

/// One sender may send this many messages to one recipient in a minute.
const MAX_A_MINUTE: u32 = 20;
const MAX_QUEUED: i64 = 50;
/// The wait for a wake-up fits in the four seconds that an MCP call is given.
const WAKE_TIMEOUT: Duration = Duration::from_millis(2_500);
const POLL: Duration = Duration::from_millis(50);

/// Queues a message, and waits briefly to say whether it has woken its recipient. Fails if the
/// recipient is unknown, has stopped or has too much mail, or if the sender is kept out of capture.
pub async fn send(ops: &Operations, call: &Call, op: SendMessage) -> Result<Sent> {
    let give_up = Instant::now() + WAKE_TIMEOUT;
    // A call that is sent again finds its message.
    let id = ids::digest(&call.id)[..12].to_owned();
    let mut tx = ops.services.store.begin(Durability::Synced).await?;
    if messages::get(&mut tx, &id).await?.is_none() {
        let message = compose(ops, &mut tx, call, op, id.clone()).await?;
        messages::insert(&mut tx, &message).await?;
        ops.wakeups.clear_failure(message.recipient);
    }
    ops.services.store.commit(tx).await?;

    loop {
        let mut db = ops.services.store.read().await?;
        let erased = || Error::not_found("the message has just been forgotten", "Send it again.");
        let row = messages::get(&mut db, &id).await?.ok_or_else(erased)?;
        let recipient = agents::get(&mut db, &row.recipient_id).await?.unwrap_or_default();
        let is_waking = row.delivered_at.is_none()
            && row.hops <= mail::max_hops(&ops.services)
            && (recipient.session.phase == Some(Phase::Idle) || recipient.nudges > 0)
            && !wakeup::is_left_to_its_user(&recipient)
            && ops.wakeups.failure(row.recipient).is_none();
        if !is_waking || Instant::now() >= give_up {
            let Message { id, to, status, reason, .. } =
                mail::describe(&ops.wakeups, &mut db, row).await?;
            return Ok(Sent { id, session_id: to, status, reason });
        }
        drop(db);
        tokio::time::sleep(POLL).await;
    }
}

async fn compose(
    ops: &Operations,
    db: &mut Db,
    call: &Call,
    op: SendMessage,
    id: String,
) -> Result<NewMessage> {
    let scope = Scope::of(ops, db, call).await?;
    let project = scope.project(db, None).await?;
    let text = ops
        .services
        .gate()
        .message(text::printable(&op.message), &scope.provenance(project.as_ref()))?;
    check_size("the message, with its control characters replaced,", text.len(), MAIL_BYTES)?;
    let recipient = find(&scope, db, &op.session_id).await?;
    let mut sender = match &scope.session_id {
        Some(id) => agents::get(db, id).await?,
        None => agent_behind(db, &op.run_by).await?,
    };
    // A job that an agent started may report back to it, but does not pass for a person.
    let is_recipient = |agent: &mut AgentRow| agent.session.seq == recipient.session.seq;
    let is_own_job = scope.session_id.is_none() && sender.take_if(is_recipient).is_some();
    let sender_id =
        sender.as_ref().map(|sender| sender.session.id.clone()).or(scope.session_id.clone());
    admit(db, sender_id.as_deref(), &recipient).await?;
    let origin = text::one_line(&call.caller.origin, 60);
    let hops = match &sender {
        Some(sender) => sender.hops + 1,
        None if is_own_job => recipient.hops + 1,
        None if sender_id.is_none() && PERSONAL_ORIGINS.contains(&origin.as_str()) => 0,
        // It may be answering anything that the recipient sent.
        None => recipient.hops + 1,
    };
    let own_project = project.map(|project| project.id);
    Ok(NewMessage {
        id,
        recipient: recipient.session.seq,

        sender_id,
        sender_origin: origin,
        sender_project: sender.and_then(|sender| sender.session.project_id).or(own_project),
        hops,

        text,
    })
}

/// Finds the agent whose shell ran `ctxmgr send`, so that it cannot pass for a person that way.
async fn agent_behind(db: &mut Db, signs: &[String]) -> Result<Option<AgentRow>> {
    let live = registry::live(db, &Visibility::Everything).await?;
    Ok(signs.iter().find_map(|sign| {
        let fits = |agent: &&AgentRow| {
            agent.session.process.as_ref() == Some(sign) || agent.session.id == *sign
        };
        let mut fitting = live.iter().filter(fits);
        fitting.next().filter(|_| fitting.next().is_none()).cloned()
    }))
}

async fn admit(db: &mut Db, sender: Option<&str>, recipient: &AgentRow) -> Result<()> {
    let session = &recipient.session;
    let latest = messages::between(db, sender, session.seq, MAX_A_MINUTE).await?;
    let is_recent = |message: &&MessageRow| time::since(message.sent_at) < MINUTE;
    let (cause, hint) = if !recipient.is_live() {
        (
            "has stopped".to_owned(),
            "`ctxmgr agents` and orchestrator_list_agents show who is running.",
        )
    } else if sender == Some(&session.id) {
        ("is the sender".to_owned(), "Name another agent.")
    } else if session.queued_mail >= MAX_QUEUED {
        (format!("has {MAX_QUEUED} messages waiting"), "Wait until it has read them.")
    } else if latest.iter().filter(is_recent).count() == MAX_A_MINUTE as usize {
        (
            format!("has had {MAX_A_MINUTE} messages from you within a minute"),
            "Wait, and say more in one.",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Conflict, format!("not sent: agent {} {cause}", session.id), hint)
        .into())
}

/// Lists the latest messages of one agent or of a project.
pub async fn list(scope: &Scope<'_>, db: &mut Db, op: ListMessages) -> Result<MessageList> {
    let (visibility, agent) = match &op.session_id {
        Some(given) => (Visibility::Everything, Some(find(scope, db, given).await?.session.id)),
        None => (scope.visibility(db, op.project.as_deref()).await?, None),
    };
    let mut messages = Vec::new();
    for row in messages::list(db, &visibility, agent.as_deref(), op.limit.unwrap_or(25)).await? {
        messages.push(mail::describe(&scope.ops.wakeups, db, row).await?);
    }
    Ok(MessageList { messages })
}
