//! Mirrors the hosts' own memory and rules files, so that what one host knows reaches the others.
//! The files are only read.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::hosts::notes::{self, NoteFile};
use ctxmgr_core::markdown::Document;
use ctxmgr_core::repository::{Repository, real_path};
use ctxmgr_core::settings::READ_HOST_NOTES;
use ctxmgr_core::{details, ids, text, time};

use super::instructions;
use crate::analysis::comparable;
use crate::error::Result;
use crate::policy::{Dating, Provenance};
use crate::services::Services;
use crate::store::{Db, Durability, memories, projects};

/// The origin of a note from a rules file, which no one host has written.
const RULES_ORIGIN: &str = "rules file";
const FILE_BYTES: u64 = 256 << 10;
/// A longer section is split at a blank line or a list item.
const NOTE_BYTES: usize = 700;
/// With these keys, Cursor, Claude Code and Copilot limit a rules file to some paths.
const SCOPE_KEYS: [&str; 3] = ["globs", "paths", "applyTo"];
const MAX_NOTES: usize = 1_000;

fn files(folder: &Path) -> BTreeMap<PathBuf, NoteFile> {
    match Repository::around(folder) {
        Some(repository) => notes::files(&repository.worktree, repository.main_worktree()),
        None => notes::files(&real_path(folder), &real_path(folder)),
    }
}

/// Returns a number that changes whenever the notes that bear on a folder may have.
pub fn stamp(folder: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (path, file) in files(folder) {
        (path.metadata().map(|it| (it.len(), it.modified().ok())).ok(), file).hash(&mut hasher);
    }
    hasher.finish()
}

/// Makes a project's notes those of the files that bear on a folder.
pub async fn mirror(services: &Services, project: &str, folder: &Path) -> Result<()> {
    let (gate, settings) = (services.gate(), services.settings());
    if settings.allow_capture().is_err() {
        return Ok(());
    }
    let Some(project) = projects::by_id(&mut *services.store.read().await?, Some(project)).await?
    else {
        return Ok(());
    };
    let (id, project_name) = (Some(project.id.as_str()), Some(project.name.as_str()));
    let from =
        Provenance { folder: Some(folder), project: id, project_name, ..Provenance::default() };
    let is_captured = gate.check_capture(&from).is_ok();
    let mut wanted = Vec::new();
    if settings.is_on(&READ_HOST_NOTES) {
        // A note for every project may have come from one that is excluded.
        let is_allowed = |path: &Path, file: &NoteFile| {
            !gate.excludes_path(path)
                && if file.is_global { !gate.excludes_projects() } else { is_captured }
        };
        let mut files = files(folder);
        follow_imports(&mut files);
        for (path, file) in files.iter().filter(|(path, file)| is_allowed(path, file)) {
            wanted.extend(read(services, path, file, id.filter(|_| !file.is_global)));
        }
    }
    wanted.truncate(MAX_NOTES);

    let mut tx = services.store.begin(Durability::Logged).await?;
    if projects::by_id(&mut tx, id).await?.is_none() {
        return Ok(());
    }
    let mut outdated = memories::host_notes(&mut tx, id).await?;
    for note in wanted {
        let project = id.filter(|_| !note.is_global);
        let old = outdated
            .iter()
            .position(|row| row.memory.id == note.id)
            .map(|at| outdated.swap_remove(at));
        match old {
            // A person's marks and edits stay for as long as the file has the same text.
            Some(old) if old.memory.details == note.details => {}
            Some(old) => {
                memories::amend(&mut tx, &old, |memory| memory.details = note.details).await?
            }
            None if memories::exists(&mut tx, &note.id).await? => {}
            None => {
                if let Ok(note) = gate.memory(project, note, Dating::Foreign) {
                    memories::insert(&mut tx, project, &note).await?;
                }
            }
        }
    }
    for row in outdated.iter().filter(|row| !row.memory.pinned) {
        memories::remove(&mut tx, row).await?;
    }
    services.store.commit(tx).await
}

/// A host that loads a file also loads those that it names with `@`.
fn follow_imports(files: &mut BTreeMap<PathBuf, NoteFile>) {
    let mut imports = Vec::new();
    for (path, file) in files.iter().filter(|(_, file)| file.written_by.is_none()) {
        let text = content(path).unwrap_or_default();
        let named = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
        let beside = |name| real_path(&path.with_file_name("").join(name));
        imports.extend(named.map(|name| (beside(name), file.loaded_by.clone())));
    }
    for (path, hosts) in imports {
        files.entry(path).and_modify(|file| file.loaded_by.extend(hosts));
    }
}

/// Returns a file's text without our own block. A file that cannot be read is logged.
fn content(path: &Path) -> Option<String> {
    let read = || {
        if path.metadata()?.len() > FILE_BYTES {
            return Err(std::io::Error::other("it is larger than 256 KiB"));
        }
        Ok(text::decode(&std::fs::read(path)?).into_owned())
    };
    let text = read()
        .inspect_err(|error| tracing::warn!("cannot read {}: {error}", path.display()))
        .ok()?;
    Some(instructions::without_block(text))
}

fn read(services: &Services, path: &Path, file: &NoteFile, project: Option<&str>) -> Vec<Memory> {
    let Some(text) = content(path) else { return Vec::new() };
    let document = match Document::parse(services.settings().redactor.text(&text).as_bytes()) {
        Ok(document) => document,
        Err(cause) => {
            tracing::warn!("cannot read {}: {cause}", path.display());
            return Vec::new();
        }
    };
    let whole = document.memory(&path.file_name().unwrap_or_default().to_string_lossy());
    let title = document.stated("description").unwrap_or(whole.title);
    let changed =
        path.metadata().and_then(|it| it.modified()).map_or_else(|_| time::now(), time::millis);
    let mut loaded_by: Vec<String> =
        file.loaded_by.iter().map(|origin| (*origin).to_owned()).collect();
    loaded_by.sort();
    loaded_by.dedup();
    let is_for_all =
        document.stated("alwaysApply").is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let scope = SCOPE_KEYS.iter().find_map(|key| document.stated(key)).filter(|_| !is_for_all);
    let scope = scope
        .map(|globs| format!(" (only for {})", text::one_line(&globs, 120)))
        .unwrap_or_default();
    let note = |(heading, content): (Option<&str>, String)| {
        let title = text::one_line(heading.unwrap_or(&title), 120) + &scope;
        let identity =
            format!("note {} {} {title} {content}", project.unwrap_or_default(), file.name);
        let memory = Memory {
            id: ids::digest(identity)[..12].to_owned(),
            kind: Kind::HostNote,
            title,
            content,
            source: file.name.clone(),
            is_global: file.is_global,
            created: changed,
            updated: changed,
            origin: file.written_by.unwrap_or(RULES_ORIGIN).to_owned(),
            ..Memory::default()
        };
        memory.with(details::LOADED_BY, loaded_by.clone())
    };
    sections(&whole.content).into_iter().map(note).collect()
}

/// Splits Markdown into short sections, each with its heading. Lines that only point to another file
/// are left out.
fn sections(markdown: &str) -> Vec<(Option<&str>, String)> {
    let (mut sections, mut is_fenced) = (vec![(None, String::new())], false);
    for line in markdown.lines() {
        is_fenced ^= line.trim_start().starts_with("```");
        let (heading, length) =
            sections.last().map_or((None, 0), |(heading, text)| (*heading, text.len()));
        let is_pointer =
            line.starts_with('@') || (line.starts_with("- [") && line.contains(".md)"));
        let is_break = line.trim().is_empty() || line.starts_with(['-', '*']);
        match line.trim_start_matches('#').strip_prefix(' ').filter(|_| line.starts_with('#')) {
            Some(heading) if !is_fenced => sections.push((Some(heading), String::new())),
            _ if is_pointer && !is_fenced => {}
            _ if is_break && !is_fenced && length + line.len() > NOTE_BYTES => {
                sections.push((heading, format!("{line}\n")))
            }
            _ => sections
                .iter_mut()
                .rev()
                .take(1)
                .for_each(|(_, text)| *text += &format!("{line}\n")),
        }
    }
    sections.retain(|(_, text)| text.chars().any(char::is_alphanumeric));
    sections.into_iter().map(|(heading, text)| (heading, text.trim().to_owned())).collect()
}

/// What a host has loaded by itself in a project.
#[derive(Default)]
pub struct Loaded(String);

impl Loaded {
    /// Reads the notes that the host with this origin loads.
    pub async fn by(db: &mut Db, project: Option<&str>, origin: &str) -> Result<Self> {
        let notes = memories::host_notes(db, project).await?.into_iter().map(|row| row.memory);
        let own = notes.filter(|note| {
            note.get(details::LOADED_BY).is_some_and(|by| by.iter().any(|it| it == origin))
        });
        Ok(Self(comparable(
            &own.map(|note| format!("{}\n{}\n", note.title, note.content)).collect::<String>(),
        )))
    }

    /// Returns whether those notes have all that a memory says.
    pub fn includes(&self, memory: &Memory) -> bool {
        /// A shorter text may be in the notes by chance.
        const DISTINCTIVE_BYTES: usize = 12;
        let mut lines = memory
            .content
            .lines()
            .map(|line| comparable(line.trim_matches(['#', '-', '*', '.', ' '])));
        let is_distinctive =
            memory.kind == Kind::HostNote || memory.content.len() >= DISTINCTIVE_BYTES;
        !self.0.is_empty() && is_distinctive && lines.all(|line| self.0.contains(&line))
    }
}
