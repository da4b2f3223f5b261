//! Keeps a plan that the person accepted, as an observation that can be searched.

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::hosts::prompt;
use ctxmgr_core::ids;
use ctxmgr_core::text::one_line;

use crate::app::App;
use crate::fault::Result;
use crate::forget::Subject;
use crate::language::{self, Shape};
use crate::store::sessions::SessionRow;
use crate::store::{Db, Tx, events, memories};

pub const CATEGORY: &str = "plan";

fn accepted(db: &mut Db, session: &SessionRow, event: &Event) -> Result<Option<String>> {
    Ok(match &event.body {
        _ if event.subagent.is_some() => None,
        Body::ToolEnd(call) => match activity::action(call) {
            Some(Action::Plan(plan)) => Some(plan),
            _ => None,
        },
        Body::Prompt { text } => {
            let is_earlier = |other: &Event| other.id != event.id && other.subagent.is_none();
            let talk = events::latest_talk_back_to(db, session.seq, event.at, is_earlier)?;
            let reply = match talk.last().map(|previous| &previous.body) {
                Some(Body::Stop { turn, .. }) => turn.response.as_str(),
                _ => "",
            };
            prompt::accepted_plan(&event.origin, &prompt::read(&event.origin, text).words, reply)
        }
        _ => None,
    })
}

/// Does nothing for an event that accepts no plan.
pub fn keep_accepted(app: &App, tx: &mut Tx, session: &SessionRow, event: &Event) -> Result<()> {
    let (Some(plan), at) = (accepted(tx, session, event)?, event.at) else { return Ok(()) };
    let memory = Memory {
        id: ids::short(),
        kind: Kind::Observation,
        title: title(&plan),
        category: CATEGORY.to_owned(),
        content: plan,
        created: at,
        updated: at,
        details: [("startedAt".to_owned(), at.into())].into_iter().collect(),
        origin: session.origin.clone(),
        session_id: Some(session.id.clone()),
        branch: session.branch.clone(),
        ..Memory::default()
    };
    let project = session.project_id.as_deref();
    if !app.tombstones.cover(&Subject::memory(project, &memory)) {
        memories::insert(tx, project, &memory)?;
    }
    Ok(())
}

/// The first heading or sentence that names a subject.
fn title(plan: &str) -> String {
    let generic = language::subject("plan implementation summary context overview goal steps");
    let parts = language::parts(plan);
    let lines = parts.iter().filter(|part| part.shape != Shape::Code).map(|part| part.plain());
    let mut named =
        lines.filter(|line| language::subject(line).iter().any(|stem| !generic.contains(stem)));
    let line = named.next().unwrap_or_else(|| plan.to_owned());
    one_line(line.strip_prefix("Plan:").unwrap_or(&line), 120)
}

/// The plan in `chars` characters: whole, or else its headings and the starts of its steps.
pub fn outline(plan: &str, chars: usize) -> String {
    let parts = language::parts(plan);
    let is_indented = |start: usize| plan[..start].ends_with([' ', '\t']);
    let depth = |part: &language::Part| match part.shape {
        Shape::Heading => 0,
        Shape::Item if !is_indented(part.span.start) => 1,
        Shape::Item | Shape::Sentence if part.starts_line => 2,
        Shape::Item | Shape::Sentence | Shape::TableRow => 3,
        Shape::Code => 4,
    };
    let down_to = |deepest: usize| {
        let kept = parts.iter().filter(|part| depth(part) <= deepest);
        let lines = kept
            .map(|part| format!("{}{}", if part.starts_line { "| " } else { "" }, part.plain()));
        lines.collect::<Vec<_>>().join(" ")
    };
    let fitting = (1..=4).rev().map(down_to).find(|text| text.chars().count() <= chars);
    let headings = || Some(down_to(0)).filter(|text| text.len() > chars / 4);
    let text =
        fitting.filter(|text| !text.is_empty()).or_else(headings).unwrap_or_else(|| down_to(2));
    one_line(text.trim_start_matches("| "), chars)
}
