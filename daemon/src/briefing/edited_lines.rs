//! Finds the commit that explains the lines which an agent is about to change.

use std::ops::RangeInclusive;
use std::path::Path;

use ctxmgr_core::event::Body;
use ctxmgr_core::hosts::edits;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::text;

use super::compose::Item;
use super::precedent::commit_item;
use super::{Briefing, Hook};
use crate::error::Result;
use crate::features::commits::{self, log};
use crate::store::{Visibility, cues, deliveries, injections, memories};

/// A session is told no more commits than this at its edits.
const MAX_IN_A_SESSION: i64 = 3;
const REASON: &str = "explains the edited lines of";
const TOKENS: usize = 200;
const MAX_RANGES: usize = 8;
const FILE_BYTES: u64 = 1 << 20;

/// Returns the newest commit with a reason among those that wrote the lines of an edit. `paths` are
/// the call's files, from the top of the checkout.
pub async fn commit(briefing: &Briefing, hook: Hook<'_>, paths: &[String]) -> Result<Option<Item>> {
    let Hook { session, event, wait } = hook;
    let (Body::ToolStart(call), Some(project)) = (&event.body, &session.project_id) else {
        return Ok(None);
    };
    let replaced: Vec<String> = edits::of(call).into_iter().flat_map(|edit| edit.removed).collect();
    if replaced.is_empty() {
        return Ok(None);
    }
    let mut db = briefing.services.store.read().await?;
    let folder = Path::new(&event.cwd);
    for path in paths {
        if !cues::has_commits(&mut db, project, path).await? {
            continue;
        }
        let Some(Repository { worktree, .. }) = Repository::around(folder) else { break };
        let lines = lines_of(&worktree.join(path), &replaced);
        if lines.is_empty()
            || injections::count_items(&mut db, session.seq, REASON).await? >= MAX_IN_A_SESSION
        {
            continue;
        }
        // Without an answer in time, the edit goes on untold.
        let ids = log::of_lines(&worktree, path, &lines, wait / 3).await.unwrap_or_default();
        let (given, mut rows) = (deliveries::given(&mut db, session.seq).await?, Vec::new());
        for id in ids.iter().take(MAX_RANGES).map(|commit| commits::memory_id(project, commit)) {
            rows.extend(memories::by_id(&mut db, &Visibility::Everything, &id).await?);
        }
        rows.retain(|row| row.memory.is_injectable() && row.memory.created < session.started_at);
        let Some(row) = rows.into_iter().max_by_key(|row| row.memory.created) else { continue };
        let item = commit_item(row.clone(), format!("{REASON} {path}"), TOKENS);
        if !given.contains(&item.key)
            && commits::holds(&briefing.services.gate(), &mut db, &row, Some(folder), wait / 6)
                .await?
        {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

/// Returns the lines, counted from 1, that hold the texts. A file that cannot be read has none.
fn lines_of(file: &Path, texts: &[String]) -> Vec<RangeInclusive<usize>> {
    let is_small = file.metadata().is_ok_and(|file| file.is_file() && file.len() <= FILE_BYTES);
    let Some(Ok(bytes)) = is_small.then(|| std::fs::read(file)) else { return Vec::new() };
    let content = text::decode(&bytes).replace("\r\n", "\n");
    let range = |wanted: &String| {
        // A long text reaches the daemon with its middle cut out.
        let wanted = wanted.split(ctxmgr_core::redact::CUT_MARK).next()?.replace("\r\n", "\n");
        let wanted = Some(wanted.trim()).filter(|wanted| !wanted.is_empty())?;
        let first = content[..content.find(wanted)?].matches('\n').count() + 1;
        Some(first..=first + wanted.matches('\n').count())
    };
    texts.iter().filter_map(range).take(MAX_RANGES).collect()
}
