//! Formats memories for people.

use ctxmgr_core::api::{Found, History, Memory, MemoryList, Outcome, Saved};
use ctxmgr_core::hosts::{self, payload::readable};
use ctxmgr_core::time;

use crate::output::layout;

fn flags(memory: &Memory) -> String {
    layout::switched_on(&[
        ("pinned", memory.pinned),
        ("selected", memory.selected),
        ("archived", memory.archived),
        ("global", memory.is_global),
        ("blocks", memory.blocking.is_some()),
        ("muted", memory.muted),
        ("wrong", memory.wrong.is_some()),
    ])
}

/// Says what a save did.
pub fn saved(saved: &Saved) -> String {
    let similar =
        saved.similar.iter().map(|other| format!("\nIt is like {}: {}", other.id, other.title));
    outcome(saved) + &similar.collect::<String>()
}

fn outcome(Saved { id, outcome, project_name, .. }: &Saved) -> String {
    match outcome {
        Outcome::Created => format!("Created card {id} in {project_name}."),
        Outcome::Updated => format!("Updated card {id} in {project_name}."),
        Outcome::Unchanged => format!("Card {id} in {project_name} already says this."),
        Outcome::Superseded => {
            format!("Card {id} in {project_name} has a newer revision, so this is in its history.")
        }
    }
}

/// Says what was `done` to a memory.
pub fn changed(done: &str, memory: &Memory) -> String {
    format!("{done} {} {}: {}", memory.kind, memory.id, memory.title)
}

/// Formats a table of memories.
pub fn list(list: &MemoryList) -> String {
    let rows = list.memories.iter().map(|Found { card, .. }| {
        let (id, title) = (card.id.clone(), card.title.clone());
        [id, card.kind.to_string(), time::date(card.updated), flags(card), title]
    });
    let table = layout::table(["ID", "KIND", "UPDATED", "FLAGS", "TITLE"], rows, "Nothing here.");
    match list.total - list.memories.len() as i64 {
        ..=0 => table,
        hidden => format!("{table}{hidden} more; raise `--limit` or narrow the list."),
    }
}

/// Formats a memory with all of its fields.
pub fn whole(Found { card, project_name, validity, .. }: &Found) -> String {
    let fields = layout::fields(&[
        ("Title", card.title.clone()),
        ("Id", card.id.clone()),
        ("Kind", card.kind.to_string()),
        ("Project", project_name.clone().unwrap_or_default()),
        ("Category", card.category.clone()),
        ("Confidence", card.confidence.map(|level| level.to_string()).unwrap_or_default()),
        ("Tags", card.tags.join(", ")),
        ("Folder", card.folder.clone()),
        ("Flags", flags(card)),
        ("Wrong", card.wrong.as_ref().map(|wrong| wrong.note.clone()).unwrap_or_default()),
        ("Caution", validity.as_ref().and_then(|validity| validity.caution()).unwrap_or_default()),
        ("Files", card.files.join("\n")),
        ("Details", readable(&card.details.clone().into())),
        ("Source", card.source.clone()),
        ("Saved by", hosts::label(&card.origin).to_owned()),
        ("Branch", card.branch.clone().unwrap_or_default()),
        ("Updated", format!("{}, revision {}", time::moment(card.updated), card.revision)),
    ]);
    format!("{fields}\n{}", card.content)
}

/// Formats a memory's revisions.
pub fn history(history: &History) -> String {
    let revisions = history.revisions.iter().map(|memory| {
        let (number, at, by) =
            (memory.revision, time::moment(memory.updated), hosts::label(&memory.origin));
        let content = memory.content.trim_end().replace('\n', "\n  ");
        let verb = if memory.blocking.is_some() { "Blocks" } else { "Reminds against" };
        let check = memory.check().map(|check| format!("  {verb} {check}.\n")).unwrap_or_default();
        format!("Revision {number}, {at}, by {by}: {}\n  {content}\n{check}", memory.title)
    });
    revisions.collect::<Vec<_>>().join("\n")
}
