//! The pages that list sessions and show the history of one.

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::{Error, hosts};

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;

const PAGE: u32 = 50;
const STORY: u32 = 200;
const SHOWN_INJECTIONS: usize = 100;

#[derive(Template)]
#[template(path = "dashboard/sessions.html")]
struct Page<'a> {
    shell: Shell<'a>,
    sessions: Vec<Session>,
    /// The number of sessions without a project, when the page is about one project.
    pending: usize,
    offset: u32,
    has_more: bool,
}

#[derive(Template)]
#[template(path = "dashboard/session.html")]
struct One<'a> {
    shell: Shell<'a>,
    session: Session,
    steps: Vec<Step>,
    history: HistoryMatches,
    given: Explanation,
}

enum Step {
    Entry(TimelineEntry),
    Turn(Box<Memory>),
}

impl Step {
    fn at(&self) -> i64 {
        match self {
            Self::Entry(entry) => entry.timestamp.millis(),
            Self::Turn(memory) => memory.created,
        }
    }
}

/// Returns the parts of a snapshot that are not empty.
fn parts(work: &Work) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
    let parts = [
        ("Blocked by", &work.blockers),
        ("Next", &work.next_steps),
        ("Done", &work.done),
        ("Files", &work.key_files),
        ("Commands that worked", &work.commands),
    ];
    parts.into_iter().filter(|(_, lines)| !lines.is_empty())
}

/// Shows one page of the sessions that pass the filters.
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/sessions").await?;
    let offset = request.parsed("offset").unwrap_or(0);
    let list = ListSessions {
        project: request.project(),
        status: request.parsed("status"),
        origin: request.filled("origin"),
        limit: Some(PAGE + 1),
        offset,
        only_session: None,
    };
    let mut sessions = request.run(&list).await?.sessions;
    let has_more = sessions.len() > PAGE as usize;
    sessions.truncate(PAGE as usize);
    let unbound = ListSessions { status: Some(SessionStatus::Pending), ..Default::default() };
    let pending = if list.project.is_some() { request.run(&unbound).await?.count } else { 0 };
    render(Page { shell, sessions, pending, offset, has_more })
}

/// Shows a session's timeline, turns and injections. Fails if there is no such session.
pub async fn session(request: PageRequest) -> Outcome {
    let shell = request.shell("/sessions").await?;
    let id = Some(request.text("id").to_owned());
    let named = ListSessions { only_session: id.clone(), ..Default::default() };
    let gone =
        || request.fail(Error::not_found("there is no such session", "It may be forgotten."));
    let session = request.run(&named).await?.sessions.pop().ok_or_else(gone)?;
    let query = QueryHistory { session_id: id.clone(), limit: Some(STORY), ..Default::default() };
    let mut history = request.run(&query).await?;
    let turns = Browse {
        session_id: id.clone(),
        kinds: vec![Kind::Observation],
        limit: Some(STORY),
        ..Browse::default()
    };
    let turns = request.run(&turns).await?.memories.into_iter();
    let turns = turns.map(|found| Step::Turn(Box::new(found.card)));
    let mut steps: Vec<Step> = turns.chain(history.timeline.drain(..).map(Step::Entry)).collect();
    steps.sort_by_key(|step| std::cmp::Reverse(step.at()));
    steps.truncate(STORY as usize);
    let mut given = request.run(&Explain { project: None, session_id: id }).await?;
    given.injections.reverse();
    given.injections.truncate(SHOWN_INJECTIONS);
    render(One { shell, session, steps, history, given })
}

/// Binds, dismisses or forgets a session.
pub async fn act(request: PageRequest) -> Outcome {
    let session_id = request.text("id").to_owned();
    match request.text("action") {
        "bind" => {
            let project = request.filled("to");
            let project =
                project.ok_or_else(|| request.refuse("no project is chosen", "Choose one."))?;
            let change = request.run(&BindSession { session_id, project }).await?;
            let name = change.session.project_name.unwrap_or_default();
            Ok(request.done(&match change.moved_captures {
                0 => format!("Its next events go to {name}."),
                moved => format!("Bound to {name}, with {}.", moved.counted("event", "events")),
            }))
        }
        "dismiss" => {
            request.run(&DismissSession { session_id }).await?;
            Ok(request.done("Dismissed. Binding it undoes this."))
        }
        "forget" => {
            let erased =
                request.run(&Forget { session_id: Some(session_id), ..Forget::default() }).await?;
            Ok(request.done_at(&request.to("/sessions"), &erased.message))
        }
        _ => Err(request.unknown_action()),
    }
}
