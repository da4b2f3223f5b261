//! The pages that show one memory with its history, edit it and make a new one.

use askama::Template;
use axum::response::Response;
use ctxmgr_core::api::*;
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::{Error, ErrorKind};
use serde_json::json;

use super::markdown;
use super::request::{self, Outcome, PageRequest, Shell};
use super::show::*;

const SHOWN_REVISIONS: usize = 50;

#[derive(Template)]
#[template(path = "dashboard/memory.html")]
struct Page<'a> {
    shell: Shell<'a>,
    found: Found,
    /// The earlier revisions, without the current one.
    revisions: Vec<Memory>,
}

impl Page<'_> {
    /// Returns the fields that only its kind has. A snapshot's are all in its content.
    fn details(&self) -> Vec<(String, String)> {
        let memory = &self.found.card;
        let details = memory.details.iter().filter(|_| memory.kind != Kind::Snapshot);
        let details = details.map(|(name, value)| (name.in_words(), readable(value)));
        details.filter(|(_, text)| !text.is_empty() && *text != memory.title).collect()
    }
}

#[derive(Template)]
#[template(path = "dashboard/editor.html")]
struct Editor<'a> {
    shell: Shell<'a>,
    memory: Memory,
    folders: Vec<Label>,
}

async fn named(visit: &PageRequest) -> Outcome<Found> {
    visit.run(&GetMemory { id: Some(visit.text("id").into()), ..GetMemory::default() }).await
}

/// Shows a memory with its latest revisions.
pub async fn page(visit: PageRequest) -> Outcome {
    let (shell, found) = (visit.shell("/knowledge").await?, named(&visit).await?);
    let history = visit.run(&MemoryHistory { id: found.card.id.clone(), project: None }).await?;
    let revisions = history.revisions.into_iter().skip(1).take(SHOWN_REVISIONS).collect();
    request::page(Page { shell, found, revisions })
}

async fn edit(visit: &PageRequest, project: Option<String>, memory: Memory) -> Outcome {
    let folders = visit.run(&ListLabels { project }).await?.folders;
    request::page(Editor { shell: visit.shell("/knowledge").await?, memory, folders })
}

/// Shows the form that edits a memory.
pub async fn editor(visit: PageRequest) -> Outcome {
    let Found { project_id, card, .. } = named(&visit).await?;
    edit(&visit, project_id, card).await
}

/// Shows the form for a new memory.
pub async fn blank(visit: PageRequest) -> Outcome {
    edit(&visit, visit.project(), Memory::default()).await
}

/// Saves, confirms or restores a memory. It asks first if a save would overwrite a newer text.
pub async fn change(visit: PageRequest) -> Outcome {
    let id = visit.text("id").to_owned();
    let base = EditMemory { id, based_on: visit.parsed("revision"), ..EditMemory::default() };
    let (edit, notice) = match visit.text("action") {
        "save" => {
            let current = named(&visit).await?.card;
            if base.based_on.is_some_and(|revision| revision != current.revision)
                && let Some(asking) = ask_to_overwrite(&visit, &current)
            {
                return Ok(asking);
            }
            let content = current.content.replace("\r\n", "\n");
            let edit = EditMemory {
                title: visit.sent("title"),
                // Saving the content says that it still holds, which filing or tagging does not.
                content: visit.sent("content").filter(|typed| *typed != content),
                category: visit.sent("category"),
                tags: visit.sent("tags").map(|tags| vec![tags]),
                folder: visit.sent("folder"),
                confidence: visit.parsed("confidence"),
                flags: flags(&visit),
                ..base
            };
            (edit, "Saved.")
        }
        "confirm" => {
            let content = Some(named(&visit).await?.card.content);
            (EditMemory { content, ..base }, "It now stands for the code as it is.")
        }
        "restore" => {
            let unnamed = || visit.refuse("the form names no revision", "Reload the page.");
            let restore = Some(visit.parsed("restore").ok_or_else(unnamed)?);
            (EditMemory { restore, ..base }, "Restored.")
        }
        _ => return Err(visit.unknown_action()),
    };
    let edited = visit.run(&edit).await?;
    let notice = format!("{notice} {}", edited.team_problem.unwrap_or_default());
    Ok(visit.done_at(&visit.to_item("/knowledge/memory", &edit.id), &notice))
}

fn ask_to_overwrite(visit: &PageRequest, current: &Memory) -> Option<Response> {
    let question = "This memory has been changed since you began. Save your text over the \
                    other, which stays in the history?";
    visit.ask(question, "Save mine", json!({"revision": current.revision}))
}

/// Returns only the flags that the user has switched, since another may have changed without a new
/// revision.
fn flags(visit: &PageRequest) -> Flags {
    let ticked = |name| {
        let was_ticked = visit.all("was").any(|flag| flag == name);
        Some(visit.filled(name).is_some()).filter(|is_ticked| *is_ticked != was_ticked)
    };
    Flags { pinned: ticked("pinned"), is_global: ticked("global"), ..Flags::default() }
}

/// Saves a new memory of the form's kind. Fails without a project, or if the title is taken.
pub async fn create(visit: PageRequest) -> Outcome {
    let kind = visit.parsed("kind").unwrap_or(Kind::Card);
    let project = visit.filled("in").or(visit.project());
    if project.is_none() {
        return Err(visit.refuse("a memory needs a project", "Choose one."));
    }
    let (title, content) = (visit.text("title").to_owned(), visit.text("content").to_owned());
    refuse_known_title(&visit, &project, kind, &title).await?;
    let tags = visit.sent("tags").map(|tags| vec![tags]);
    let id = match kind {
        Kind::Convention => {
            let category = visit.parsed("topic").unwrap_or(ConventionCategory::Patterns);
            let (confidence, learned_from) = (Some(Confidence::Confirmed), None);
            let convention =
                LearnConvention { category, title, content, project, confidence, learned_from };
            visit.run(&convention).await?.id
        }
        Kind::WorkingNote => {
            let note = LearnWorkingNote {
                subject: title,
                insight: content,
                project,
                ..Default::default()
            };
            visit.run(&note).await?.id
        }
        Kind::ToolHint => {
            let (tool_name, anti_pattern) = (visit.text("tool").to_owned(), None);
            let hint = LearnToolHint {
                tool_name,
                pattern: title,
                example: content,
                anti_pattern,
                project,
            };
            visit.run(&hint).await?.id
        }
        Kind::Decision => {
            let (what, why, tags) = (title, content, tags.clone().unwrap_or_default());
            let decision = LogDecision { what, why, tags, project, ..Default::default() };
            visit.run(&decision).await?.decision.id
        }
        _ => {
            let (category, folder) = (visit.filled("category"), visit.sent("folder"));
            let tags = tags.clone();
            let card =
                SaveCard { title, content, project, category, tags, folder, ..Default::default() };
            visit.run(&card).await?.id
        }
    };
    let folder = visit.sent("folder");
    let rest = EditMemory { id, tags, folder, flags: flags(&visit), ..EditMemory::default() };
    visit.run(&rest).await?;
    Ok(visit.done_at(&visit.to_item("/knowledge/memory", &rest.id), "Saved."))
}

/// Refuses a known title. The save would be an update, which nobody means who asks for a new
/// memory.
async fn refuse_known_title(
    visit: &PageRequest,
    project: &Option<String>,
    kind: Kind,
    title: &str,
) -> Outcome<()> {
    let (project, tool_name) = (project.clone(), visit.sent("tool"));
    let wanted = FindNamesake { project, kind, title: title.into(), tool_name };
    let Some(known) = visit.run(&wanted).await?.memory else { return Ok(()) };
    let archived = if known.archived { "the archived " } else { "" };
    let message = format!("{archived}{kind} {} has that title already", known.id);
    let hint = "Edit that one, or choose another title.";
    Err(visit.fail(Error::new(ErrorKind::Conflict, message, hint)))
}

fn new_kinds() -> Vec<Kind> {
    Kind::having(|kind| kind.is_written_by_hand)
}
