//! Keeps a model's proposals in review, and the candidates that a distilled one stands for.

use std::collections::HashSet;

use ctxmgr_core::api::*;
use ctxmgr_core::limits::TITLE_CHARS;
use ctxmgr_core::text::one_line;
use ctxmgr_core::{details, ids, time};
use serde_json::Value;

use super::schema;
use crate::error::Result;
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Tx, Visibility, learning};

/// The content of a tool hint starts with this.
pub(super) const EXAMPLE: &str = "Example: ";

const MAX_FILES: usize = 30;

/// A memory that a model has proposed.
pub(super) struct Proposal {
    pub kind: Kind,
    pub title: String,
    pub content: String,
    pub category: String,
    pub tags: Vec<String>,
}

/// Returns the sources that an item of an answer names among those that were sent, or `None` if one
/// of them is gone.
pub(super) fn sources<'a>(
    item: &Value,
    sent: &'a [Option<MemoryRow>],
) -> Option<Vec<&'a MemoryRow>> {
    let labels = item["sources"].as_array()?;
    let named = (0..sent.len()).filter(|index| labels.contains(&schema::label(*index).into()));
    named.map(|index| sent[index].as_ref()).collect()
}

impl Proposal {
    /// Makes a candidate for review, with its sources as evidence.
    pub fn into_memory(self, sources: &[&MemoryRow]) -> Memory {
        let Self { kind, title, content, category, tags } = self;
        let title = one_line(&title, TITLE_CHARS);
        let turns = || sources.iter().map(|row| &row.memory);
        // Paths come from what was captured, never from the model.
        let mut files: Vec<String> = Vec::new();
        for file in turns().flat_map(|turn| &turn.files) {
            let name = file.rsplit('/').next().unwrap_or(file);
            if (content.contains(name) || title.contains(name)) && !files.contains(file) {
                files.push(file.clone());
            }
        }
        files.truncate(MAX_FILES);
        let evidence = turns().map(|turn| Evidence {
            tool_name: format!("Turn {}", turn.id),
            input: one_line(&turn.title, 200),
            output: one_line(&turn.content, 300),
        });
        let evidence = evidence.collect();
        let turn_ids: Vec<String> = turns().map(|turn| turn.id.clone()).collect();
        let now = time::now();
        Memory {
            id: ids::short(),
            kind: Kind::Observation,
            draft: Some(Draft { title: title.clone(), content: None, category, tags, evidence }),
            title,
            content,
            files,
            created: now,
            updated: now,
            // This keeps it out of every search and list.
            archived: true,
            confidence: Some(Confidence::Inferred),
            origin: "learning".to_owned(),
            ..Memory::default()
        }
        .with(details::PROPOSED_KIND, kind)
        .with(details::SOURCE_TURNS, turn_ids)
    }
}

/// Adds its source turns, and what its kind has, to a memory that is made of proposals.
pub fn approved(candidates: &[MemoryRow], mut memory: Memory) -> Memory {
    let mut turns: Vec<_> = candidates.iter().flat_map(|row| row.memory.source_turns()).collect();
    if turns.is_empty() {
        return memory;
    }
    turns.sort();
    turns.dedup();
    memory.source = format!("Inferred by a model from {}, and approved", turns.join(", "));
    memory.set(details::SOURCE_TURNS, turns);
    match (memory.kind, memory.title.split_once(": ")) {
        (Kind::WorkingNote, _) => memory.confidence = Some(Confidence::Observed),
        (Kind::ToolHint, Some((tool, pattern))) => {
            let example = memory.content.strip_prefix(EXAMPLE).unwrap_or(&memory.content);
            let [tool, pattern, example] = [tool, pattern, example].map(str::to_owned);
            memory.set(details::TOOL_NAME, tool);
            memory.set(details::PATTERN, pattern);
            memory.set(details::EXAMPLE, example);
        }
        _ => {}
    }
    memory
}

/// Returns the proposals that were drawn from any of these turns.
pub async fn drawn_from(db: &mut Db, turns: &HashSet<String>) -> Result<Vec<MemoryRow>> {
    learning::proposals_from(db, &Vec::from_iter(turns)).await
}

/// Returns whether a candidate has left review in favour of a proposal.
pub fn is_replaced(candidate: &Memory) -> bool {
    candidate.has(details::SHELVED_DRAFT)
}

/// Takes a candidate out of review, in favour of a proposal.
pub(super) async fn replace(tx: &mut Tx, candidate: &MemoryRow) -> Result<()> {
    memories::amend(tx, candidate, |memory| {
        let draft = memory.draft.take();
        memory.set(details::SHELVED_DRAFT, draft);
    })
    .await
}

/// Returns to review the candidates for which these proposals stood, unless another still does.
pub async fn restore_candidates(tx: &mut Tx, proposals: &[MemoryRow]) -> Result<()> {
    for row in replaced_by(tx, proposals).await? {
        let others = learning::proposals_from(tx, &[&row.memory.id]).await?;
        if !others.iter().any(|other| is_distilled(other) && other.memory.draft.is_some()) {
            memories::amend(tx, &row, |memory| {
                memory.draft = memory.get(details::SHELVED_DRAFT);
                memory.unset(details::SHELVED_DRAFT);
            })
            .await?;
        }
    }
    Ok(())
}

/// Takes the candidates for which these proposals stood out of review for good, since the verdict
/// applies to them too. Returns them as they now are.
pub async fn release_candidates(tx: &mut Tx, proposals: &[MemoryRow]) -> Result<Vec<MemoryRow>> {
    let mut rows = replaced_by(tx, proposals).await?;
    for row in &mut rows {
        memories::amend(tx, row, |memory| memory.unset(details::SHELVED_DRAFT)).await?;
        row.memory.unset(details::SHELVED_DRAFT);
    }
    Ok(rows)
}

fn is_distilled(row: &MemoryRow) -> bool {
    row.memory.proposed_kind() == Some(Kind::Card)
}

async fn replaced_by(db: &mut Db, proposals: &[MemoryRow]) -> Result<Vec<MemoryRow>> {
    let distilled = proposals.iter().filter(|row| is_distilled(row));
    let ids: HashSet<String> = distilled.flat_map(|row| row.memory.source_turns()).collect();
    let mut rows = Vec::new();
    for id in ids {
        let row = memories::by_id(db, &Visibility::Everything, &id).await?;
        rows.extend(row.filter(|row| is_replaced(&row.memory)));
    }
    Ok(rows)
}
