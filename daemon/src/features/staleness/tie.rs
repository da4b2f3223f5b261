//! Ties a memory to the code that it is about, as that code is now.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use ctxmgr_core::api::{Memory, Tie, TiedPart};
use ctxmgr_core::time;

use super::checkout::Checkout;
use super::files::{self, Definition};
use super::moves;
use crate::analysis::code::mentions::{self, Mentions};
use crate::analysis::code::outline::{self, Block};
use crate::policy::Gate;
use crate::store::projects::ProjectRow;
use crate::system::git::Failure;

const MAX_FILES: usize = 12;
const MAX_CAPTURED_FILES: usize = 4;
/// A hook waits while a captured memory is tied, so of a larger file only the existence counts.
const LARGEST_CAPTURED_FILE: u64 = 64 << 10;
const MAX_PARTS: usize = 16;
const MAX_SEARCHED_SYMBOLS: usize = 6;
/// The search is short, since a save holds the database's writer meanwhile.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(1);

/// Ties what an agent or a person saves to the files and symbols that it mentions. `folder` is
/// where they are.
pub async fn tie(
    gate: &Gate<'_>,
    project: &ProjectRow,
    folder: Option<&Path>,
    memory: &mut Memory,
) {
    let mentions = Mentions::of(memory);
    memory.ties.clear();
    let Some(checkout) = Checkout::of(project, folder) else { return };
    let roots = project.root_paths.iter().map(Path::new);
    let bases: Vec<&Path> = folder.into_iter().chain([&*checkout.root]).chain(roots).collect();
    let ties = &mut memory.ties;
    let add = |ties: &mut Vec<Tie>, path: String| {
        let is_due = ties.len() < MAX_FILES && ties.iter().all(|tie| tie.path != path);
        if is_due && !gate.excludes_path(&checkout.root.join(&path)) {
            ties.push(to_file(&checkout, path, &mentions, false));
        }
    };
    let mut partial = Vec::new();
    for written in &mentions.paths {
        match resolve(&checkout, &bases, written) {
            Some(path) => add(ties, path),
            None if mentions::is_path(written) => partial.push(format!("/{written}")),
            None => {}
        }
    }
    let search = async {
        let all = if partial.is_empty() { Vec::new() } else { checkout.all_files().await? };
        for end in &partial {
            if let [only] = all.iter().filter(|path| path.ends_with(end)).collect::<Vec<_>>()[..]
                && checkout.file(only).is_some()
            {
                add(ties, only.clone());
            }
        }
        for symbol in mentions.symbols.iter().take(MAX_SEARCHED_SYMBOLS) {
            let mut parts = ties.iter().flat_map(|tie| &tie.parts);
            if !parts.any(|part| part.symbol.as_ref() == Some(symbol))
                && let [(only, _)] = &moves::declarations(&checkout, symbol).await?[..]
            {
                add(ties, only.clone());
            }
        }
        Ok::<(), Failure>(())
    };
    // A memory is worth saving with the ties that could be found.
    let _ = tokio::time::timeout(SEARCH_TIMEOUT, search).await;
}

/// Ties a captured memory to its first files, with no search. Such a memory lists what was touched,
/// so it is never tied to the whole of a file.
pub fn tie_captured(gate: &Gate<'_>, folder: &Path, memory: &mut Memory) {
    tie_unchanged_since(gate, folder, memory, i64::MAX);
}

/// Ties a memory that is made long after its time, whose commit and code are not known any more.
pub fn tie_past(gate: &Gate<'_>, folder: &Path, memory: &mut Memory) {
    memory.commit = None;
    tie_unchanged_since(gate, folder, memory, memory.created);
}

/// A file that was written later gets a tie that never holds, so it is reported as changed.
fn tie_unchanged_since(gate: &Gate<'_>, folder: &Path, memory: &mut Memory, since: i64) {
    if memory.files.is_empty() || !folder.is_absolute() {
        return;
    }
    let (checkout, mentions) = (Checkout::around(folder), Mentions::of(memory));
    memory.ties = (memory.files.iter())
        .filter_map(|file| resolve(&checkout, &[&checkout.root], file))
        .filter(|path| !gate.excludes_path(&checkout.root.join(path)))
        .take(MAX_CAPTURED_FILES)
        .map(|path| match checkout.root.join(&path).metadata().and_then(|file| file.modified()) {
            Ok(written) if time::millis(written) > since => {
                Tie { path, parts: vec![TiedPart::default()], ..Tie::default() }
            }
            _ => to_file(&checkout, path, &mentions, true),
        })
        .collect();
}

fn resolve(checkout: &Checkout, bases: &[&Path], written: &str) -> Option<String> {
    let mut files = bases.iter().map(|base| base.join(written)).filter(|file| file.is_file());
    files.find_map(|file| checkout.relative(&file))
}

fn to_file(checkout: &Checkout, path: String, mentions: &Mentions, is_captured: bool) -> Tie {
    let file = checkout.root.join(&path);
    let sketch = files::sketch_of(&file);
    // Every install rewrites a lock file, and no note is about its lines.
    let is_lock = [".lock", "-lock.json", "-lock.yaml", ".sum"].iter().any(|e| path.ends_with(e));
    let is_large = || files::stamp(&file).is_some_and(|(_, length)| length > LARGEST_CAPTURED_FILE);
    if is_lock || (is_captured && is_large()) {
        return Tie { path, sketch, parts: Vec::new() };
    }
    let mut parts = files::definitions(&file).map(|all| named(&all, mentions)).unwrap_or_default();
    if parts.is_empty()
        && !is_captured
        && let Some(text) = files::read(&file)
    {
        let mut hashes = described(&text, &outline::blocks_of(&file, &text), &mentions.stems());
        if hashes.is_empty() {
            hashes.push(outline::hash_whole(&text));
        }
        parts.extend(hashes.into_iter().map(|hash| TiedPart { symbol: None, hash }));
    }
    parts.truncate(MAX_PARTS);
    Tie { path, sketch, parts }
}

/// Returns the definitions that the memory names. A declaration outranks variables of the same
/// name.
fn named(definitions: &[Definition], mentions: &Mentions) -> Vec<TiedPart> {
    let named: Vec<_> =
        definitions.iter().filter(|each| mentions.identifiers.contains(&*each.name)).collect();
    let declared: HashSet<_> =
        named.iter().filter(|each| each.is_declared).map(|each| &each.name).collect();
    let kept = named.iter().filter(|each| each.is_declared || !declared.contains(&each.name));
    kept.map(|each| TiedPart { symbol: Some(each.name.to_string()), hash: each.hash }).collect()
}

/// Returns the blocks that share most with the memory's words. A word counts for more in a name,
/// and for less the more blocks have it.
fn described(text: &str, blocks: &[Block], stems: &HashSet<String>) -> Vec<u32> {
    // A class or module would win every time, so its members stand in for it.
    let mut units: Vec<&Block> = Vec::new();
    for (at, block) in blocks.iter().enumerate() {
        let mut inner = blocks[at + 1..].iter().take_while(|b| b.span.start < block.span.end);
        let is_in_unit = units.last().is_some_and(|unit| block.span.start < unit.span.end);
        let is_table = !block.is_declared && inner.clone().any(|b| b.name.is_some());
        let has_members = inner.any(|b| b.is_declared && text[b.span.clone()].contains('\n'));
        if !is_in_unit && !is_table && !has_members {
            units.push(block);
        }
    }
    let shared: Vec<HashSet<String>> =
        units.iter().map(|unit| &mentions::stems(&text[unit.span.clone()]) & stems).collect();
    let mut spread: HashMap<&String, f64> = HashMap::new();
    shared.iter().flatten().for_each(|stem| *spread.entry(stem).or_default() += 1.0);
    let score = |(unit, shared): (&&Block, &HashSet<String>)| -> f64 {
        let in_name = mentions::stems(unit.name.unwrap_or_default());
        let worth = |stem| if in_name.contains(stem) { 3.0 } else { 1.0 } / spread[stem];
        shared.iter().map(worth).sum()
    };
    let scores: Vec<f64> = units.iter().zip(&shared).map(score).collect();
    let enough = scores.iter().fold(1.0, |enough: f64, score| enough.max(score * 0.6));
    let chosen = units.iter().zip(scores).filter(|(_, score)| *score >= enough);
    chosen.map(|(unit, _)| unit.hash).collect()
}
