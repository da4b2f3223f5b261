//! The pages that show one memory with its history, edit it and make a new one.

use askama::Template;
use axum::response::Response;
use ctxmgr_core::api::*;
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::{Error, ErrorKind, details};
use serde_json::json;

use super::knowledge::explained;
use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;
use super::{markdown, undo};

const SHOWN_REVISIONS: usize = 50;

#[derive(Template)]
#[template(path = "dashboard/memory.html")]
struct Page<'a> {
    shell: Shell<'a>,
    found: Found,
    /// The earlier revisions, without the current one.
    revisions: Vec<Memory>,
    /// How many still earlier ones are not shown.
    older: usize,
    given: Reach,
    /// The decisions that it has replaced, the latest first.
    replaced: Vec<Memory>,
    /// The decisions that have replaced it, the one in force last.
    replacing: Vec<Memory>,
    undoable: Option<Undoable>,
    warnings: Vec<String>,
}

impl Page<'_> {
    /// Returns the fields that only its kind has. A snapshot's are all in its content.
    fn details(&self) -> Vec<(String, String)> {
        let memory = &self.found.card;
        let is_linked =
            |name: &str| [details::REPLACES.name, details::REPLACED_BY.name].contains(&name);
        let details = memory.details.iter();
        let details = details.filter(|(name, _)| memory.kind != Kind::Snapshot && !is_linked(name));
        let details = details.map(|(name, value)| (name.in_words(), readable(value)));
        details.filter(|(_, text)| !text.is_empty() && *text != memory.title).collect()
    }

    /// Returns whether a revision has the present text, and differs only in its labels.
    fn has_text_of(&self, old: &Memory) -> bool {
        let now = &self.found.card;
        (&old.title, &old.content, old.check()) == (&now.title, &now.content, now.check())
    }

    fn more_revisions(&self) -> String {
        self.shell.request.with("revisions", self.revisions.len() + 4 * SHOWN_REVISIONS)
    }
}

#[derive(Template)]
#[template(path = "dashboard/editor.html")]
struct Editor<'a> {
    shell: Shell<'a>,
    memory: Memory,
    folders: Vec<Label>,
}

async fn named(request: &PageRequest) -> Outcome<Found> {
    request.run(&GetMemory { id: Some(request.text("id").into()), ..GetMemory::default() }).await
}

/// Shows a memory with its latest revisions.
pub async fn page(request: PageRequest) -> Outcome {
    let (shell, found) = (request.shell("/knowledge").await?, named(&request).await?);
    let history = request.run(&MemoryHistory { id: found.card.id.clone(), project: None }).await?;
    let shown = request.parsed("revisions").unwrap_or(SHOWN_REVISIONS);
    let older = history.revisions.len().saturating_sub(1).saturating_sub(shown);
    let revisions = history.revisions.into_iter().skip(1).take(shown).collect();
    let itself = Browse { query: Some(found.card.id.clone()), ..Browse::default() };
    let given =
        request.run(&itself).await?.memories.pop().and_then(|it| it.given).unwrap_or_default();
    let replaced = chain(&request, &found.card, |it| it.get(details::REPLACES)).await?;
    let replacing = chain(&request, &found.card, |it| it.get(details::REPLACED_BY)).await?;
    let undoable = undo::offer(&request, ActionKind::Change).await?;
    let told_in = found.project_id.clone().filter(|_| found.card.pinned || found.card.selected);
    let warnings = super::context::warnings(&request, told_in).await?;
    render(Page { shell, found, revisions, older, given, replaced, replacing, undoable, warnings })
}

/// Follows a link from memory to memory, as far as they exist.
async fn chain(
    request: &PageRequest,
    start: &Memory,
    next: fn(&Memory) -> Option<String>,
) -> Outcome<Vec<Memory>> {
    let mut chain: Vec<Memory> = Vec::new();
    while let Some(id) = next(chain.last().unwrap_or(start))
        && chain.iter().chain([start]).all(|known| known.id != id)
    {
        let mut fetched = request.run(&FetchMemories { project: None, ids: vec![id] }).await?;
        let Some(found) = fetched.memories.pop() else { break };
        chain.push(found.card);
    }
    Ok(chain)
}

async fn edit(request: &PageRequest, project: Option<String>, memory: Memory) -> Outcome {
    let folders = request.run(&ListLabels { project, ..ListLabels::default() }).await?.folders;
    render(Editor { shell: request.shell("/knowledge").await?, memory, folders })
}

/// Shows the form that edits a memory.
pub async fn editor(request: PageRequest) -> Outcome {
    let Found { project_id, card, .. } = named(&request).await?;
    edit(&request, project_id, card).await
}

/// Shows the form for a new memory.
pub async fn blank(request: PageRequest) -> Outcome {
    edit(&request, request.project(), Memory::default()).await
}

/// Saves, confirms or restores a memory. It asks first if a save would overwrite a newer text.
pub async fn change(request: PageRequest) -> Outcome {
    let id = request.text("id").to_owned();
    let base = EditMemory { id, based_on: request.parsed("revision"), ..EditMemory::default() };
    let (edit, notice) = match request.text("action") {
        "save" => {
            let current = named(&request).await?.card;
            if base.based_on.is_some_and(|revision| revision != current.revision)
                && let Some(asking) = ask_to_overwrite(&request, &current)
            {
                return Ok(asking);
            }
            let content = current.content.replace("\r\n", "\n");
            let edit = EditMemory {
                title: request.sent("title"),
                // Saving the content says that it still holds, which filing or tagging does not.
                content: request.sent("content").filter(|typed| *typed != content),
                category: request.sent("category"),
                tags: request.sent("tags").map(|tags| vec![tags]),
                folder: request.sent("folder"),
                confidence: request.parsed("confidence"),
                flags: flags(&request),
                ..base
            };
            (edit, "Saved.")
        }
        "confirm" => {
            let content = Some(named(&request).await?.card.content);
            (EditMemory { content, ..base }, "It now stands for the code as it is.")
        }
        "restore" => {
            let unnamed = || request.refuse("the form names no revision", "Reload the page.");
            let restore = Some(request.parsed("restore").ok_or_else(unnamed)?);
            (EditMemory { restore, ..base }, "Restored.")
        }
        _ => return Err(request.unknown_action()),
    };
    let edited = request.run(&edit).await?;
    let notice = format!("{notice} {}", edited.team_problem.unwrap_or_default());
    Ok(request.done_at(&request.to_item("/knowledge/memory", &edit.id), &notice))
}

fn ask_to_overwrite(request: &PageRequest, current: &Memory) -> Option<Response> {
    let question = "This memory has been changed since you began. Save your text over the \
                    other, which stays in the history?";
    request.ask(question, "Save mine", json!({"revision": current.revision}))
}

/// Returns only the flags that the user has switched, since another may have changed without a new
/// revision.
fn flags(request: &PageRequest) -> Flags {
    let ticked = |name| {
        let was_ticked = request.all("was").any(|flag| flag == name);
        Some(request.filled(name).is_some()).filter(|is_ticked| *is_ticked != was_ticked)
    };
    Flags { pinned: ticked("pinned"), is_global: ticked("global"), ..Flags::default() }
}

/// Saves a new memory of the form's kind. Fails without a project, or if the title is taken.
pub async fn create(request: PageRequest) -> Outcome {
    let kind = request.parsed("kind").unwrap_or(Kind::Card);
    let project = request.filled("in").or(request.project());
    if project.is_none() {
        return Err(request.refuse("a memory needs a project", "Choose one."));
    }
    let (title, content) = (request.text("title").to_owned(), request.text("content").to_owned());
    // Each kind's operation has names of its own for these.
    let checked = check_title("title", &title).and_then(|()| require("content", &content));
    checked.map_err(|error| request.fail(error))?;
    if kind == Kind::ToolHint && request.filled("tool").is_none() {
        return Err(request.refuse("a tool hint needs a tool", "Name one, such as Bash."));
    }
    refuse_known_title(&request, &project, kind, &title).await?;
    let tags = request.sent("tags").map(|tags| vec![tags]);
    let id = match kind {
        Kind::Convention => {
            let category = request.parsed("topic").unwrap_or(ConventionCategory::Patterns);
            let (confidence, learned_from) = (Some(Confidence::Confirmed), None);
            let convention = LearnConvention {
                category,
                title,
                content,
                project,
                confidence,
                learned_from,
                check: None,
                block: None,
            };
            request.run(&convention).await?.id
        }
        Kind::WorkingNote => {
            let note = LearnWorkingNote {
                subject: title,
                insight: content,
                project,
                ..Default::default()
            };
            request.run(&note).await?.id
        }
        Kind::ToolHint => {
            let (tool_name, anti_pattern) = (request.text("tool").to_owned(), None);
            let hint = LearnToolHint {
                tool_name,
                pattern: title,
                example: content,
                anti_pattern,
                project,
            };
            request.run(&hint).await?.id
        }
        Kind::Decision => {
            let (what, why, tags) = (title, content, tags.clone().unwrap_or_default());
            let decision = LogDecision { what, why, tags, project, ..Default::default() };
            request.run(&decision).await?.decision.id
        }
        _ => {
            let (category, folder) = (request.filled("category"), request.sent("folder"));
            let (tags, flags) = (tags.clone(), flags(&request));
            let card =
                SaveCard { title, content, project, category, tags, folder, flags, source: None };
            request.run(&card).await?.id
        }
    };
    let folder = request.sent("folder");
    let rest = EditMemory { id, tags, folder, flags: flags(&request), ..EditMemory::default() };
    request.run(&rest).await?;
    Ok(request.done_at(&request.to_item("/knowledge/memory", &rest.id), "Saved."))
}

/// Refuses a known title. The save would be an update, which nobody means who asks for a new
/// memory.
async fn refuse_known_title(
    request: &PageRequest,
    project: &Option<String>,
    kind: Kind,
    title: &str,
) -> Outcome<()> {
    let (project, tool_name) = (project.clone(), request.sent("tool"));
    let wanted = FindNamesake { project, kind, title: title.into(), tool_name };
    let Some(known) = request.run(&wanted).await?.memory else { return Ok(()) };
    let archived = if known.archived { "the archived " } else { "" };
    let message = format!("{archived}{kind} {} has that title already", known.id);
    let hint = "Edit that one, or choose another title.";
    Err(request.fail(Error::new(ErrorKind::Conflict, message, hint)))
}

fn new_kinds() -> Vec<Kind> {
    Kind::having(|kind| kind.is_written_by_hand)
}
