//! Composes what a hook is told. Each part gathers its items, and `compose` fits them into a
//! budget.

mod agents;
pub mod cache;
mod compose;
mod edited_lines;
mod excerpt;
mod handover;
mod injection;
pub mod leases;
mod notice;
mod precedent;
pub mod preview;
mod prompt;
mod receipt;
mod relevance;
mod tool_call;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::{Captured, Memory, Receipt};
use ctxmgr_core::client::hook_wait;
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::{hosts, recovery};

use crate::analysis::boilerplate::users_words;
use crate::error::Result;
use crate::features::agents::wakeup::Wakeups;
use crate::features::background::Background;
use crate::features::host_notes::Loaded;
use crate::features::tasks;
use crate::features::team::{self, Team};
use crate::search::SearchEngine;
use crate::services::Services;
use crate::store::sessions::SessionRow;
use crate::store::{Db, alerts, deliveries, events, memories, projects, story};
use compose::Item;
pub use handover::STATE_ID;
use injection::{Injection, Known};
use leases::Leases;
use prompt::Asked;

/// The id under which alerts are delivered.
pub const ALERT_ID: &str = "alert";

/// Answers hooks, from the features that have something to tell a session.
pub struct Briefing {
    pub services: Arc<Services>,
    pub search: Arc<SearchEngine>,
    pub team: Arc<Team>,
    pub wakeups: Arc<Wakeups>,
    pub background: Arc<Background>,
    pub leases: Leases,
}

/// The hook that is being answered.
#[derive(Clone, Copy)]
pub struct Hook<'a> {
    pub session: &'a SessionRow,
    pub event: &'a Event,
    /// How long it waits for its answer.
    pub wait: Duration,
}

impl Briefing {
    /// Returns all that the hook of an ingested event is to print. `is_kept` is false in a project
    /// that is excluded from capture, whose sessions are still given context.
    pub async fn answer(&self, hook: Hook<'_>, is_kept: bool) -> Result<Captured> {
        let Hook { session, event, wait } = hook;
        if let Some(project) = session.project_id.as_ref().filter(|_| is_opening(event)) {
            self.background.catch_up(project, Path::new(&event.cwd), wait / 8).await;
        }
        let mut captured = recall(self, hook, true).await?;
        tool_call::add_to(&mut captured, self, hook).await?;
        if is_kept {
            agents::add_to(&mut captured, self, session, event).await?;
        }
        notice::add_to(&mut captured, self, session, event).await?;
        // The shim may queue the receipt, and nothing of this event is to reach disk.
        if let (false, Some(receipt)) = (is_kept, &mut captured.receipt) {
            receipt.drop_quotes();
        }
        Ok(captured)
    }

    /// Works like [`Self::answer`] for an event that is yet to be stored. It leaves out what needs
    /// the writer, such as mail, which a later hook then brings.
    pub async fn answer_unstored(&self, hook: Hook<'_>) -> Result<Captured> {
        let Hook { session, event, .. } = hook;
        let mut captured = recall(self, hook, false).await?;
        tool_call::add_to(&mut captured, self, hook).await?;
        notice::add_to(&mut captured, self, session, event).await?;
        // The gate has yet to admit the event.
        captured.receipt.iter_mut().for_each(Receipt::drop_quotes);
        Ok(captured)
    }
}

/// Returns whether this is a start or a prompt of the session itself. A subagent has a context of
/// its own.
pub fn is_opening(event: &Event) -> bool {
    event.subagent.is_none()
        && matches!(event.body, Body::SessionStart { .. } | Body::Prompt { .. })
}

/// Returns what is due at a start, at a prompt or after a compaction, and any alerts.
async fn recall(briefing: &Briefing, hook: Hook<'_>, may_write: bool) -> Result<Captured> {
    let Hook { session, event, .. } = hook;
    if !hosts::hears(event) {
        return Ok(Captured::default());
    }
    let after_tool = matches!(event.body, Body::ToolEnd(_));
    let prompt = match &event.body {
        Body::Prompt { text } => Some(text.clone()),
        Body::ToolEnd(_) => unheard_prompt(briefing, session, event).await?,
        _ => None,
    };
    // Some hosts fire no start event after compacting, and may be in the middle of a turn.
    // A tool call may also have taken the session into another repository.
    let is_due = session.owed_state || session.moved || prompt.is_some();
    let briefs = is_opening(event) || (after_tool && is_due && event.subagent.is_none());
    let warns = session.owed_alerts && (briefs || after_tool);
    if !briefs && !warns {
        return Ok(Captured::default());
    }
    let _guard = match session.project_id.as_ref().filter(|_| briefs && may_write) {
        Some(project) => {
            let entered = team::enter(&briefing.team, project, Some(Path::new(&event.cwd))).await;
            entered.inspect_err(|error| briefing.services.report(error)).unwrap_or_default()
        }
        None => None,
    };
    let mut db = briefing.services.store.read().await?;
    let mut notices = Vec::new();
    if warns {
        let undelivered = alerts::undelivered(&mut db, session.seq).await?.into_iter();
        notices.extend(undelivered.map(|(seq, message)| {
            Item::notice(ALERT_ID, seq, "alert", &format!("Alert: {message}"))
        }));
    }
    let mut captured = Captured::default();
    let text = if briefs {
        // Past this, words alone must do, or the hook would give nothing at all.
        let timeout = hook_wait() * 2 / 3;
        let given = deliveries::given(&mut db, session.seq).await?;
        let moment = Moment { hook, prompt, given, timeout };
        let mut injection =
            brief(&briefing.search, &briefing.team, &mut db, moment, notices).await?;
        briefing.leases.claim(session.seq, &mut injection.items);
        captured.items = injection.keys();
        captured.receipt = receipt::of(event, &injection.items, &injection.text());
        injection.text()
    } else {
        briefing.leases.claim(session.seq, &mut notices);
        captured.items = notices.iter().map(|item| item.key.clone()).collect();
        captured.receipt = receipt::of(event, &notices, &compose::one_line(&notices));
        compose::one_line(&notices)
    };
    captured.context = Some(text).filter(|text| !text.is_empty());
    // With nothing to give, the confirmation still marks the state as delivered.
    if briefs
        && session.owed_state
        && captured.items.is_empty()
        && !briefing.leases.holds(session.seq)
    {
        captured.items.push(format!("{STATE_ID}@{}", session.compacted_at.unwrap_or_default()));
    }
    if matches!(&event.body, Body::SessionStart { source } if source != "compact") {
        let problem =
            briefing.services.queue.failure().or_else(|| recovery::loss(&briefing.services.home));
        let problem = problem.or_else(|| briefing.services.settings().problems.first().cloned());
        captured.warning = problem.map(|problem| format!("ContextManager: {problem}"));
    }
    Ok(captured)
}

/// Returns the turn's prompt at its first tool result, for a host whose prompt hook cannot add
/// context.
async fn unheard_prompt(
    briefing: &Briefing,
    session: &SessionRow,
    event: &Event,
) -> Result<Option<String>> {
    if (hosts::habits(&event.origin).hears)(&Body::Prompt { text: String::new() }) {
        return Ok(None);
    }
    let steps =
        events::latest_steps(&mut *briefing.services.store.read().await?, session.seq).await?;
    // Parallel calls are stored together, so only those before this one count.
    for step in steps.into_iter().skip_while(|step| step.id != event.id).skip(1) {
        match step.body {
            Body::Prompt { text } => return Ok(Some(text)),
            _ if hosts::hears(&step) => break,
            _ => {}
        }
    }
    Ok(None)
}

/// A start or a prompt at which a session is briefed.
struct Moment<'a> {
    hook: Hook<'a>,
    prompt: Option<String>,
    /// The keys of the items that the session has been given.
    given: HashSet<String>,
    /// How long the search may wait for the embedding model.
    timeout: Duration,
}

/// Returns what a session is told at one moment, after the items in `first`. It records nothing.
async fn brief(
    search: &SearchEngine,
    team: &Team,
    db: &mut Db,
    Moment { hook: Hook { session, event, wait }, prompt, given, timeout }: Moment<'_>,
    mut first: Vec<Item>,
) -> Result<Injection> {
    let project = projects::by_id(db, session.project_id.as_deref()).await?;
    let known = Known {
        given,
        loaded: Loaded::by(db, session.project_id.as_deref(), &event.origin).await?,
    };
    let request = prompt.as_deref().and_then(|text| tasks::request(&event.origin, text));
    let words = users_words(&event.origin, prompt.as_deref().unwrap_or_default());
    let asked = (request.as_ref()).map(|request| Asked {
        text: &words,
        request,
        session,
        timeout,
        git_timeout: wait / 4,
        loaded: &known.loaded,
    });
    let folder = Some(Path::new(&event.cwd));
    let mut injection =
        Injection::choose(search, db, project.as_ref(), folder, asked, &known).await?;
    let mut last = Vec::new();
    if project.as_ref().is_none_or(|project| project.profile.context_enabled) {
        if let Some(project) = &project {
            let is_start = matches!(event.body, Body::SessionStart { .. });
            let notice = team::notice(team, db, project, Path::new(&event.cwd), is_start).await?;
            last.extend(
                notice.map(|(cards, text)| Item::notice("team", cards as i64, "team cards", &text)),
            );
            if let Some(request) = &request {
                let is_first = story::talk(db, session, 2).await?.len() < 2;
                first.extend(
                    handover::recap_for(db, &project.id, request, is_first, event.at).await?,
                );
            }
            if let Body::Prompt { .. } = event.body {
                last.extend(request_to_save(db, session, event).await?);
            }
            if let Body::SessionStart { source } = &event.body
                && !matches!(&**source, "compact" | "resume" | "fork")
            {
                last.extend(handover::earlier_work(db, &project.id, Some(&session.id)).await?);
            }
        }
        if session.owed_state {
            first.extend(handover::own_state(db, session).await?);
            // Ahead of the rest, which a later prompt can still bring if there is no room now.
            first.extend(handover::knowledge_index(db, session, &injection.items).await?);
        }
    }
    last.retain(|item| !known.given.contains(&item.key));
    injection.surround(first, last);
    Ok(injection)
}

/// Returns a line that asks the agent to save a rule, if the prompt seems to state a new one. The
/// agent can judge that better than cue words do.
async fn request_to_save(
    db: &mut Db,
    session: &SessionRow,
    prompt: &Event,
) -> Result<Option<Item>> {
    let changed = memories::changed_in_session(db, &session.id, prompt.at).await?;
    let text = "If the user has just stated a lasting rule, save it with ContextManager's `ctx` tool \
        (mode learn, learnType convention).";
    let is_asked = changed.iter().any(Memory::is_proposed_rule);
    Ok(is_asked.then(|| Item::notice("save-rule", prompt.at, "the prompt may state a rule", text)))
}
