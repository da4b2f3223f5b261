//! The page that lists sessions by their tasks, and the actions on a session.

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::hosts;

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;
use super::work;

const PAGE: u32 = 25;
/// A session is listed with this many of its latest tasks.
const LISTED_TASKS: usize = 3;

#[derive(Template)]
#[template(path = "dashboard/sessions.html")]
struct Page<'a> {
    shell: Shell<'a>,
    sessions: Vec<Session>,
    tasks: Vec<Task>,
    /// The number of sessions without a project, when the page is about one project.
    pending: usize,
    offset: u32,
    has_more: bool,
}

impl Page<'_> {
    fn days(&self) -> Vec<(String, &[Session])> {
        work::by_day(&self.sessions, |session| session.last_activity_at)
    }

    fn tasks_of(&self, session: &Session) -> Vec<&Task> {
        self.tasks.iter().filter(|task| task.session_id == session.session_id).collect()
    }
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
        with_tasks: true,
    };
    let SessionList { mut sessions, tasks, .. } = request.run(&list).await?;
    let has_more = sessions.len() > PAGE as usize;
    sessions.truncate(PAGE as usize);
    let unbound = ListSessions { status: Some(SessionStatus::Pending), ..Default::default() };
    let pending = if list.project.is_some() { request.run(&unbound).await?.count } else { 0 };
    render(Page { shell, sessions, tasks, pending, offset, has_more })
}

/// Binds or dismisses a session, or marks its work as done.
pub async fn act(request: PageRequest) -> Outcome {
    let session_id = request.text("id").to_owned();
    match request.text("action") {
        "bind" => {
            let project = request.filled("to");
            let project =
                project.ok_or_else(|| request.refuse("no project is chosen", "Choose one."))?;
            let change = request.run(&BindSession { session_id, project }).await?;
            let name = change.session.project_name.unwrap_or_default();
            Ok(request.done(&match (change.left, change.moved_captures) {
                (Some(left), _) => {
                    format!("Its next work goes to {name}. Its work so far stays in {left}.")
                }
                (None, 0) => format!("Its next work goes to {name}."),
                (None, held) => {
                    format!("Bound to {name}, with {}.", held.counted("event", "events"))
                }
            }))
        }
        "dismiss" => {
            request.run(&DismissSession { session_id }).await?;
            Ok(request.done("Dismissed. Binding it undoes this."))
        }
        "done" => {
            request.run(&MarkDone { session_id, undo: false }).await?;
            Ok(request.done("Marked done. New sessions are not offered its work."))
        }
        "reopen" => {
            request.run(&MarkDone { session_id, undo: true }).await?;
            Ok(request.done("Its work is open again."))
        }
        _ => Err(request.unknown_action()),
    }
}
