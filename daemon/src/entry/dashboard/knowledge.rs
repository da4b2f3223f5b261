//! The list of memories, and what can be done to the ticked ones.

use askama::Template;
use axum::response::Response;
use ctxmgr_core::api::*;
use ctxmgr_core::hosts;
use ctxmgr_core::kinds::Role;
use serde_json::json;

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;
use super::undo;
use crate::features::team;

const PAGE: u32 = 50;
const SHOWN_TAGS: usize = 30;
const LARGEST_PAGE: u32 = 200;
/// The fields that narrow the list.
const FILTERS: [&str; 7] = ["q", "kind", "state", "tag", "folder", "origin", "session"];

#[derive(Template)]
#[template(path = "dashboard/knowledge.html")]
struct Page<'a> {
    shell: Shell<'a>,
    labels: Labels,
    found: Browsed,
    offset: u32,
    undoable: Option<Undoable>,
    warnings: Vec<String>,
}

impl Page<'_> {
    fn count(&self, kind: &Kind) -> i64 {
        let label = self.labels.kinds.iter().find(|label| label.name == kind.as_str());
        label.map_or(0, |label| label.count)
    }

    /// Counts a folder's memories with those of its subfolders, as its filter shows them.
    fn count_in(&self, folder: &Label) -> i64 {
        let path = |label: &Label| label.name.to_lowercase() + "/";
        let below = self.labels.folders.iter().filter(|it| path(it).starts_with(&path(folder)));
        below.map(|label| label.count).sum()
    }

    /// Says what the chosen state means.
    fn meaning(&self) -> &'static str {
        match self.shell.request.parsed("state") {
            None => {
                "What your agents can be told. Each is given when a prompt or a file calls for it."
            }
            Some(State::Pinned) => "Pinned memories are told to every session at its start.",
            Some(State::Selected) => {
                "Selected memories are told before all else, for the work at hand."
            }
            Some(State::Global) => "Global memories hold in every project.",
            Some(State::Shared) => {
                "Shared memories are files in the repository, which the team reads."
            }
            Some(State::Stale) => {
                "The code that these describe has changed, and agents are warned of that."
            }
            Some(State::Muted) => "Muted memories can be searched, and are never told unasked.",
            Some(State::Wrong) => "These are not told until their content is edited.",
            Some(State::Archived) => "Archived memories are neither told nor found by agents.",
            Some(State::MostGiven) => "What hooks have told the most sessions, unasked.",
            Some(State::NeverGiven) => {
                "Saved, and so far told to no session. Agents may still have searched for them."
            }
        }
    }

    fn kind(&self) -> Option<Kind> {
        self.shell.request.parsed("kind")
    }

    fn filters(&self) -> impl Iterator<Item = (&'static str, &str)> {
        FILTERS.into_iter().map(|name| (name, self.shell.request.text(name)))
    }

    fn has_other_pages(&self) -> bool {
        self.found.total > self.found.memories.len() as i64
    }

    fn origins(&self) -> impl Iterator<Item = &'static str> {
        hosts::HOSTS.iter().map(|host| host.origin).chain(["cli", "dashboard", team::ORIGIN])
    }

    fn is_filtered(&self) -> bool {
        FILTERS.iter().any(|name| self.shell.request.filled(name).is_some())
    }

    fn has_more(&self) -> bool {
        i64::from(self.offset) + i64::from(PAGE) < self.found.total
    }
}

/// Says what a kind of memory is.
pub fn explained(kind: &Kind) -> &'static str {
    match kind {
        Kind::Card => "A note that you or an agent saved.",
        Kind::Convention => "A rule of the project. Once confirmed, every session is told it.",
        Kind::ToolHint => "How to use a tool here, with an example.",
        Kind::WorkingNote => "What an agent found out about some part of the code.",
        Kind::Decision => "A choice that was logged with its reason.",
        Kind::Snapshot => "Where a session's work stood.",
        Kind::Observation => "One prompt with its reply, as it was captured.",
        Kind::Fix => "What made a failing command pass.",
        Kind::Conclusion => "What you settled in a conversation, in your words.",
        Kind::Commit => "A commit message that gives a reason.",
        Kind::HostNote => "A note from an agent's own memory files.",
    }
}

fn filters(request: &PageRequest, offset: u32, limit: u32) -> Browse {
    let kinds = match request.text("kind") {
        "saved" => Kind::having(|kind| kind.role != Role::Capture),
        kind => kind.parse().into_iter().collect(),
    };
    Browse {
        project: request.project(),
        query: request.filled("q"),
        kinds,
        folder: request.filled("folder"),
        tag: request.filled("tag"),
        origin: request.filled("origin"),
        session_id: request.filled("session"),
        state: request.parsed("state"),
        offset,
        limit: Some(limit),
    }
}

/// Shows one page of the memories that pass the filters.
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/knowledge").await?;
    let offset = request.parsed("offset").unwrap_or(0);
    let browse = filters(&request, offset, PAGE);
    let (project, origin) = (request.project(), browse.origin.clone());
    let mut labels = request.run(&ListLabels { project, state: browse.state, origin }).await?;
    labels.folders.sort_by_key(|folder| folder.name.to_lowercase());
    labels.tags.truncate(SHOWN_TAGS);
    let undoable = undo::offer(&request, ActionKind::Change).await?;
    let warnings = super::context::warnings(&request, request.project()).await?;
    render(Page { found: request.run(&browse).await?, shell, labels, offset, undoable, warnings })
}

/// Returns the ids of the ticked memories, which with "Tick all" are those of every page. Fails if
/// the list has since become longer or shorter.
async fn ticked(request: &PageRequest) -> Outcome<Vec<String>> {
    let Some(promised) = request.parsed::<usize>("all") else { return request.ids() };
    if promised > MOST_AT_ONCE {
        let message = format!("at most {} memories can be changed at once", MOST_AT_ONCE.grouped());
        return Err(request.refuse(&message, "Narrow the list first."));
    }
    let mut ids = Vec::new();
    for offset in (0..promised).step_by(LARGEST_PAGE as usize) {
        let found = request.run(&filters(request, offset as u32, LARGEST_PAGE)).await?;
        if found.total != promised as i64 {
            let message = format!("the list now has {}", found.total.counted("memory", "memories"));
            return Err(request.refuse(&message, "Untick all to see it, and tick them again."));
        }
        ids.extend(found.memories.into_iter().map(|found| found.card.id));
    }
    ids.retain(|id| request.all("except").into_iter().all(|unticked| unticked != id));
    Ok(ids)
}

/// Makes a folder, or applies the form's action to the ticked memories.
pub async fn act(request: PageRequest) -> Outcome {
    if request.is("action", "new-folder") {
        let name = FolderName { folder_name: request.text("name").into(), ..FolderName::default() };
        let folder = request.run(&CreateFolder { project: request.project(), name }).await?;
        return Ok(request.done(&format!("Made the folder {}.", folder.path)));
    }
    let ids = ticked(&request).await?;
    match request.text("action") {
        "delete" => {
            let removed = request.run(&RemoveMemories { ids, project: None }).await?.removed;
            let notice = format!("Deleted {}.", removed.counted("memory", "memories"));
            Ok(match request.sent("leave") {
                Some(_) => request.done_at(&request.to("/knowledge"), &notice),
                None => request.done(&notice),
            })
        }
        "merge" => merge(&request, ids).await,
        action => {
            let change = action.parse().map_err(|_| request.unknown_action())?;
            let field = match change {
                Change::Move => "name",
                Change::Tag => "tags",
                _ => "note",
            };
            let text = request.text(field).to_owned();
            let changed = request.run(&ChangeMemories { ids, change, text, project: None }).await?;
            let problem = changed.team_problem.unwrap_or_default();
            Ok(request.done(&format!("{}. {problem}", changed.summary)))
        }
    }
}

async fn merge(request: &PageRequest, ids: Vec<String>) -> Outcome {
    let first = ids.first().cloned().unwrap_or_default();
    // Other projects may have a card of the same title.
    let named = GetMemory { id: Some(first.clone()), ..GetMemory::default() };
    let project = request.run(&named).await?.project_id.filter(|_| ids.len() == 1);
    let into = request.sent("into").unwrap_or(first);
    let publish = request.sent("publish").is_some();
    let merging = MergeMemories { ids, into, publish, project };
    merging.validate().map_err(|error| request.fail(error))?;
    if let Some(question) = ask_to_publish(request, &merging.project, &merging.into).await? {
        for id in &merging.ids {
            let other = GetMemory { id: Some(id.clone()), ..GetMemory::default() };
            if request.run(&other).await?.team_file.is_none() {
                return Ok(question);
            }
        }
    }
    let merged = request.run(&merging).await?;
    let to = request.to_item("/knowledge/memory", &merged.card.id);
    let problem = merged.team_problem.unwrap_or_default();
    Ok(request.done_at(&to, &format!("Merged. The others are archived. {problem}")))
}

/// Returns the question to ask before private text goes into a card, if the team shares that and
/// the person has not agreed yet.
pub async fn ask_to_publish(
    request: &PageRequest,
    project: &Option<String>,
    into: &str,
) -> Outcome<Option<Response>> {
    if request.sent("publish").is_some() {
        return Ok(None);
    }
    let name = Some(into.to_owned());
    let target = GetMemory { project: project.clone(), id: name.clone(), title: name };
    let Found { card, team_file, .. } = request.run(&target).await?;
    Ok(team_file.and_then(|file| {
        let question = format!(
            "“{}” is shared with the team. Write this private text into the repository, in {file}?",
            card.title
        );
        request.ask(&question, "Merge and share", json!({"publish": "yes"}))
    }))
}
