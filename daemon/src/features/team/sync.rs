//! Compares a folder's files with a project's memories.
//!
//! Shared memories mirror one checkout at a time. A session's start, a prompt, a tool of ours and a
//! command first compare them with the caller's checkout, and edits go to that checkout's files.
//! Callers from different checkouts take turns, so each reads and edits its own cards. The daemon
//! also watches the last checkout, without polling; an edit that was queued while the daemon was
//! down goes there.
//!
//! A tool hook compares only when it stands in for a start or a prompt. While another worktree was
//! the last to ask, a note on a file is given only if both have the same card.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ctxmgr_core::api::{Memory, TEAM_FOLDER, TeamChanges, TeamMode, TeamProblem};
use ctxmgr_core::markdown::folder::Listing;
use ctxmgr_core::markdown::wording;
use ctxmgr_core::{ids, time};

use super::{Card, CardFolder, hide, history, take};
use crate::error::Result;
use crate::features::staleness;
use crate::policy::Dating;
use crate::services::Services;
use crate::store::memories::MemoryRow;
use crate::store::team::{self, Link, TeamRow};
use crate::store::{Tx, Visibility, memories};
use crate::system::git::Failure;

/// Whether the user has just approved all that the checkout holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Approval {
    Given,
    AsBefore,
}

struct Comparison<'a> {
    services: &'a Services,
    project: &'a str,
    root: &'a Path,
    follows: bool,
    /// The files that wait for approval. Git is asked when the first new text is met.
    unreviewed: Option<std::result::Result<HashSet<String>, Failure>>,

    folder: CardFolder,
    /// The links whose file has not been met yet.
    unmet: Vec<Link>,
    /// The ids that a file has been met for. A copy of that file is a card of its own.
    claimed: HashSet<String>,
    changes: TeamChanges,
}

/// Brings a checkout's files and the shared memories in line as far as the mode allows. Returns
/// what changed, and the problems of single files.
pub async fn run(
    services: &Services,
    tx: &mut Tx,
    row: &TeamRow,
    approval: Approval,
) -> Result<TeamChanges> {
    let mut comparison = Comparison {
        services,
        project: &row.project_id,
        root: Path::new(&row.root),
        follows: row.mode == TeamMode::Following,
        unreviewed: (approval == Approval::Given).then(|| Ok(HashSet::new())),
        folder: CardFolder::of(&row.root),
        unmet: team::links(tx, &row.project_id).await?,
        claimed: HashSet::new(),
        changes: TeamChanges::default(),
    };
    match comparison.folder.list() {
        _ if row.mode == TeamMode::Off => return Ok(comparison.changes),
        Ok(listing) => comparison.compare(tx, listing).await?,
        Err(reason) => {
            comparison.problem("", reason);
            comparison.compare(tx, Listing::default()).await?;
        }
    }
    team::clear_edits(tx, comparison.project).await?;
    Ok(comparison.changes)
}

fn about(path: &str, reason: impl Into<String>) -> TeamProblem {
    let path = format!("{TEAM_FOLDER}/{path}").trim_end_matches('/').to_owned();
    TeamProblem { path, reason: reason.into() }
}

fn how_to_settle(id: &str) -> String {
    format!("choose with `ctxmgr team resolve {id} --keep mine` or `--keep file`")
}

impl Comparison<'_> {
    fn problem(&mut self, path: &str, reason: impl Into<String>) {
        self.changes.problems.push(about(path, reason));
    }

    /// Returns whether a file's new text waits for approval, as all do if git cannot tell.
    async fn is_held(&mut self, path: &str) -> bool {
        if self.unreviewed.is_none() {
            self.unreviewed = Some(history::unreviewed(self.root).await);
        }
        !matches!(&self.unreviewed, Some(Ok(paths)) if !paths.contains(path))
    }

    fn meet(&mut self, is_it: impl Fn(&Link) -> bool) -> Option<Link> {
        let link = self.unmet.swap_remove(self.unmet.iter().position(is_it)?);
        self.claimed.insert(link.file_id.clone());
        Some(link)
    }

    async fn compare(&mut self, tx: &mut Tx, listing: Listing) -> Result<()> {
        for (path, reason) in listing.passed_over {
            self.problem(&path, reason);
        }
        let (mut cards, mut modified) = (Vec::new(), HashMap::new());
        for file in listing.files {
            modified.insert(file.path.clone(), time::millis(file.modified));
            cards.extend(self.read_if_changed(tx, &file.path).await?);
        }
        // Files are matched by id before by name, and a file that stayed where it was before a copy
        // of it.
        let same_id =
            |link: &Link, card: &Card| !link.file_id.is_empty() && link.file_id == card.said.id;
        let tests: [fn(&Link, &Card, bool) -> bool; 4] = [
            |link, card, same_id| same_id && link.path == card.path,
            |_, _, same_id| same_id,
            |link, card, _| link.path == card.path && either_lacks_id(link, card),
            |link, card, _| link.base == card.wording && either_lacks_id(link, card),
        ];
        for test in tests {
            for mut card in std::mem::take(&mut cards) {
                self.drop_copied_id(&mut card);
                match self.meet(|link| test(link, &card, same_id(link, &card))) {
                    Some(link) => self.known(tx, link, card).await?,
                    None => cards.push(card),
                }
            }
        }
        let by_content =
            if cards.is_empty() { HashMap::new() } else { self.unmet_contents(tx).await? };
        for mut card in cards {
            self.drop_copied_id(&mut card);
            let twin = by_content.get(&card.said.content).filter(|_| card.said.id.is_empty());
            let renamed = twin.and_then(|memory| self.meet(|link| link.memory == *memory));
            let link = if renamed.is_some() { renamed } else { self.namesake(tx, &card).await? };
            match link {
                Some(link) => self.known(tx, link, card).await?,
                None => self.arrive(tx, &card, modified[&card.path]).await?,
            }
        }
        for mut link in std::mem::take(&mut self.unmet) {
            if !self.follows || link.unshared || link.absent {
                continue;
            }
            if link.own
                && !matches!(history::was_committed(self.root, &link.path).await, Ok(true))
                && let Some(MemoryRow { memory, .. }) = memories::by_seq(tx, link.memory).await?
            {
                let reason = format!(
                    "it was deleted before it was committed, and the memory stays; run `ctxmgr \
                     team share {0}` or `ctxmgr team unshare {0}`",
                    memory.id
                );
                self.problem(&link.path, reason);
            } else {
                hide(tx, &mut link, true).await?;
                self.changes.removed += 1;
            }
        }
        Ok(())
    }

    fn drop_copied_id(&self, card: &mut Card) {
        if self.claimed.contains(&card.said.id) {
            card.said.id.clear();
        }
    }

    async fn read_if_changed(&mut self, tx: &mut Tx, path: &str) -> Result<Option<Card>> {
        if self.services.gate().excludes_path(&self.folder.top().join(path)) {
            self.changes.left_out.push(about(path, "its path is excluded in the settings"));
            return Ok(None);
        }
        let bytes = self.folder.read(path);
        let seen = bytes.as_ref().map(ids::digest).ok();
        let is_unchanged = |link: &Link| {
            link.path == path && Some(&link.seen) == seen.as_ref() && !link.absent && !link.unshared
        };
        if self.meet(is_unchanged).is_some() {
            return Ok(None);
        }
        match bytes.and_then(|bytes| Card::parse(self.services, path, bytes)) {
            Ok(card) => {
                if let Some(problem) = card.date_problem().filter(|_| self.follows) {
                    self.problem(path, problem);
                }
                return Ok(Some(card));
            }
            // Its memory keeps the last text that could be read.
            Err(reason) => match self.meet(|link| link.path == path) {
                None if !self.follows => self.changes.unread += 1,
                link => {
                    if let Some(mut link) = link.filter(|_| self.follows) {
                        hide(tx, &mut link, false).await?;
                    }
                    self.problem(path, reason);
                }
            },
        }
        Ok(None)
    }

    /// Maps the contents of unmet memories to their rows. A file with neither id nor heading
    /// changes its title with its name, and keeps its content.
    async fn unmet_contents(&self, tx: &mut Tx) -> Result<HashMap<String, i64>> {
        let without_id = self.unmet.iter().filter(|link| link.file_id.is_empty());
        let seqs: Vec<i64> = without_id.map(|link| link.memory).collect();
        let mut rows: Vec<_> = memories::by_seqs(tx, &seqs).await?.into_values().collect();
        rows.sort_by_key(|row| row.seq);
        Ok(rows.into_iter().map(|row| (row.memory.content, row.seq)).collect())
    }

    /// Ties a memory to the code of the checkout that its text has arrived in.
    fn tie(&self, memory: &mut Memory) {
        staleness::tie_captured(&self.services.gate(), self.root, memory);
    }

    /// Finds a link by title, for a file without an id that was renamed and edited at once.
    async fn namesake(&mut self, tx: &mut Tx, card: &Card) -> Result<Option<Link>> {
        let visibility = Visibility::Project(Some(self.project.to_owned()));
        let row = memories::by_title(tx, &visibility, &card.said.title).await?;
        Ok(row.and_then(|row| self.meet(|link| link.memory == row.seq && link.file_id.is_empty())))
    }

    async fn known(&mut self, tx: &mut Tx, mut link: Link, mut card: Card) -> Result<()> {
        if link.unshared {
            self.changes.left_out.push(about(&card.path, "its memory was unshared here"));
            return Ok(());
        }
        if !self.follows && !link.own {
            self.changes.unread += 1;
            return Ok(());
        }
        self.changes.added += u64::from(link.absent);
        hide(tx, &mut link, false).await?;
        let Some(row) = memories::by_seq(tx, link.memory).await? else { return Ok(()) };
        let (id, mine) = (&row.memory.id, wording(&row.memory));
        let apart = Link { path: card.path.clone(), seen: String::new(), ..link.clone() };
        if mine == card.wording {
            return team::save_link(tx, &card.agreed(link)).await;
        } else if card.wording == link.base {
            match card.rewrite(self.services, &self.folder, &row.memory) {
                Ok(written) => {
                    let file_id = std::mem::take(&mut card.said.id);
                    self.changes.written += 1;
                    take(self.services, tx, &row, &written).await?;
                    return team::save_link(tx, &Link { file_id, ..written.agreed(link) }).await;
                }
                Err(why) => self.problem(&card.path, format!("the edit of {id} waits: {why}")),
            }
        } else if mine != link.base {
            let settle = how_to_settle(id);
            self.problem(&card.path, format!("it was edited both here and in the file; {settle}"));
        } else if !self.follows
            || (!had_text(tx, &row, &card).await? && self.is_held(&card.path).await)
        {
            self.changes.unread += 1;
        } else if card.is_forgotten(self.services, self.project, id) {
            self.changes.left_out.push(about(&card.path, "its new text was forgotten here"));
        } else {
            self.tie(&mut card.said);
            take(self.services, tx, &row, &card).await?;
            self.changes.updated += 1;
            return team::save_link(tx, &card.agreed(link)).await;
        }
        team::save_link(tx, &apart).await
    }

    async fn arrive(&mut self, tx: &mut Tx, card: &Card, modified: i64) -> Result<()> {
        if !self.follows || self.is_held(&card.path).await {
            self.changes.unread += 1;
            return Ok(());
        }
        self.claimed.insert(card.said.id.clone());
        let link = Link { project_id: self.project.to_owned(), ..Link::default() };
        let short = |text: &str| ids::digest(text)[..12].to_owned();
        let stated = if card.said.id.is_empty() { short(&card.path) } else { card.said.id.clone() };
        let mut id = stated;
        while let Some(row) = memories::by_id(tx, &Visibility::Everything, &id).await? {
            let is_private = row.project_id.as_deref() == Some(self.project)
                && team::link(tx, row.seq).await?.is_none();
            if is_private && wording(&row.memory) == card.wording {
                let link = card.agreed(Link { memory: row.seq, own: true, ..link });
                return team::save_link(tx, &link).await;
            }
            if is_private && id == card.said.id {
                let settle = how_to_settle(&id);
                self.problem(&card.path, format!("its id is that of an unshared memory; {settle}"));
                return Ok(());
            }
            // A fork has the same files, and its cards are its own.
            id = short(&format!("{}\n{id}", self.project));
        }
        if card.is_forgotten(self.services, self.project, &id) {
            self.changes.left_out.push(about(&card.path, "it was forgotten here"));
            return Ok(());
        }
        let mut memory = card.new_memory(id, modified);
        self.tie(&mut memory);
        let memory = self.services.gate().memory(Some(self.project), memory, Dating::Now)?;
        let memory = memories::insert(tx, Some(self.project), &memory).await?;
        self.changes.added += 1;
        team::save_link(tx, &card.agreed(Link { memory, ..link })).await
    }
}

/// Returns whether the memory has had the file's text before, which was accepted then.
async fn had_text(tx: &mut Tx, row: &MemoryRow, card: &Card) -> Result<bool> {
    Ok(memories::revisions(tx, row.seq).await?.iter().any(|old| wording(old) == card.wording))
}

fn either_lacks_id(link: &Link, card: &Card) -> bool {
    link.file_id.is_empty() || card.said.id.is_empty()
}
