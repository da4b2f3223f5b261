//! Lists card and convention candidates, and carries out the verdicts on them.

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, details, hosts, text};

use super::{Scope, memory, save};
use crate::analysis::rules::check;
use crate::error::Result;
use crate::features::learning::proposals;
use crate::features::{conflicts, disagreements, knowledge, rules};
use crate::policy;
use crate::search::similar;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Tx, Visibility};

const PREVIEW_CHARS: usize = 200;

/// Returns the candidates with these ids, each once. Fails if one is not waiting for review.
pub async fn named(
    scope: &Scope<'_>,
    db: &mut Db,
    project: Option<&str>,
    ids: &[String],
) -> Result<Vec<MemoryRow>> {
    let mut rows: Vec<MemoryRow> = Vec::new();
    for id in ids {
        let row = memory::by_id(scope, db, project, id.trim()).await?;
        if row.memory.draft.is_none() {
            let message = format!("`{id}` is not waiting for review");
            return Err(
                Error::not_found(message, "`ctxmgr review list` shows the candidates.").into()
            );
        }
        if rows.iter().all(|known| known.seq != row.seq) {
            rows.push(row);
        }
    }
    Ok(rows)
}

fn draft(row: &MemoryRow) -> Draft {
    row.memory.draft.clone().unwrap_or_default()
}

fn content(row: &MemoryRow) -> String {
    draft(row).content.unwrap_or_else(|| row.memory.content.clone())
}

fn suggested_check(row: &MemoryRow) -> Option<Check> {
    let is_stated =
        row.memory.kind == Kind::Observation && rules::becomes(&row.memory) == Kind::Convention;
    is_stated.then(|| check::of(&content(row))).flatten()
}

/// Lists the candidates as previews, or in full with the cards that are like them.
pub async fn list(scope: &Scope<'_>, db: &mut Db, op: ListCandidates) -> Result<CandidateList> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let (mut rows, total) = memories::in_review(db, &visibility, op.limit.unwrap_or(20)).await?;
    let whole = op.full || !op.ids.is_empty();
    if !op.ids.is_empty() {
        rows = named(scope, db, op.project.as_deref(), &op.ids).await?;
    }
    let mut candidates = Vec::new();
    for row in rows {
        let Draft { title, category, tags, evidence, .. } = draft(&row);
        let shown = |text: String| if whole { text } else { text::one_line(&text, PREVIEW_CHARS) };
        let proposal = super::rules::proposal(&row.memory);
        let asked = proposal.as_ref().map(|it| format!("Approve to have this rule {it}."));
        candidates.push(Candidate {
            similar_cards: if whole {
                similar_cards(scope, db, &row, &title).await?
            } else {
                Vec::new()
            },
            kind: rules::becomes(&row.memory),
            suggested_check: suggested_check(&row),
            is_saved_rule: proposal.is_some(),
            inferred: row.memory.proposed_kind().is_some(),
            source_turns: row.memory.source_turns(),
            tool_calls: if whole { evidence } else { Vec::new() },
            prompt: shown(row.memory.get(details::PROMPT).unwrap_or_default()),
            suggested_content: shown(asked.unwrap_or_else(|| content(&row))),
            suggested_title: title,
            suggested_category: category,
            tags,
            participant: hosts::label(&row.memory.origin).to_owned(),
            created_at: row.memory.created,
            project_name: row.project_name,
            id: row.memory.id,
        });
    }
    Ok(CandidateList { total, candidates })
}

async fn similar_cards(
    scope: &Scope<'_>,
    db: &mut Db,
    row: &MemoryRow,
    title: &str,
) -> Result<Vec<SimilarCard>> {
    let card = Memory { title: title.to_owned(), content: content(row), ..Memory::default() };
    similar::to(&scope.ops.search, db, row.project_id.clone(), &card, &[Kind::Card]).await
}

/// Carries out a verdict, and returns the card that it made or changed. Fails if a candidate is not
/// waiting, or the candidates cannot make one card.
pub async fn decide(scope: &Scope<'_>, tx: &mut Tx, op: Review) -> Result<Reviewed> {
    let rows = match op.verdict {
        Verdict::Clear => {
            let project = scope.existing_project(tx, op.project.as_deref()).await?;
            let waiting =
                memories::in_review(tx, &Visibility::Project(Some(project.id)), u32::MAX).await?.0;
            // A call that waited in the queue did not mean those that came after it.
            let is_meant = |row: &MemoryRow| row.memory.created <= scope.at;
            // An agent leaves what is the person's to decide.
            let may_clear =
                |row: &MemoryRow| !tx.is_for_agent || !policy::rules::is_proposal(&row.memory);
            waiting.into_iter().filter(|row| is_meant(row) && may_clear(row)).collect()
        }
        _ => named(scope, tx, op.project.as_deref(), &op.ids).await?,
    };
    let count = rows.len();
    let (saved_rules, rows): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| policy::rules::is_proposal(&row.memory));
    for row in &saved_rules {
        decide_on_rule(tx, op.verdict, row).await?;
    }
    let (questions, drafts): (Vec<_>, Vec<_>) =
        rows.iter().cloned().partition(|row| row.memory.has(details::DISAGREEING));
    for question in &questions {
        tx.changes.projects.extend(question.project_id.clone());
        match op.verdict {
            Verdict::Merge | Verdict::Edit => {
                let message = format!("`{}` asks which of two memories holds", question.memory.id);
                return Err(
                    Error::invalid(message, "Approve or reject it, or edit one of them.").into()
                );
            }
            _ if question.memory.has(details::CONFLICT) => {
                conflicts::settle(tx, &question.memory).await?
            }
            Verdict::Approve => disagreements::settle(tx, question).await?,
            Verdict::Reject | Verdict::Clear => {}
        }
    }
    let card = match op.verdict {
        Verdict::Approve | Verdict::Merge if !drafts.is_empty() => {
            Some(write_card(scope, tx, &op, &drafts).await?)
        }
        _ => None,
    };
    for row in &rows {
        let edited = || {
            let old = draft(row);
            Draft {
                title: op.title.as_deref().map_or(old.title, knowledge::title),
                content: op.content.clone().or(old.content),
                category: op.category.as_deref().map_or(old.category, knowledge::category),
                tags: op.tags.as_deref().map_or(old.tags, knowledge::tags),
                evidence: old.evidence,
            }
        };
        memories::amend(tx, row, |memory| {
            memory.draft = (op.verdict == Verdict::Edit).then(edited)
        })
        .await?;
    }
    match op.verdict {
        Verdict::Edit => {}
        Verdict::Reject => proposals::restore_candidates(tx, &rows).await?,
        Verdict::Approve | Verdict::Merge | Verdict::Clear => {
            proposals::release_candidates(tx, &rows).await?
        }
    }
    let kind = drafts
        .first()
        .filter(|_| op.verdict == Verdict::Approve)
        .map(|row| rules::becomes(&row.memory));
    Ok(Reviewed { count, card, kind, team_problem: None })
}

/// Makes a saved rule block as its author has proposed, or leaves it as it is.
async fn decide_on_rule(tx: &mut Tx, verdict: Verdict, row: &MemoryRow) -> Result<()> {
    let id = &row.memory.id;
    match verdict {
        Verdict::Approve => super::rules::accept(tx, row).await,
        Verdict::Reject if tx.is_for_agent => {
            Err(policy::rules::persons_alone(format!("only the user can decide on rule {id}"))
                .into())
        }
        Verdict::Reject | Verdict::Clear => {
            memories::amend(tx, row, |rule| rule.draft = None).await
        }
        Verdict::Merge | Verdict::Edit => {
            let message = format!("`{id}` asks whether a saved rule should block");
            Err(Error::invalid(message, "Approve or reject it, or edit the rule.").into())
        }
    }
}

/// Gives an approved convention the check that its words have. Fails if they have none.
fn enforce(rule: &mut Memory, words: &str, how: Option<Enforce>) -> Result<()> {
    let Some(how) = how else { return Ok(()) };
    let check = check::of(words).filter(|_| rule.kind == Kind::Convention).ok_or_else(|| {
        let hint = "Approve it as it is, and give it one with `ctxmgr rule add`.";
        Error::invalid("these words have no ready-made check", hint)
    })?;
    super::rules::set_check(rule, Some(check), how == Enforce::Block);
    Ok(())
}

/// Saves the candidates as a card. An approval under the title of an existing card adds to it, like
/// a merge: nobody who approves a candidate means to lose a card.
async fn write_card(
    scope: &Scope<'_>,
    tx: &mut Tx,
    op: &Review,
    rows: &[MemoryRow],
) -> Result<Saved> {
    let (first, suggested) = (&rows[0], draft(&rows[0]));
    if rows.iter().any(|row| row.project_id != first.project_id) {
        return Err(Error::invalid(
            "the candidates are in different projects",
            "Review them one by one.",
        )
        .into());
    }
    let project =
        scope.project_to_write(tx, first.project_id.as_deref().or(op.project.as_deref())).await?;
    let fresh = Memory {
        title: op.title.as_deref().map_or(suggested.title, knowledge::title),
        content: op
            .content
            .clone()
            .unwrap_or_else(|| rows.iter().map(content).collect::<Vec<_>>().join("\n\n")),
        category: op.category.as_deref().map_or(suggested.category, knowledge::category),
        tags: op.tags.as_deref().map_or(suggested.tags, knowledge::tags),
        files: first.memory.files.clone(),
        source: format!("Reviewed from {}", op.ids.join(", ")),
        ..scope.new_memory(&project)
    };
    let mut fresh = match op.verdict {
        Verdict::Approve => proposals::approved(rows, rules::approved(rows, fresh)?),
        _ => fresh,
    };
    let words = fresh.content.clone();
    enforce(&mut fresh, &words, op.enforce)?;
    let target = match op.into.as_deref().filter(|_| op.verdict == Verdict::Merge) {
        Some(into) => {
            let name = GetMemory {
                project: Some(project.id.clone()),
                id: Some(into.into()),
                title: Some(into.into()),
            };
            let card = memory::get(scope, tx, name).await?.card;
            if !card.kind.is_curated() {
                return Err(Error::invalid(
                    format!("`{into}` is not a card"),
                    "Give a card's id or title.",
                )
                .into());
            }
            Some(memory::by_id(scope, tx, Some(&project.id), &card.id).await?)
        }
        None => memories::namesake(tx, Some(&project.id), &fresh).await?,
    };
    let Some(old) = target else {
        check_memory_size(&fresh)?;
        return save::create(scope, tx, project, fresh).await;
    };
    let mut merged = Memory {
        content: format!("{}\n\n{}", old.memory.content, fresh.content),
        tags: knowledge::tags(&[&old.memory.tags[..], &fresh.tags].concat()),
        archived: false,
        confidence: fresh.confidence.or(old.memory.confidence),
        ..old.memory.clone()
    };
    enforce(&mut merged, &words, op.enforce)?;
    check_memory_size(&merged)?;
    merged = knowledge::with_provenance_of(
        Memory { updated: scope.at.max(old.memory.updated), ..fresh },
        merged,
    );
    scope.tie(&project, &mut merged).await;
    let outcome = scope.revise(tx, &old, merged).await?;
    Ok(save::saved(old.memory.id, outcome, project))
}
