//! Saves the four kinds of knowledge. A save under a known title updates that memory.

use ctxmgr_core::api::*;
use ctxmgr_core::limits::TITLE_CHARS;
use ctxmgr_core::{ErrorKind, details};

use super::{Scope, history};
use crate::error::Result;
use crate::features::knowledge::{category, folder, tags, title, with_provenance_of};
use crate::store::projects::ProjectRow;
use crate::store::{Tx, memories};

/// Saves a card, whose category is `note` unless one is given.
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

/// Saves a convention, whose confidence is `observed` unless one is given or known.
pub async fn convention(scope: &Scope<'_>, tx: &mut Tx, op: LearnConvention) -> Result<Saved> {
    // Models fill in optional arguments with nothing.
    let check = op.check.clone().and_then(|mut check| {
        for part in [&mut check.text, &mut check.before_stop] {
            part.take_if(|text| text.trim().is_empty());
        }
        check.filled()
    });
    check.iter().try_for_each(ctxmgr_calls::rules::validate)?;
    save(scope, tx, op.project.as_deref(), Kind::Convention, |convention| {
        convention.title = title(&op.title);
        convention.content = op.content.clone();
        convention.category = op.category.to_string();
        convention.confidence =
            op.confidence.or(convention.confidence).or(Some(Confidence::Observed));
        set(&mut convention.source, op.learned_from.clone());
        convention.set(details::CHECK, check.clone());
        convention
            .set(details::BLOCK, op.block.filter(|block| *block && convention.has(details::CHECK)));
    })
    .await
}

/// Saves a tool hint under the title `tool: pattern`.
pub async fn tool_hint(scope: &Scope<'_>, tx: &mut Tx, op: LearnToolHint) -> Result<Saved> {
    save(scope, tx, op.project.as_deref(), Kind::ToolHint, |hint| {
        let heading = format!("{}: {}", op.tool_name, op.pattern);
        hint.title = title(&heading);
        hint.set(details::TOOL_NAME, op.tool_name.clone());
        hint.set(details::PATTERN, op.pattern.clone());
        hint.set(details::EXAMPLE, op.example.clone());
        hint.set(details::ANTI_PATTERN, op.anti_pattern.clone());
        let avoid = hint.get(details::ANTI_PATTERN);
        let lines = [
            (heading.chars().count() > TITLE_CHARS).then(|| op.pattern.clone()),
            Some(format!("Example: {}", op.example)),
            avoid.filter(|avoid| !avoid.is_empty()).map(|avoid| format!("Avoid: {avoid}")),
        ];
        hint.content = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
    })
    .await
}

/// Saves a working note, with its subject as the title.
pub async fn working_note(scope: &Scope<'_>, tx: &mut Tx, op: LearnWorkingNote) -> Result<Saved> {
    save(scope, tx, op.project.as_deref(), Kind::WorkingNote, |note| {
        note.title = title(&op.subject);
        note.content = op.insight.clone();
        note.confidence.get_or_insert(Confidence::Observed);
        set(&mut note.files, op.related_files.clone());
        note.set(details::RELATED_SYMBOLS, op.related_symbols.clone());
        note.set(details::DISCOVERED_WHILE, op.discovered_while.clone());
    })
    .await
}

/// Saves several conventions, tool hints and cards at once, and logs the task's summary.
pub async fn retrospect(scope: &Scope<'_>, tx: &mut Tx, op: Retrospect) -> Result<Retrospected> {
    let project = || op.project.clone();
    let mut saved = Vec::new();
    // One item of a queued call may have been forgotten since, and the others are still wanted.
    let mut keep = |outcome: Result<Saved>| match outcome {
        Err(error) if error.is_forgotten() => Ok(()),
        outcome => outcome.map(|item| saved.push(item)),
    };
    for each in op.new_conventions {
        keep(convention(scope, tx, LearnConvention { project: project(), ..each }).await)?;
    }
    for each in op.new_tool_hints {
        keep(tool_hint(scope, tx, LearnToolHint { project: project(), ..each }).await)?;
    }
    for each in op.knowledge_cards {
        keep(card(scope, tx, SaveCard { project: project(), ..each }).await)?;
    }
    if let summary @ Some(_) = op.task_summary.filter(|summary| !summary.trim().is_empty()) {
        let entry = LogEntry { summary, project: project(), ..LogEntry::default() };
        match history::log_entry(scope, tx, entry).await {
            // A session that is kept out of capture has no timeline, and may still save knowledge.
            Err(error) if error.0.kind != ErrorKind::Conflict => return Err(error),
            _ => {}
        }
    }
    Ok(Retrospected { saved })
}

/// Creates a memory or updates the one with the same title. `fill` sets what the caller gave.
pub async fn save(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: Option<&str>,
    kind: Kind,
    fill: impl Fn(&mut Memory),
) -> Result<Saved> {
    let project = scope.project_to_write(tx, project).await?;
    let mut fresh = Memory { kind, ..scope.new_memory(&project) };
    fill(&mut fresh);
    let Some(old) = memories::namesake(tx, Some(&project.id), &fresh).await? else {
        return create(scope, tx, project, fresh).await;
    };
    // What is saved again is wanted again.
    let mut memory =
        Memory { archived: false, use_count: old.memory.use_count + 1, ..old.memory.clone() };
    fill(&mut memory);
    scope.tie(&project, &mut memory).await;
    let outcome = scope.revise(tx, &old, with_provenance_of(fresh, memory)).await?;
    Ok(saved(old.memory.id, outcome, project))
}

/// Overwrites a field if a value is given.
pub fn set<T>(field: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *field = value;
    }
}

/// Overwrites the flags that are given.
pub fn set_flags(memory: &mut Memory, flags: Flags) {
    set(&mut memory.pinned, flags.pinned);
    set(&mut memory.selected, flags.selected);
    set(&mut memory.archived, flags.archived);
    set(&mut memory.is_global, flags.is_global);
    set(&mut memory.include_in_context, flags.include_in_context);
}

/// Stores a memory that has no namesake, tied to the caller's checkout.
pub async fn create(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: ProjectRow,
    mut fresh: Memory,
) -> Result<Saved> {
    scope.tie(&project, &mut fresh).await;
    let id = scope.insert(tx, &project, fresh).await?.id.clone();
    Ok(saved(id, Outcome::Created, project))
}

/// Returns the result of a save, without the fields that are added after its commit.
pub fn saved(id: String, outcome: Outcome, project: ProjectRow) -> Saved {
    Saved {
        id,
        outcome,
        project_name: project.name,
        similar: Vec::new(),
        team_problem: None,
        awaits_approval: None,
    }
}
