//! Saving the four kinds of knowledge, where a known title means an update.

use ctxmgr_core::api::*;
use ctxmgr_core::limits::TITLE_CHARS;
use ctxmgr_core::text;

use super::Scope;
use crate::fault::Result;
use crate::store::Tx;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::ProjectRow;

pub async fn card(scope: &Scope<'_>, tx: &mut Tx, op: SaveCard) -> Result<Saved> {
    save(scope, tx, op.project.as_deref(), Kind::Card, |card| {
        card.title = title(&op.title);
        card.content = op.content.clone();
        set(&mut card.category, op.category.as_deref().map(category));
        set(&mut card.tags, op.tags.as_deref().map(tags));
        set(&mut card.folder, op.folder.as_deref().map(folder));
        set(&mut card.source, op.source.clone());
        set_flags(card, op.flags);
        if card.category.is_empty() {
            card.category = "note".to_owned();
        }
    })
    .await
}

pub async fn convention(scope: &Scope<'_>, tx: &mut Tx, op: LearnConvention) -> Result<Saved> {
    save(scope, tx, op.project.as_deref(), Kind::Convention, |convention| {
        convention.title = title(&op.title);
        convention.content = op.content.clone();
        convention.category = op.category.to_string();
        convention.confidence =
            op.confidence.or(convention.confidence).or(Some(Confidence::Observed));
        set(&mut convention.source, op.learned_from.clone());
    })
    .await
}

pub async fn tool_hint(scope: &Scope<'_>, tx: &mut Tx, op: LearnToolHint) -> Result<Saved> {
    save(scope, tx, op.project.as_deref(), Kind::ToolHint, |hint| {
        let heading = format!("{}: {}", op.tool_name, op.pattern);
        hint.title = title(&heading);
        hint.details.insert("toolName".into(), op.tool_name.clone().into());
        hint.details.insert("pattern".into(), op.pattern.clone().into());
        hint.details.insert("example".into(), op.example.clone().into());
        hint.details
            .extend(op.anti_pattern.clone().map(|avoid| ("antiPattern".into(), avoid.into())));
        let avoid = hint.details.get("antiPattern").and_then(|avoid| avoid.as_str());
        let lines = [
            (heading.chars().count() > TITLE_CHARS).then(|| op.pattern.clone()),
            Some(format!("Example: {}", op.example)),
            avoid.filter(|avoid| !avoid.is_empty()).map(|avoid| format!("Avoid: {avoid}")),
        ];
        hint.content = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
    })
    .await
}

pub async fn working_note(scope: &Scope<'_>, tx: &mut Tx, op: LearnWorkingNote) -> Result<Saved> {
    save(scope, tx, op.project.as_deref(), Kind::WorkingNote, |note| {
        note.title = title(&op.subject);
        note.content = op.insight.clone();
        note.confidence.get_or_insert(Confidence::Observed);
        set(&mut note.files, op.related_files.clone());
        note.details
            .extend(op.related_symbols.clone().map(|s| ("relatedSymbols".into(), s.into())));
        note.details
            .extend(op.discovered_while.clone().map(|d| ("discoveredWhile".into(), d.into())));
    })
    .await
}

pub async fn retrospect(scope: &Scope<'_>, tx: &mut Tx, op: Retrospect) -> Result<Retrospected> {
    let project = || op.project.clone();
    let mut saved = Vec::new();
    for each in op.new_conventions {
        saved.push(convention(scope, tx, LearnConvention { project: project(), ..each }).await?);
    }
    for each in op.new_tool_hints {
        saved.push(tool_hint(scope, tx, LearnToolHint { project: project(), ..each }).await?);
    }
    for each in op.knowledge_cards {
        saved.push(card(scope, tx, SaveCard { project: project(), ..each }).await?);
    }
    if let summary @ Some(_) = op.task_summary.filter(|summary| !summary.trim().is_empty()) {
        match super::history::log_entry(
            scope,
            tx,
            LogEntry { summary, project: project(), ..LogEntry::default() },
        )
        .await
        {
            // A session that is kept out of capture has no timeline, and may still save knowledge.
            Err(fault) if fault.0.kind != ctxmgr_core::ErrorKind::Conflict => return Err(fault),
            _ => {}
        }
    }
    Ok(Retrospected { saved })
}

/// `fill` sets what the caller gave, on a new memory or on the one with the same title.
async fn save(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: Option<&str>,
    kind: Kind,
    fill: impl Fn(&mut Memory),
) -> Result<Saved> {
    let project = scope.project_to_write(tx, project).await?;
    let mut fresh = Memory { kind, ..scope.new_memory(&project) };
    fill(&mut fresh);
    let Some(old) = memories::namesake(tx, Some(&project.id), &fresh)? else {
        return create(scope, tx, project, fresh).await;
    };
    // What is saved again is wanted again.
    let mut memory =
        Memory { archived: false, use_count: old.memory.use_count + 1, ..old.memory.clone() };
    fill(&mut memory);
    scope.tie(&project, &mut memory).await;
    let outcome = revise(tx, &old, with_provenance_of(fresh, memory))?;
    Ok(Saved { id: old.memory.id, outcome, project_name: project.name, similar: Vec::new() })
}

pub fn with_provenance_of(author: Memory, memory: Memory) -> Memory {
    let Memory { updated, origin, session_id, branch, commit, .. } = author;
    Memory { updated, origin, session_id, branch, commit, ..memory }
}

/// What a revision is made of. Flags and counts change without one.
fn wording(m: &Memory) -> impl PartialEq {
    (
        &m.title,
        &m.content,
        &m.category,
        &m.tags,
        &m.folder,
        &m.source,
        m.confidence,
        &m.files,
        &m.details,
    )
}

/// Stores a new state of a memory and keeps the other in its history. Whichever was written
/// later stays current, so a save that waited in the queue overwrites nothing newer.
pub fn revise(tx: &mut Tx, old: &MemoryRow, mut memory: Memory) -> Result<Outcome> {
    let is_late = ctxmgr_core::time::precedes(memory.updated, old.memory.updated);
    if wording(&memory) == wording(&old.memory) {
        // New ties hold for the branch and commit that they were made on.
        let author = if memory.ties == old.memory.ties { &old.memory } else { &memory };
        let memory =
            Memory { revision: old.memory.revision, ..with_provenance_of(author.clone(), memory) };
        if is_late || memory == old.memory {
            return Ok(Outcome::Unchanged);
        }
        memories::replace(tx, old, &memory)?;
        return Ok(Outcome::Updated);
    }
    // The verdict was about the old content, unless it came with the new one.
    if memory.content != old.memory.content && memory.wrong == old.memory.wrong {
        memory.wrong = None;
    }
    let mut earlier = old.memory.clone();
    if is_late {
        std::mem::swap(&mut earlier, &mut memory);
    }
    (earlier.revision, memory.revision) = (old.memory.revision, old.memory.revision + 1);
    memories::keep_revision(tx, old.seq, &earlier)?;
    memories::replace(tx, old, &memory)?;
    Ok(if is_late { Outcome::Superseded } else { Outcome::Updated })
}

pub fn set<T>(field: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *field = value;
    }
}

pub fn set_flags(memory: &mut Memory, flags: Flags) {
    set(&mut memory.pinned, flags.pinned);
    set(&mut memory.selected, flags.selected);
    set(&mut memory.archived, flags.archived);
    set(&mut memory.is_global, flags.is_global);
    set(&mut memory.include_in_context, flags.include_in_context);
}

pub fn title(given: &str) -> String {
    text::one_line(given, TITLE_CHARS)
}

pub fn category(given: &str) -> String {
    given.trim().to_owned()
}

pub fn tags(given: &[String]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let tags = given.iter().flat_map(|tags| tags.split(',')).map(str::trim);
    tags.filter(|tag| !tag.is_empty() && seen.insert(tag.to_lowercase())).map(Into::into).collect()
}

pub fn folder(given: &str) -> String {
    let names = given.split('/').map(str::trim).filter(|name| !name.is_empty());
    names.collect::<Vec<_>>().join("/")
}

/// Stores a memory that has no namesake, tied to the caller's checkout.
pub async fn create(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: ProjectRow,
    mut fresh: Memory,
) -> Result<Saved> {
    scope.tie(&project, &mut fresh).await;
    memories::insert(tx, Some(&project.id), &fresh)?;
    let project_name = project.name;
    Ok(Saved { id: fresh.id, outcome: Outcome::Created, project_name, similar: Vec::new() })
}
