//! The list of memories, and what can be done to the ticked ones.

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::hosts;

use super::request::{self, Outcome, PageRequest, Shell};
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
        hosts::HOSTS.iter().map(|host| host.origin).chain([
            "cli",
            "dashboard",
            crate::features::team::ORIGIN,
        ])
    }

    fn is_filtered(&self) -> bool {
        let fields = ["q", "kind", "state", "tag", "folder", "origin", "session"];
        fields.iter().any(|name| self.shell.visit.filled(name).is_some())
    }

    fn has_more(&self) -> bool {
        i64::from(self.offset) + i64::from(PAGE) < self.found.total
    }
}

/// Shows one page of the memories that pass the filters.
pub async fn page(visit: PageRequest) -> Outcome {
    let shell = visit.shell("/knowledge").await?;
    let offset = visit.parsed("offset").unwrap_or(0);
    let kinds = match visit.text("kind") {
        "saved" => Kind::having(|kind| kind.role != ctxmgr_core::kinds::Role::Capture),
        kind => kind.parse().into_iter().collect(),
    };
    let browse = Browse {
        project: visit.project(),
        query: visit.filled("q"),
        kinds,
        folder: visit.filled("folder"),
        tag: visit.filled("tag"),
        origin: visit.filled("origin"),
        session_id: visit.filled("session"),
        state: visit.parsed("state"),
        offset,
        limit: Some(PAGE),
    };
    let mut labels = visit.run(&ListLabels { project: visit.project() }).await?;
    labels.folders.sort_by_key(|folder| folder.name.to_lowercase());
    labels.tags.truncate(SHOWN_TAGS);
    request::page(Page { found: visit.run(&browse).await?, shell, labels, offset })
}

/// Makes a folder, or applies the form's action to the ticked memories.
pub async fn act(visit: PageRequest) -> Outcome {
    if visit.is("action", "new-folder") {
        let name = FolderName { folder_name: visit.text("name").into(), ..FolderName::default() };
        let folder = visit.run(&CreateFolder { project: visit.project(), name }).await?;
        return Ok(visit.done(&format!("Made the folder {}.", folder.path)));
    }
    let ids = visit.ids()?;
    let count = ids.len().counted("memory", "memories");
    match visit.text("action") {
        "delete" => {
            visit.run(&RemoveMemories { ids, project: None }).await?;
            let notice = format!("Deleted {count}.");
            Ok(match visit.sent("leave") {
                Some(_) => visit.done_at(&visit.to("/knowledge"), &notice),
                None => visit.done(&notice),
            })
        }
        "merge" => {
            let into = visit.filled("into").unwrap_or_else(|| ids[0].clone());
            // Other projects may have a card of the same title.
            let first = GetMemory { id: Some(ids[0].clone()), ..GetMemory::default() };
            let project = visit.run(&first).await?.project_id.filter(|_| ids.len() == 1);
            let merged = visit.run(&MergeMemories { ids, into, project }).await?;
            let to = visit.to_item("/knowledge/memory", &merged.card.id);
            let problem = merged.team_problem.unwrap_or_default();
            Ok(visit.done_at(&to, &format!("Merged. The others are archived. {problem}")))
        }
        _ => {
            let mut verb = "";
            for (done, id) in ids.into_iter().enumerate() {
                verb = change(&visit, id).await.map_err(|refusal| refusal.after(done))?;
            }
            Ok(visit.done(&format!("{verb} {count}.")))
        }
    }
}

/// Applies the form's action to one memory, and returns what it did in the past tense.
async fn change(visit: &PageRequest, id: String) -> Outcome<&'static str> {
    let mut edit = EditMemory { id: id.clone(), ..EditMemory::default() };
    let flags = &mut edit.flags;
    let mark = async |mark, verb| {
        let note = visit.filled("note").filter(|_| mark == Mark::Wrong);
        visit.run(&MarkMemory { id: id.clone(), project: None, mark, note }).await.map(|_| verb)
    };
    let (flag, is_on, verb) = match visit.text("action") {
        "pin" => (&mut flags.pinned, true, "Pinned"),
        "unpin" => (&mut flags.pinned, false, "Unpinned"),
        "select" => (&mut flags.selected, true, "Selected"),
        "deselect" => (&mut flags.selected, false, "Deselected"),
        "archive" => (&mut flags.archived, true, "Archived"),
        "unarchive" => (&mut flags.archived, false, "Unarchived"),
        "mute" => return mark(Mark::Mute, "Muted").await,
        "wrong" => return mark(Mark::Wrong, "Marked as wrong:").await,
        "unmark" => return mark(Mark::Restore, "Took the marks off").await,
        "share" => return visit.run(&ShareMemory { id, project: None }).await.map(|_| "Shared"),
        "unshare" => {
            return visit.run(&UnshareMemory { id, project: None }).await.map(|_| "Unshared");
        }
        "move" => {
            edit.folder = visit.sent("name");
            return visit.run(&edit).await.map(|_| "Moved");
        }
        "tag" => {
            let added = visit.filled("tags");
            let added = added.ok_or_else(|| visit.refuse("no tag is given", "Type one first."))?;
            let memory = GetMemory { id: Some(id), ..GetMemory::default() };
            let tags = visit.run(&memory).await?.card.tags;
            edit.tags = Some(tags.into_iter().chain([added]).collect());
            return visit.run(&edit).await.map(|_| "Tagged");
        }
        _ => return Err(visit.unknown_action()),
    };
    *flag = Some(is_on);
    visit.run(&edit).await.map(|_| verb)
}
