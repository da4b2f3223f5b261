//! Revises memories, and normalises their titles and labels.

use std::collections::HashSet;

use ctxmgr_core::api::{Kind, Memory, Outcome};
use ctxmgr_core::limits::TITLE_CHARS;
use ctxmgr_core::{details, text, time};

use crate::analysis::comparable;
use crate::analysis::language::{Part, Shape, parts, subject};
use crate::analysis::lineage::wording_of;
use crate::error::Result;
use crate::policy::{Dating, Gate};
use crate::store::Tx;
use crate::store::memories::{self, MemoryRow};

/// Returns `memory` with the time, origin, session, branch and commit of `author`.
pub fn with_provenance_of(author: Memory, memory: Memory) -> Memory {
    let Memory { updated, origin, session_id, branch, commit, .. } = author;
    match memory.kind.is_curated() {
        true => Memory { updated, origin, session_id, branch, commit, ..memory },
        // A capture stays part of its session, whoever rewords it.
        false => Memory { updated, ..memory },
    }
}

/// Returns `memory` with the text of an earlier revision. The ties come back too, so the text is as
/// stale as it would have become. Labels and marks stay as they are.
pub fn with_text_of(earlier: Memory, memory: Memory) -> Memory {
    let (replaced_by, done_at) = (memory.get(details::REPLACED_BY), memory.get(details::DONE_AT));
    let Memory { title, content, files, ties, branch, commit, details, .. } = earlier;
    let mut memory = Memory { title, content, files, ties, branch, commit, details, ..memory };
    memory.unset(details::REPLACED_BY);
    memory.unset(details::DONE_AT);
    memory.with(details::REPLACED_BY, replaced_by).with(details::DONE_AT, done_at)
}

/// Returns the title for a text that has been reworded. A title that was a sentence of the old text
/// would go on saying that, so it becomes the closest sentence of the new.
pub fn title_after_edit(title: &str, old: &str, new: &str) -> String {
    const CHARS: usize = 100;
    let bare =
        |text: &str| text.replace(['*', '`'], "").trim_end_matches(['.', '!', '…']).to_owned();
    let (words, is_cut) = (comparable(&bare(title)), title.ends_with('…'));
    let is_source = |part: &Part| {
        let said = comparable(&bare(part.text));
        said == words
            || (is_cut && said.starts_with(&words))
            || said.strip_suffix(&words).is_some_and(|speaker| speaker.ends_with(": "))
    };
    let sentences = |text| parts(text).into_iter().filter(|it| it.shape == Shape::Sentence);
    if !sentences(old).any(|it| is_source(&it)) || sentences(new).any(|it| is_source(&it)) {
        return title.to_owned();
    }
    let stems = subject(title);
    let shared = |part: &Part| subject(part.text).iter().filter(|it| stems.contains(it)).count();
    let closest = sentences(new).rev().max_by_key(shared).map_or(new, |part| part.text);
    text::one_line(closest.trim_end_matches(['.', '!']), CHARS)
}

/// Brings the title and details that repeat a memory's text in line with an edit of that.
pub fn follow_text(old: &Memory, memory: &mut Memory) {
    if memory.title == old.title && memory.content != old.content {
        memory.title = title_after_edit(&old.title, &old.content, &memory.content);
    }
    if memory.title != old.title {
        memory.unset(details::WHAT);
    }
    if memory.kind != Kind::ToolHint {
        return;
    }
    if memory.title != old.title {
        memory.unset(details::TOOL_NAME);
        memory.unset(details::PATTERN);
        if let Some((tool, pattern)) = memory.title.clone().split_once(": ") {
            memory.set(details::TOOL_NAME, tool.to_owned());
            memory.set(details::PATTERN, pattern.to_owned());
        }
    }
    if memory.content != old.content {
        let content = format!("\n{}", memory.content.trim());
        let (rest, avoid) = content.split_once("\nAvoid: ").unwrap_or((&content, ""));
        let example = rest.split_once("\nExample: ").map_or(rest, |(_, example)| example);
        memory.set(details::EXAMPLE, example.trim().to_owned());
        memory.unset(details::ANTI_PATTERN);
        memory.set(details::ANTI_PATTERN, (!avoid.is_empty()).then(|| avoid.to_owned()));
    }
}

/// Gives a memory the tags, files and ties of another, whose text it takes in. Each text keeps the
/// ties that it had, so a merge does not say that either still holds.
pub fn absorb_labels(memory: &mut Memory, other: &Memory) {
    fn add_new<T: Clone + PartialEq>(known: &mut Vec<T>, more: &[T]) {
        let new: Vec<T> = more.iter().filter(|it| !known.contains(it)).cloned().collect();
        known.extend(new);
    }
    memory.tags = tags(&[&memory.tags[..], &other.tags].concat());
    add_new(&mut memory.files, &other.files);
    for tie in &other.ties {
        match memory.ties.iter_mut().find(|own| own.path == tie.path) {
            Some(own) => add_new(&mut own.parts, &tie.parts),
            None => memory.ties.push(tie.clone()),
        }
    }
    if memory.commit.is_none() {
        (memory.branch, memory.commit) = (other.branch.clone(), other.commit.clone());
    }
}

/// Stores a new state of a memory and keeps the other in its history. Whichever was written later
/// stays current, so a save that waited in the queue overwrites nothing newer. Fails if the new
/// text has been forgotten.
pub async fn revise(
    gate: &Gate<'_>,
    tx: &mut Tx,
    old: &MemoryRow,
    mut memory: Memory,
    dating: Dating,
) -> Result<Outcome> {
    let admit = |memory| gate.memory(old.project_id.as_deref(), memory, dating);
    let is_late = time::precedes(memory.updated, old.memory.updated);
    if wording_of(&memory) == wording_of(&old.memory) {
        // New ties hold for the branch and commit that they were made on.
        let author = if memory.ties == old.memory.ties { &old.memory } else { &memory };
        let memory =
            Memory { revision: old.memory.revision, ..with_provenance_of(author.clone(), memory) };
        if is_late || memory == old.memory {
            return Ok(Outcome::Unchanged);
        }
        memories::replace(tx, old, &admit(memory)?).await?;
        return Ok(Outcome::Updated);
    }
    // The verdict was about the old content, unless it came with the new one.
    if memory.content != old.memory.content && memory.wrong == old.memory.wrong {
        memory.wrong = None;
    }
    let revision = old.memory.revision;
    if is_late {
        memories::add_revision(tx, old.seq, &admit(Memory { revision, ..memory })?).await?;
        memories::amend(tx, old, |current| current.revision += 1).await?;
        return Ok(Outcome::Superseded);
    }
    let memory = admit(Memory { revision: revision + 1, ..memory })?;
    memories::keep_revision(tx, old).await?;
    memories::replace(tx, old, &memory).await?;
    Ok(Outcome::Updated)
}

/// Returns a title as one line of limited length.
pub fn title(given: &str) -> String {
    text::one_line(given, TITLE_CHARS)
}

/// Returns a category without surrounding space.
pub fn category(given: &str) -> String {
    given.trim().to_owned()
}

/// Splits tags at commas, and drops empty ones and repeats in any letter case.
pub fn tags(given: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    let tags = given.iter().flat_map(|tags| tags.split(',')).map(str::trim);
    tags.filter(|tag| !tag.is_empty() && seen.insert(tag.to_lowercase())).map(Into::into).collect()
}

/// Returns a folder's path without empty names or space around its slashes.
pub fn folder(given: &str) -> String {
    let names = given.split('/').map(str::trim).filter(|name| !name.is_empty());
    names.collect::<Vec<_>>().join("/")
}
