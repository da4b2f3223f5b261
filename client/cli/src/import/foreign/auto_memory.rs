//! Claude Code's auto memory: `projects/<root with dashes>/memory/`, where `MEMORY.md` lists the
//! other files and may hold notes of its own.

use std::fs::File;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use ctxmgr_core::api::Memory;
use ctxmgr_core::hosts::notes::dashed;
use ctxmgr_core::markdown::Document;
use ctxmgr_core::recovery::entries;
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Result, text};

use super::notes::Notes;
use super::{destination, paragraphs};
use crate::import::sink::Sink;
use crate::import::summary::Place;

const INDEX: &str = "MEMORY.md";

/// Returns the memory folders of `path`: itself, a project's, or those of all projects.
pub fn folders(path: &Path) -> Vec<PathBuf> {
    let path = real_path(path);
    let is_project = |folder: &Path| folder.parent().is_some_and(|all| all.ends_with("projects"));
    let is_dashed = |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with('-') || name.get(1..3) == Some("--")
    };
    let is_memory = |folder: &PathBuf| {
        let project = folder.parent().filter(|project| is_project(project) && is_dashed(project));
        folder.ends_with("memory") && project.is_some() && !entries(folder).is_empty()
    };
    if path.ends_with("memory") && path.join(INDEX).is_file() {
        return vec![path];
    }
    let below = if path.ends_with("projects") { entries(&path) } else { vec![path.clone()] };
    let candidates = below.into_iter().map(|project| project.join("memory"));
    candidates.chain([path]).filter(is_memory).collect()
}

/// Tells whether `path` holds data in this format.
pub fn fits(path: &Path) -> bool {
    !folders(path).is_empty()
}

/// Reads the data at `path` into `sink`.
pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    for folder in folders(path) {
        let above = folder.parent().unwrap_or(&folder);
        let project = match (destination::chosen(sink), root_of(above)) {
            (Some(chosen), _) => chosen,
            (None, Some(root)) => destination::at(&root, sink, &Place::file(&folder))?,
            // Among many, the current folder's project would be the wrong one for most.
            (None, None) if folder != real_path(path) => {
                let name =
                    destination::last_name(&above.to_string_lossy()).trim_matches('-').to_owned();
                destination::warn_if_no_local_root(&name, &[], sink);
                serde_json::json!({"project": name})
            }
            (None, None) => destination::around(above, sink),
        };
        let adapt = |path: &str, document: &Document, memory: &mut Memory, sink: &mut Sink| {
            memory.source = "Claude Code auto memory".to_owned();
            memory.tags.extend(kind_of(document));
            if path.eq_ignore_ascii_case(INDEX) {
                drop_pointers(&folder, memory, sink);
            }
            let content = std::mem::take(&mut memory.content);
            memory.content = paragraphs([document.stated("description"), Some(content)]);
        };
        Notes::at(&folder)?.send(&project, sink, adapt)?;
    }
    Ok(())
}

/// Newer versions nest it under `metadata`.
fn kind_of(document: &Document) -> Option<String> {
    let nested = || {
        let metadata = document.stated("metadata")?;
        Some(metadata.lines().find_map(|line| line.trim().strip_prefix("type:"))?.trim().to_owned())
    };
    document.stated("type").or_else(nested)
}

/// A line such as `- [Title](file.md) — summary` repeats a file that is imported itself.
fn drop_pointers(folder: &Path, index: &mut Memory, sink: &mut Sink) {
    let is_pointer = |line: &&str| {
        let link = line.trim_start_matches(['-', '*', ' ']).strip_prefix('[');
        let target = link.and_then(|link| link.split_once("](")?.1.split_once(')'));
        target.is_some_and(|(file, _)| folder.join(file).is_file())
    };
    let (pointers, own): (Vec<&str>, Vec<&str>) = index.content.lines().partition(is_pointer);
    sink.skip("lines of MEMORY.md that only point to another note", pointers.len() as u64);
    let has_text = own.iter().any(|line| !line.trim().is_empty() && !line.starts_with('#'));
    index.content = if has_text { own.join("\n").trim().to_owned() } else { String::new() };
}

/// Returns the working folder that a transcript starts in.
pub fn folder_in(transcript: &Path) -> Option<String> {
    let lines = text::utf8_reader(File::open(transcript).ok()?.take(1 << 20)).split(b'\n');
    let mut records = lines.map_while(|line| line.ok()).flat_map(|line| text::parse_json(&line));
    records.find_map(|record| record["cwd"].as_str().map(Into::into))
}

/// The name has lost the path's signs, so a transcript or the file system must tell.
fn root_of(project: &Path) -> Option<String> {
    let name = project.file_name()?.to_str()?;
    let transcripts = entries(project).into_iter();
    let transcripts = transcripts.filter(|file| file.extension().is_some_and(|end| end == "jsonl"));
    let on_disk = || match name.split_once("--").filter(|(drive, _)| drive.len() == 1) {
        Some((drive, rest)) => find(Path::new(&format!("{drive}:\\")), rest),
        None => find(Path::new("/"), name.strip_prefix('-')?),
    };
    on_disk().or_else(|| transcripts.take(20).find_map(|file| folder_in(&file)))
}

fn find(folder: &Path, rest: &str) -> Option<String> {
    entries(folder).into_iter().find_map(|entry| {
        match rest.strip_prefix(&dashed(entry.file_name()?.to_str()?))? {
            "" => entry.is_dir().then(|| entry.display().to_string()),
            more => find(&entry, more.strip_prefix('-')?),
        }
    })
}
