//! Finds where a tied file or symbol has gone.

use std::path::Path;

use ctxmgr_core::api::Tie;
use tokio::time::Instant;

use super::checkout::{Checkout, is_commit_id};
use super::files::{self, Stamp};
use super::memo::Memo;
use crate::analysis::code::outline;
use crate::system::git::Failure;

const MAX_CANDIDATES: usize = 200;
const MAX_FILES_WITH_SYMBOL: usize = 30;

static MOVES: Memo<Option<String>> = Memo::new();

/// Where a file or symbol is now.
pub enum Location {
    At(String),
    Gone,
    /// The search has failed, or has not finished.
    Unknown,
}

impl From<Option<Option<String>>> for Location {
    fn from(answer: Option<Option<String>>) -> Self {
        answer.map_or(Self::Unknown, |path| path.map_or(Self::Gone, Self::At))
    }
}

/// Returns a value that changes with a commit, with staging, and when something leaves `path` or
/// the folders above it.
fn state(checkout: &Checkout, path: &str) -> (Option<String>, Vec<Stamp>) {
    let index = checkout.repository.iter().map(|repository| repository.git_dir.join("index"));
    let places = Path::new(path).ancestors().map(|place| checkout.root.join(place));
    (checkout.commit.clone(), index.chain(places).map(|place| files::stamp(&place)).collect())
}

/// Finds where a tie's missing file has moved to. `saved_at` is the commit at which the tie was
/// made.
pub async fn of_file(
    checkout: &Checkout,
    tie: &Tie,
    saved_at: Option<&str>,
    deadline: Instant,
) -> Location {
    let mut last_seen = tie.path.clone();
    // The file may have moved again from the place that was remembered.
    for _ in 0..8 {
        let question = (&checkout.root, &tie.sketch, saved_at, &last_seen);
        let find = || find_file(checkout.clone(), tie.clone(), saved_at.map(Into::into));
        match MOVES.get((question, state(checkout, &last_seen)), deadline, find).await.into() {
            Location::At(path) if checkout.file(&path).is_none() => last_seen = path,
            found => return found,
        }
    }
    Location::Gone
}

/// Returns the new file that has most of the old one's lines, if it has half of them.
async fn find_file(
    checkout: Checkout,
    tie: Tie,
    saved_at: Option<String>,
) -> Result<Option<String>, Failure> {
    let mut candidates = match added_since(&checkout, saved_at).await {
        Some(added) => added,
        None => checkout.all_files().await?,
    };
    let compare = move || {
        let old = Path::new(&tie.path);
        candidates.sort_by_key(|path| {
            let new = Path::new(path);
            (new.file_name() != old.file_name(), new.extension() != old.extension())
        });
        let scored = candidates.into_iter().take(MAX_CANDIDATES).filter_map(|path| {
            let lines = outline::line_hashes(&files::read(&checkout.file(&path)?)?);
            let shared = tie.sketch.iter().filter(|line| lines.binary_search(line).is_ok()).count();
            (shared > 0 && shared * 2 >= tie.sketch.len()).then_some((shared, path))
        });
        scored.min_by_key(|(shared, _)| std::cmp::Reverse(*shared)).map(|(_, path)| path)
    };
    tokio::task::spawn_blocking(compare).await.map_err(|_| Failure)
}

/// Returns the files that were committed, staged or left untracked since a commit. A look-alike
/// that was there before is no rename. Returns `None` if this clone lacks the commit.
async fn added_since(checkout: &Checkout, commit: Option<String>) -> Option<Vec<String>> {
    let commit = commit.filter(|commit| is_commit_id(commit))?;
    let added = ["diff-index", "-z", "--cached", "--name-only", "--diff-filter=A", &commit, "--"];
    let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
    let (added, untracked) = tokio::join!(checkout.paths(&added), checkout.paths(&untracked));
    Some([added.ok()?, untracked.ok()?].concat())
}

/// Finds a symbol that has left the file at `path`. Another file's own symbol of that name does not
/// count: it must be the same code.
pub async fn of_symbol(
    checkout: &Checkout,
    path: &str,
    (symbol, hash): (&str, u32),
    deadline: Instant,
) -> Location {
    let question = (&checkout.root, path, symbol, hash, state(checkout, path));
    let find = || {
        let (checkout, symbol) = (checkout.clone(), symbol.to_owned());
        async move {
            let mut found = declarations(&checkout, &symbol).await?;
            found.retain(|(_, declared)| *declared == hash);
            Ok(found.pop().map(|(path, _)| path))
        }
    };
    MOVES.get(question, deadline, find).await.into()
}

/// Returns the files that declare a symbol, each with the hash of the declaration.
pub async fn declarations(
    checkout: &Checkout,
    symbol: &str,
) -> Result<Vec<(String, u32)>, Failure> {
    let paths = checkout.files_with_word(symbol).await?;
    let (checkout, symbol) = (checkout.clone(), symbol.to_owned());
    let search = move || {
        let is_constant = !symbol.contains(char::is_lowercase);
        let declared = paths.into_iter().take(MAX_FILES_WITH_SYMBOL).filter_map(|path| {
            let text = files::read(&checkout.file(&path)?)?;
            let mut blocks = outline::blocks_of(Path::new(&path), &text).into_iter();
            let block =
                blocks.find(|b| b.name == Some(&symbol) && (b.is_declared || is_constant))?;
            Some((path, block.hash))
        });
        declared.collect()
    };
    tokio::task::spawn_blocking(search).await.map_err(|_| Failure)
}
