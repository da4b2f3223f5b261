//! Lists the candidates that wait for review. Its modules carry out the verdicts on them.

mod card;
pub mod questions;
mod verdicts;

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, details, hosts, text};

use super::{Scope, memory};
use crate::analysis::rules::check;
use crate::error::Result;
use crate::features::knowledge;
use crate::features::rules;
use crate::search::similar;
use crate::store::Db;
use crate::store::memories::{self, MemoryRow};
pub use verdicts::decide;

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
            let message = format!("{} is not waiting for review", memory::quoted(&row.memory));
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
        let mut question = questions::of(db, &row.memory).await?;
        for side in question.iter_mut().flat_map(|it| [&mut it.newer, &mut it.older]) {
            side.content = shown(std::mem::take(&mut side.content));
        }
        candidates.push(Candidate {
            question,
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

/// Returns the title that a verdict gives a candidate. The suggested one follows an edit of the text.
fn title(op: &Review, row: &MemoryRow) -> String {
    let suggested = draft(row).title;
    match (op.title.as_deref().map(knowledge::title).filter(|it| *it != suggested), &op.content) {
        (Some(given), _) => given,
        (None, Some(new)) => knowledge::title_after_edit(&suggested, &content(row), new),
        (None, None) => suggested,
    }
}
