//! Erases mail, and what agents and their users said of their work.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::error::Result;
use crate::policy::collect_strings;
use crate::policy::{Class, Descriptor, Tombstone};
use crate::store::{Db, agents, messages};

/// Erases the messages and these sessions' metadata fields that a tombstone covers, and counts them.
/// `is_touched` says whether a session has lost events, so that its task is worked out anew.
pub async fn sweep(
    db: &mut Db,
    tombstone: &Tombstone,
    sessions: &BTreeSet<String>,
    is_touched: impl Fn(&str) -> bool,
) -> Result<u64> {
    let mut count = sweep_messages(db, tombstone).await?;
    for session in sessions {
        if let Some(row) = agents::get(db, session).await? {
            let covers = |class, at, key: &str, value: &Value| {
                let mut texts = vec![key];
                collect_strings(value, &mut texts);
                tombstone.covers(&Descriptor { class, at, texts, ..row.session.descriptor() })
            };
            let mut agent = row.clone();
            agent.meta.retain(|key, value| !covers(Class::History, row.meta_at, key, value));
            let terminal = (agent.declared_terminal)
                .take_if(|terminal| covers(Class::History, row.meta_at, "", &json!(terminal)));
            let lost = row.meta.len() - agent.meta.len() + usize::from(terminal.is_some());
            // The task is only a copy of what the session's events say, so it is not counted.
            if is_touched(&row.session.id) {
                agent.update_task(db).await?;
            }
            if covers(Class::Talk, agent.task_at, &agent.task, &Value::Null) {
                agent.task.clear();
            }
            if lost > 0 || agent.task != row.task {
                agents::save(db, &agent).await?;
                count += lost as u64;
            }
        }
    }
    Ok(count)
}

/// Erases covered messages. A message belongs to both its sender and its recipient.
async fn sweep_messages(db: &mut Db, tombstone: &Tombstone) -> Result<u64> {
    let (mut after, mut count) = (0, 0);
    while let rows @ [.., last] = &messages::page(db, after).await?[..] {
        after = last.seq;
        for row in rows {
            let covers = |session: &str, project: &Option<String>| {
                tombstone.covers(&Descriptor {
                    id: Some(&row.id),
                    project: project.as_deref(),
                    session: Some(session),
                    texts: vec![&row.text],
                    ..Descriptor::new(Class::History, row.sent_at)
                })
            };
            if covers(&row.recipient_id, &row.recipient_project)
                || row.sender_id.as_ref().is_some_and(|sender| covers(sender, &row.sender_project))
            {
                messages::remove(db, row.seq).await?;
                count += 1;
            }
        }
    }
    Ok(count)
}
