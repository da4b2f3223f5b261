//! Writes the line that tells the person what was recalled or saved. The model never sees it.

use ctxmgr_core::api::{Captured, Kind, Memory};
use ctxmgr_core::catalogue;
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::settings::SHOW_NOTICES;
use ctxmgr_core::text::{one_line, printable};

use super::{Briefing, STATE_ID};
use crate::error::Result;
use crate::store::sessions::SessionRow;
use crate::store::{Db, Visibility, events, memories};

const MAX_NAMED: usize = 2;
const TITLE_CHARS: usize = 50;

/// Describes a hook's answer, once that is complete.
pub async fn add_to(
    captured: &mut Captured,
    briefing: &Briefing,
    session: &SessionRow,
    event: &Event,
) -> Result<()> {
    let may_save = match &event.body {
        Body::ToolEnd(call) => catalogue::is_own_tool(&call.tool),
        Body::Prompt { .. } | Body::Stop { .. } => event.subagent.is_none(),
        _ => false,
    };
    if (!may_save && captured.receipt.is_none())
        || !briefing.services.settings().is_on(&SHOW_NOTICES)
    {
        return Ok(());
    }
    let mut db = briefing.services.store.read().await?;
    let mut recalled = Vec::new();
    for given in captured.receipt.iter().flat_map(|receipt| &receipt.items) {
        match memories::by_id(&mut db, &Visibility::Everything, &given.id).await? {
            Some(row) => recalled.push(name(&row.memory)),
            None if is_recollection(&given.id) => recalled.push(given.reason.clone()),
            None => {}
        }
    }
    let saved = if may_save { saved(&mut db, session, event).await? } else { Vec::new() };
    let clauses = [("recalled", recalled), ("saved", saved.iter().map(name).collect())];
    let mut clauses: Vec<String> =
        clauses.iter().filter_map(|(verb, names)| clause(verb, names)).collect();
    clauses.extend(saved.iter().take(MAX_NAMED).filter_map(undoing));
    captured.notice =
        (!clauses.is_empty()).then(|| printable(&format!("ContextManager {}", clauses.join("; "))));
    Ok(())
}

/// Returns whether an item that is no memory counts as recalled. Mail, alerts and news of other
/// agents do not.
fn is_recollection(id: &str) -> bool {
    #[rustfmt::skip]
    const IDS: [&str; 8] = [
        STATE_ID, "unfinished-work", "finished-tasks", "recap", "custom-instruction", "goals",
        "conventions", "key-files",
    ];
    IDS.contains(&id)
}

fn name(memory: &Memory) -> String {
    let waits = if memory.is_proposed_rule() { " for review" } else { "" };
    format!("\"{}\"{waits}", one_line(&memory.title, TITLE_CHARS))
}

/// Says how the person can take back what an agent has saved.
fn undoing(memory: &Memory) -> Option<String> {
    let command = match memory.revision {
        _ if memory.is_proposed_rule() || memory.kind == Kind::Fix => return None,
        1 => "remove",
        _ => "history",
    };
    Some(format!("to undo, `ctxmgr card {command} {}`", memory.id))
}

fn clause(verb: &str, names: &[String]) -> Option<String> {
    let more = match names.len().saturating_sub(MAX_NAMED) {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let named = names[..names.len().min(MAX_NAMED)].join(", ");
    (!names.is_empty()).then(|| format!("{verb} {named}{more}"))
}

/// Returns the memories that this event saved. A turn's own observation is left out.
async fn saved(db: &mut Db, session: &SessionRow, event: &Event) -> Result<Vec<Memory>> {
    let before = |earlier: Vec<Event>| {
        let mut earlier =
            earlier.into_iter().filter(|other| other.id != event.id && other.at <= event.at);
        earlier.next().map_or(session.started_at, |other| other.at)
    };
    let (since, is_wanted): (i64, fn(&Memory) -> bool) = match event.body {
        Body::Prompt { .. } => (event.at, Memory::is_proposed_rule),
        Body::Stop { .. } => {
            let mut seen = 0;
            let talk = events::latest_talk_back_to(db, session.seq, event.at, |_| {
                seen += 1;
                seen == 2
            })
            .await?;
            (before(talk), |memory| memory.kind == Kind::Fix)
        }
        _ => (before(events::latest_steps(db, session.seq).await?), |memory| {
            memory.kind.is_curated() && memory.kind != Kind::Fix
        }),
    };
    let mut saved = memories::changed_in_session(db, &session.id, since).await?;
    saved.retain(is_wanted);
    Ok(saved)
}
