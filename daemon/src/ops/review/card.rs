//! Saves approved or merged candidates, as a new memory or into one that exists.

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind, details};

use super::{content, draft, title};
use crate::analysis::language::disagreement;
use crate::analysis::rules::check;
use crate::error::Result;
use crate::features::learning::proposals;
use crate::features::{knowledge, rules};
use crate::ops::memory::{self, quoted};
use crate::ops::{self, Scope, merge, save};
use crate::store::Tx;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::ProjectRow;

/// The source of a memory that was made in review starts with this.
const REVIEWED: &str = "Reviewed from ";

/// Saves the candidates as one memory, and adds to `remarks` what the person may not expect. Fails if
/// that would give it two answers, revive a text that was set aside, or publish one unasked.
pub async fn write(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: &Review,
    how: Option<Enforce>,
    rows: &[MemoryRow],
    remarks: &mut Vec<String>,
) -> Result<Saved> {
    if rows.iter().any(|row| row.project_id != rows[0].project_id) {
        let message = "the candidates are in different projects";
        return Err(Error::invalid(message, "Review them one by one.").into());
    }
    let project = rows[0].project_id.as_deref().or(op.project.as_deref());
    let project = scope.project_to_write(tx, project).await?;
    let mut fresh = proposed(scope, &project, op, rows)?;
    let words = fresh.content.clone();
    enforce(&mut fresh, &words, how)?;
    if let Some(check) = fresh.check() {
        let blocks = how == Some(Enforce::Block) && !tx.is_for_agent;
        remarks.push(format!("It {} {check}.", if blocks { "blocks" } else { "reminds against" }));
    }
    let Some(old) = target(scope, tx, &project, op, &fresh).await? else {
        check_memory_size(&fresh)?;
        return save::create(scope, tx, project, fresh).await;
    };
    if !op.publish && merge::is_shared(tx, &old).await? {
        return Err(merge::would_publish(&old.memory).into());
    }
    scope.tie(&project, &mut fresh).await;
    // Under a known title, an approval is a new answer to the question that an earlier one answered.
    let is_outdone = old.memory.source.starts_with(REVIEWED) || !old.memory.is_injectable();
    let mut memory = if op.replace || (op.verdict == Verdict::Approve && is_outdone) {
        let name = quoted(&old.memory);
        remarks.push(format!("It replaces the text of {name}, which stays in the history."));
        replaced(&old.memory, fresh)
    } else {
        if op.verdict == Verdict::Approve {
            remarks.push(format!("It was added to {}, which has its title.", quoted(&old.memory)));
        }
        appended(&old.memory, fresh)?
    };
    knowledge::follow_text(&old.memory, &mut memory);
    enforce(&mut memory, &words, how)?;
    check_memory_size(&memory)?;
    memory.updated = scope.at.max(old.memory.updated);
    let outcome = scope.revise(tx, &old, memory).await?;
    Ok(save::saved(old.memory.id, outcome, project))
}

/// Returns the memory that the candidates would make by themselves.
fn proposed(
    scope: &Scope<'_>,
    project: &ProjectRow,
    op: &Review,
    rows: &[MemoryRow],
) -> Result<Memory> {
    let (suggested, texts) = (draft(&rows[0]), rows.iter().map(content).collect::<Vec<_>>());
    let disagrees = |at: usize| texts[..at].iter().any(|it| disagreement::between(it, &texts[at]));
    if op.content.is_none() && (1..texts.len()).any(disagrees) {
        let hint = "Approve the one that holds, and reject the other.";
        return Err(
            Error::new(ErrorKind::Conflict, "two of these candidates disagree", hint).into()
        );
    }
    let ids: Vec<&str> = rows.iter().map(|row| row.memory.id.as_str()).collect();
    let fresh = Memory {
        title: title(op, &rows[0]),
        content: op.content.clone().unwrap_or_else(|| texts.join("\n\n")),
        category: op.category.as_deref().map_or(suggested.category, knowledge::category),
        tags: op.tags.as_deref().map_or(suggested.tags, knowledge::tags),
        files: rows[0].memory.files.clone(),
        source: format!("{REVIEWED}{}", ids.join(", ")),
        // Forgetting that session then names it.
        session_id: rows[0].memory.session_id.clone(),
        ..scope.new_memory(project)
    };
    Ok(match op.verdict {
        Verdict::Approve => proposals::approved(rows, rules::approved(rows, fresh)?),
        _ => fresh,
    })
}

/// Returns the memory that a merge names, or that has the title of an approval.
async fn target(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: &ProjectRow,
    op: &Review,
    fresh: &Memory,
) -> Result<Option<MemoryRow>> {
    let Some(into) = op.into.as_deref().filter(|_| op.verdict == Verdict::Merge) else {
        return memories::namesake(tx, Some(&project.id), fresh).await;
    };
    let row = memory::by_id_or_title(scope, tx, Some(&project.id), into).await?;
    if !row.memory.kind.is_curated() {
        let message = format!("{} is not a card", quoted(&row.memory));
        return Err(Error::invalid(message, "Give a card's id or title.").into());
    }
    Ok(Some(row))
}

/// Returns a memory with a new text. What was held against the old one does not apply to it.
fn replaced(old: &Memory, fresh: Memory) -> Memory {
    let mut memory = Memory {
        content: fresh.content.clone(),
        source: fresh.source.clone(),
        confidence: fresh.confidence.or(old.confidence),
        files: Vec::new(),
        ties: Vec::new(),
        archived: false,
        muted: false,
        wrong: None,
        ..old.clone()
    };
    // A rule that was set aside must not come back into force with other words.
    if !old.is_injectable() {
        memory.unset(details::CHECK);
        memory.unset(details::BLOCK);
    }
    knowledge::absorb_labels(&mut memory, &fresh);
    knowledge::with_provenance_of(fresh, memory)
}

fn appended(old: &Memory, fresh: Memory) -> Result<Memory> {
    let hint = "Replace its text instead (`--replace`), or choose another card or title.";
    merge::check_in_use(old, hint)?;
    if disagreement::between(&old.content, &fresh.content) {
        let message = format!("this disagrees with what {} says", quoted(old));
        return Err(Error::new(ErrorKind::Conflict, message, hint).into());
    }
    let mut memory = Memory { confidence: fresh.confidence.or(old.confidence), ..old.clone() };
    if !memory.content.contains(fresh.content.trim()) {
        memory.content += &format!("\n\n{}", fresh.content);
    }
    knowledge::absorb_labels(&mut memory, &fresh);
    Ok(memory::reworded_by(fresh, memory))
}

/// Gives an approved convention the check that its words have. Fails if they have none.
fn enforce(rule: &mut Memory, words: &str, how: Option<Enforce>) -> Result<()> {
    let Some(how) = how else { return Ok(()) };
    let check = check::of(words).filter(|_| rule.kind == Kind::Convention).ok_or_else(|| {
        let hint = "Approve it as it is, and give it one with `ctxmgr rule add`.";
        Error::invalid("these words have no ready-made check", hint)
    })?;
    ops::rules::set_check(rule, Some(check), how == Enforce::Block);
    Ok(())
}
