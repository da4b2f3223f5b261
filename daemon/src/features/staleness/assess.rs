//! Compares memories with the caller's checkout.
//!
//! Formatting is white space, line ends, wrapping, the kind of quote, semicolons, trailing commas
//! and the brackets around an arrow function's one parameter. Moving a line into or out of an
//! indented body, as in Python or YAML, is a change. So are an edited comment and other brackets
//! that a formatter adds.
//!
//! A file is followed to a new one that has half of its lines, committed or not. A symbol is
//! followed to another file if its code is the same. A hook spends at most 40 ms on git and reads
//! at most 512 KiB that it has not seen; a search that is not done by then finishes in the
//! background for the next call. Until then, or without git, what is missing is only
//! `possibly-stale`.

use std::collections::HashMap;
use std::path::Path;

use ctxmgr_core::api::{Memory, Staleness, Tie, Validity};
use ctxmgr_core::client::hook_wait;
use ctxmgr_core::details;
use ctxmgr_core::text::one_line;
use tokio::time::Instant;

use super::checkout::Checkout;
use super::files;
use super::merged::{self, Merge};
use super::moves::{self, Location};
use crate::analysis::code::outline;
use crate::error::Result;
use crate::search::{self, Match};
use crate::store::memories::MemoryRow;
use crate::store::{Db, projects};

/// Who has asked for an assessment, which decides how much may be spent on what is not cached.
#[derive(Clone, Copy)]
pub enum Requester {
    Hook,
    Request,
}

/// How well a memory still fits the checkout.
#[derive(Default)]
pub struct Assessment {
    pub validity: Validity,
    /// Where its tied files are now.
    pub paths: Vec<String>,
    replaced_by: Option<String>,
}

impl Assessment {
    /// Returns what to multiply the memory's score by, which is 1 if nothing speaks against it.
    pub fn weight(&self) -> f64 {
        match (self.validity.staleness, &self.validity.unmerged_branch) {
            _ if self.replaced_by.is_some() => 0.3,
            (Staleness::Fresh, None) => 1.0,
            (Staleness::Fresh, Some(_)) | (Staleness::PossiblyStale, None) => 0.75,
            (_, Some(_)) => 0.6,
            (Staleness::Stale, None) => 0.4,
        }
    }

    /// Returns why the weight is below 1, if it is.
    pub fn note(&self) -> Option<String> {
        let replaced = self.replaced_by.as_ref().map(|id| format!("replaced by {id}"));
        replaced.or_else(|| self.validity.caution())
    }
}

/// Returns one assessment for each of `rows`, within one budget.
pub async fn assess_all(
    db: &mut Db,
    folder: Option<&Path>,
    requester: Requester,
    rows: Vec<&MemoryRow>,
) -> Result<Vec<Assessment>> {
    let mut assessor = Assessor::new(folder, requester);
    let mut assessments = Vec::new();
    for row in rows {
        assessments.push(assessor.row(db, row).await?);
    }
    Ok(assessments)
}

/// Assesses rows and sorts them by weight. Equals keep their order.
pub async fn freshest_first(
    db: &mut Db,
    folder: Option<&Path>,
    requester: Requester,
    rows: Vec<MemoryRow>,
) -> Result<Vec<(MemoryRow, Assessment)>> {
    let assessments = assess_all(db, folder, requester, rows.iter().collect()).await?;
    let mut assessed: Vec<_> = rows.into_iter().zip(assessments).collect();
    assessed.sort_by(|a, b| b.1.weight().total_cmp(&a.1.weight()));
    Ok(assessed)
}

/// Assesses one memory that a caller in `folder` has asked for.
pub async fn assess(db: &mut Db, folder: Option<&Path>, row: &MemoryRow) -> Result<Assessment> {
    Assessor::new(folder, Requester::Request).row(db, row).await
}

struct Assessor<'a> {
    folder: Option<&'a Path>,
    checkouts: HashMap<Option<String>, Option<Checkout>>,
    budget: Budget,
}

struct Budget {
    /// Git is not waited for after this.
    deadline: Instant,
    /// This much may still be read of files whose hashes are not cached.
    bytes_left: usize,
}

enum Finding {
    Holds,
    Changed(String),
    Gone(String),
}

impl<'a> Assessor<'a> {
    fn new(folder: Option<&'a Path>, requester: Requester) -> Self {
        let (wait, bytes_left) = match requester {
            Requester::Hook => (hook_wait() * 4 / 15, 512 << 10),
            Requester::Request => (hook_wait() * 10, 16 << 20),
        };
        let deadline = Instant::now() + wait;
        Self { folder, checkouts: HashMap::new(), budget: Budget { deadline, bytes_left } }
    }

    async fn row(&mut self, db: &mut Db, row: &MemoryRow) -> Result<Assessment> {
        let memory = &row.memory;
        let mut assessment =
            Assessment { replaced_by: memory.get(details::REPLACED_BY), ..Assessment::default() };
        if memory.ties.is_empty() && memory.branch.is_none() {
            return Ok(assessment);
        }
        if !self.checkouts.contains_key(&row.project_id) {
            let project = projects::by_id(db, row.project_id.as_deref()).await?;
            let checkout = project.and_then(|project| Checkout::of(&project, self.folder));
            self.checkouts.insert(row.project_id.clone(), checkout);
        }
        let Some(checkout) = &self.checkouts[&row.project_id] else { return Ok(assessment) };

        let mut findings = Vec::new();
        for tie in &memory.ties {
            let path = check(checkout, memory, tie, &mut self.budget, &mut findings).await;
            assessment.paths.extend(path);
        }
        let validity = &mut assessment.validity;
        (validity.staleness, validity.stale_reason) = verdict(&findings);
        if let (Some(branch), Some(commit)) = (&memory.branch, &memory.commit) {
            let is_unmerged = match merged::of(checkout, branch, commit, self.budget.deadline).await
            {
                Merge::Merged => false,
                Merge::Unmerged => true,
                Merge::Open => validity.staleness != Staleness::Fresh,
            };
            validity.unmerged_branch = is_unmerged.then(|| one_line(branch, 60));
        }
        Ok(assessment)
    }
}

/// Calls a memory stale when all that it is tied to is gone. While some is left, it may still be of
/// use.
fn verdict(findings: &[Finding]) -> (Staleness, Option<String>) {
    let gone: Vec<&String> = (findings.iter())
        .filter_map(|finding| if let Finding::Gone(why) = finding { Some(why) } else { None })
        .collect();
    let changed = (findings.iter())
        .find_map(|finding| if let Finding::Changed(why) = finding { Some(why) } else { None });
    let Some(reason) = gone.first().copied().or(changed) else { return (Staleness::Fresh, None) };
    let staleness =
        if gone.len() == findings.len() { Staleness::Stale } else { Staleness::PossiblyStale };
    (staleness, Some(one_line(reason, 140)))
}

/// Adds at least one finding, and returns where the file is now.
async fn check(
    checkout: &Checkout,
    memory: &Memory,
    tie: &Tie,
    budget: &mut Budget,
    findings: &mut Vec<Finding>,
) -> Option<String> {
    let location = match checkout.file(&tie.path) {
        Some(_) => Location::At(tie.path.clone()),
        None if tie.sketch.is_empty() => Location::Gone,
        None => moves::of_file(checkout, tie, memory.commit.as_deref(), budget.deadline).await,
    };
    let path = match location {
        Location::At(path) => path,
        Location::Gone => {
            findings.push(Finding::Gone(format!("{} is gone", tie.path)));
            return None;
        }
        Location::Unknown => {
            findings.push(Finding::Changed(format!("{} was moved or deleted", tie.path)));
            return None;
        }
    };
    let file = checkout.root.join(&path);
    let hashes = (!tie.parts.is_empty()).then(|| files::hashes(&file, &mut budget.bytes_left));
    let Some(hashes) = hashes.flatten() else {
        findings.push(Finding::Holds);
        return Some(path);
    };
    for part in &tie.parts {
        findings.push(match &part.symbol {
            _ if hashes.parts.contains(&part.hash) => Finding::Holds,
            None => Finding::Changed(format!("{path} has changed")),
            Some(symbol) if hashes.defined.contains(&outline::hash(symbol)) => {
                Finding::Changed(format!("`{symbol}` in {path} has changed"))
            }
            Some(symbol) => {
                let reason = format!("`{symbol}` is gone from {path}");
                match moves::of_symbol(checkout, &path, (symbol, part.hash), budget.deadline).await
                {
                    Location::At(moved) => {
                        let hashes =
                            files::hashes(&checkout.root.join(&moved), &mut budget.bytes_left);
                        match hashes.is_some_and(|hashes| hashes.parts.contains(&part.hash)) {
                            true => Finding::Holds,
                            false => Finding::Changed(format!("`{symbol}` in {moved} has changed")),
                        }
                    }
                    Location::Gone => Finding::Gone(reason),
                    Location::Unknown => Finding::Changed(reason),
                }
            }
        });
    }
    Some(path)
}

/// Ranks matches again, with the stale and replaced ones lower.
pub async fn demote_stale(db: &mut Db, folder: Option<&Path>, matches: &mut [Match]) -> Result<()> {
    let rows = matches.iter().map(|found| &found.row).collect();
    let assessments = assess_all(db, folder, Requester::Request, rows).await?;
    for (found, assessment) in matches.iter_mut().zip(assessments) {
        found.score *= assessment.weight();
        (found.caution, found.validity) = (assessment.note(), assessment.validity);
    }
    search::rank(matches);
    Ok(())
}
