//! The list of memories, and what can be done to the ticked ones.

use crate::features::team;

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::hosts;
use ctxmgr_core::kinds::Role;

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;

const PAGE: u32 = 50;
const SHOWN_TAGS: usize = 30;

#[derive(Template)]
#[template(path = "dashboard/knowledge.html")]
struct Page<'a> {
    shell: Shell<'a>,
    labels: Labels,
    found: Browsed,
    offset: u32,
}

impl Page<'_> {
    fn count(&self, kind: &Kind) -> i64 {
        let label = self.labels.kinds.iter().find(|label| label.name == kind.as_str());
        label.map_or(0, |label| label.count)
    }

    fn origins(&self) -> impl Iterator<Item = &'static str> {
        hosts::HOSTS.iter().map(|host| host.origin).chain(["cli", "dashboard", team::ORIGIN])
    }

    fn is_filtered(&self) -> bool {
        let fields = ["q", "kind", "state", "tag", "folder", "origin", "session"];
        fields.iter().any(|name| self.shell.request.filled(name).is_some())
    }

    fn has_more(&self) -> bool {
        i64::from(self.offset) + i64::from(PAGE) < self.found.total
    }
}

/// Shows one page of the memories that pass the filters.
pub async fn page(request: PageRequest) -> Outcome {
    let shell = request.shell("/knowledge").await?;
    let offset = request.parsed("offset").unwrap_or(0);
    let kinds = match request.text("kind") {
        "saved" => Kind::having(|kind| kind.role != Role::Capture),
        kind => kind.parse().into_iter().collect(),
    };
    let browse = Browse {
        project: request.project(),
        query: request.filled("q"),
        kinds,
        folder: request.filled("folder"),
        tag: request.filled("tag"),
        origin: request.filled("origin"),
        session_id: request.filled("session"),
        state: request.parsed("state"),
        offset,
        limit: Some(PAGE),
    };
    let mut labels = request.run(&ListLabels { project: request.project() }).await?;
    labels.folders.sort_by_key(|folder| folder.name.to_lowercase());
    labels.tags.truncate(SHOWN_TAGS);
    render(Page { found: request.run(&browse).await?, shell, labels, offset })
}

/// Makes a folder, or applies the form's action to the ticked memories.
pub async fn act(request: PageRequest) -> Outcome {
    if request.is("action", "new-folder") {
        let name = FolderName { folder_name: request.text("name").into(), ..FolderName::default() };
        let folder = request.run(&CreateFolder { project: request.project(), name }).await?;
        return Ok(request.done(&format!("Made the folder {}.", folder.path)));
    }
    let ids = request.ids()?;
    let count = ids.len().counted("memory", "memories");
    match request.text("action") {
        "delete" => {
            request.run(&RemoveMemories { ids, project: None }).await?;
            let notice = format!("Deleted {count}.");
            Ok(match request.sent("leave") {
                Some(_) => request.done_at(&request.to("/knowledge"), &notice),
                None => request.done(&notice),
            })
        }
        "merge" => {
            let into = request.filled("into").unwrap_or_else(|| ids[0].clone());
            // Other projects may have a card of the same title.
            let first = GetMemory { id: Some(ids[0].clone()), ..GetMemory::default() };
            let project = request.run(&first).await?.project_id.filter(|_| ids.len() == 1);
            let merged = request.run(&MergeMemories { ids, into, project }).await?;
            let to = request.to_item("/knowledge/memory", &merged.card.id);
            let problem = merged.team_problem.unwrap_or_default();
            Ok(request.done_at(&to, &format!("Merged. The others are archived. {problem}")))
        }
        _ => {
            let mut verb = "";
            for (done, id) in ids.into_iter().enumerate() {
                verb = change(&request, id).await.map_err(|refusal| refusal.after(done))?;
            }
            Ok(request.done(&format!("{verb} {count}.")))
        }
    }
}

/// Applies the form's action to one memory, and returns what it did in the past tense.
async fn change(request: &PageRequest, id: String) -> Outcome<&'static str> {
    let mut edit = EditMemory { id: id.clone(), ..EditMemory::default() };
    let flags = &mut edit.flags;
    let mark = async |mark, verb| {
        let note = request.filled("note").filter(|_| mark == Mark::Wrong);
        request.run(&MarkMemory { id: id.clone(), project: None, mark, note }).await.map(|_| verb)
    };
    let (flag, is_on, verb) = match request.text("action") {
        "pin" => (&mut flags.pinned, true, "Pinned"),
        "unpin" => (&mut flags.pinned, false, "Unpinned"),
        "select" => (&mut flags.selected, true, "Selected"),
        "deselect" => (&mut flags.selected, false, "Deselected"),
        "archive" => (&mut flags.archived, true, "Archived"),
        "unarchive" => (&mut flags.archived, false, "Unarchived"),
        "mute" => return mark(Mark::Mute, "Muted").await,
        "wrong" => return mark(Mark::Wrong, "Marked as wrong:").await,
        "unmark" => return mark(Mark::Restore, "Took the marks off").await,
        "share" => return request.run(&ShareMemory { id, project: None }).await.map(|_| "Shared"),
        "unshare" => {
            return request.run(&UnshareMemory { id, project: None }).await.map(|_| "Unshared");
        }
        "move" => {
            edit.folder = request.sent("name");
            return request.run(&edit).await.map(|_| "Moved");
        }
        "tag" => {
            let added = request.filled("tags");
            let added =
                added.ok_or_else(|| request.refuse("no tag is given", "Type one first."))?;
            let memory = GetMemory { id: Some(id), ..GetMemory::default() };
            let tags = request.run(&memory).await?.card.tags;
            edit.tags = Some(tags.into_iter().chain([added]).collect());
            return request.run(&edit).await.map(|_| "Tagged");
        }
        _ => return Err(request.unknown_action()),
    };
    *flag = Some(is_on);
    request.run(&edit).await.map(|_| verb)
}
