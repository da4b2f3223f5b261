//! Carries out the verdicts on candidates.

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, details};

use super::{card, content, draft, named, questions, suggested_check, title};
use crate::error::Result;
use crate::features::learning::proposals;
use crate::features::{conclusions, knowledge, rules};
use crate::ops::undo::{self, Recording};
use crate::ops::{self, Scope, memory};
use crate::policy;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Tx, Visibility};

/// Carries out a verdict, and returns the card that it made or changed. Fails if a candidate is not
/// waiting, or the candidates cannot make one card.
pub async fn decide(scope: &Scope<'_>, tx: &mut Tx, op: Review) -> Result<Reviewed> {
    let rows = match op.verdict {
        Verdict::Clear => all_waiting(scope, tx, op.project.as_deref()).await?,
        _ => named(scope, tx, op.project.as_deref(), &op.ids).await?,
    };
    let recording = Recording::begin(tx, ActionKind::Verdict);
    let summary = summary(op.verdict, &rows);
    let (count, remarks) = (rows.len(), Vec::new());
    let mut reviewed = Reviewed { count, remarks, card: None, kind: None, team_problem: None };
    let mut drafts = Vec::new();
    for row in rows {
        if row.memory.has(details::DISAGREEING) {
            // The answer to an earlier question may have removed this one.
            if let Some(row) = memories::by_id(tx, &Visibility::Everything, &row.memory.id).await? {
                memories::amend(tx, &row, |question| question.draft = None).await?;
                reviewed.remarks.extend(questions::answer(scope, tx, op.verdict, &row).await?);
            }
        } else if op.verdict == Verdict::KeepOlder {
            let message = format!("{} has only one text", memory::quoted(&row.memory));
            return Err(Error::invalid(message, "Approve or reject it.").into());
        } else if policy::rules::is_proposal(&row.memory) {
            decide_on_rule(tx, op.verdict, &row).await?;
        } else {
            drafts.push(row);
        }
    }
    if matches!(op.verdict, Verdict::Approve | Verdict::Merge) && !drafts.is_empty() {
        write_cards(scope, tx, &op, &mut drafts, &mut reviewed).await?;
    }
    close(tx, &op, &drafts).await?;
    recording.end(scope, tx, summary).await?;
    Ok(reviewed)
}

async fn all_waiting(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: Option<&str>,
) -> Result<Vec<MemoryRow>> {
    let project = scope.existing_project(tx, project).await?;
    let waiting =
        memories::in_review(tx, &Visibility::Project(Some(project.id)), u32::MAX).await?.0;
    // A call that waited in the queue did not mean those that came after it.
    let is_meant = |row: &MemoryRow| row.memory.created <= scope.at;
    // An agent leaves what is the person's to decide.
    let may_clear = |row: &MemoryRow| !tx.is_for_agent || !policy::rules::is_proposal(&row.memory);
    Ok(waiting.into_iter().filter(|row| is_meant(row) && may_clear(row)).collect())
}

fn summary(verdict: Verdict, rows: &[MemoryRow]) -> String {
    let verb = match verdict {
        Verdict::Clear => "Cleared",
        _ if rows.iter().all(|row| row.memory.has(details::DISAGREEING)) => "Answered",
        Verdict::Approve | Verdict::KeepOlder => "Approved",
        Verdict::Edit => "Edited",
        Verdict::Merge => "Merged",
        Verdict::Reject => "Rejected",
    };
    undo::summary(verb, rows.iter().map(|row| draft(row).title).collect(), "candidates")
}

async fn write_cards(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: &Review,
    drafts: &mut [MemoryRow],
    reviewed: &mut Reviewed,
) -> Result<()> {
    let is_each = op.each && op.verdict == Verdict::Approve;
    if is_each {
        // Of two answers to one question, the later must be the one that stays.
        drafts.sort_by_key(|row| (row.memory.created, row.seq));
    }
    for rows in drafts.chunks(if is_each { 1 } else { drafts.len() }) {
        let enforce = op.enforce.filter(|_| !is_each || suggested_check(&rows[0]).is_some());
        let saved = card::write(scope, tx, op, enforce, rows, &mut reviewed.remarks).await?;
        reviewed.card = Some(saved);
        reviewed.kind = (op.verdict == Verdict::Approve).then(|| rules::becomes(&rows[0].memory));
    }
    Ok(())
}

/// Takes candidates out of review, or edits their drafts. What a person has judged is no longer told
/// in the words of its session.
async fn close(tx: &mut Tx, op: &Review, rows: &[MemoryRow]) -> Result<()> {
    for row in rows {
        let old = draft(row);
        let edited = (op.verdict == Verdict::Edit).then(|| Draft {
            title: title(op, row),
            content: op.content.clone().or(old.content),
            category: op.category.as_deref().map_or(old.category, knowledge::category),
            tags: op.tags.as_deref().map_or(old.tags, knowledge::tags),
            evidence: old.evidence,
        });
        let text = op.content.clone().unwrap_or_else(|| content(row));
        let is_reworded = text.trim() != row.memory.content.trim();
        let is_judged = match op.verdict {
            Verdict::Clear => false,
            Verdict::Edit => is_reworded,
            _ => true,
        };
        memories::amend(tx, row, |memory| {
            memory.draft = edited;
            memory.muted |= is_judged;
        })
        .await?;
        if row.memory.is_proposed_rule() && (is_reworded || op.verdict == Verdict::Reject) {
            conclusions::mute_echo(tx, &row.memory).await?;
        }
        if is_judged {
            conclusions::reconsider(tx, &row.memory).await?;
        }
    }
    match op.verdict {
        Verdict::Edit | Verdict::KeepOlder => {}
        Verdict::Reject => proposals::restore_candidates(tx, rows).await?,
        Verdict::Clear => drop(proposals::release_candidates(tx, rows).await?),
        Verdict::Approve | Verdict::Merge => {
            for source in proposals::release_candidates(tx, rows).await? {
                memories::amend(tx, &source, |memory| memory.muted = true).await?;
                conclusions::reconsider(tx, &source.memory).await?;
            }
        }
    }
    Ok(())
}

/// Makes a saved rule block as its author has proposed, or leaves it as it is.
async fn decide_on_rule(tx: &mut Tx, verdict: Verdict, row: &MemoryRow) -> Result<()> {
    match verdict {
        Verdict::Approve => ops::rules::accept(tx, row).await,
        Verdict::Reject if tx.is_for_agent => {
            let message = format!("only the user can decide on rule {}", row.memory.id);
            Err(policy::rules::persons_alone(message).into())
        }
        Verdict::Reject | Verdict::Clear => {
            memories::amend(tx, row, |rule| rule.draft = None).await
        }
        Verdict::Merge | Verdict::Edit | Verdict::KeepOlder => {
            let name = memory::quoted(&row.memory);
            let message = format!("{name} asks whether a saved rule should block");
            Err(Error::invalid(message, "Approve or reject it, or edit the rule.").into())
        }
    }
}
