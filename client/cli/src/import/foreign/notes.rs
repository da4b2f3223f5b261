//! Imports a Markdown note, or a folder of them. Each becomes a card.

use std::collections::HashSet;
use std::path::Path;

use ctxmgr_core::api::Memory;
use ctxmgr_core::markdown::Document;
use ctxmgr_core::markdown::folder::{self, Listed, Listing};
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Error, ErrorKind, Result, time};
use serde_json::{Value, json};

use super::{derived_id, destination, send};
use crate::import::sink::Sink;
use crate::import::summary::Place;

const MOST_ENTRIES: usize = 200_000;

/// Tells whether `path` holds data in this format.
pub fn fits(path: &Path) -> bool {
    path.is_dir() || folder::is_markdown(path)
}

/// Reads the data at `path` into `sink`.
pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let notes = Notes::at(path)?;
    if notes.listing.files.is_empty() {
        let message = format!("{} holds no Markdown files and no known store", path.display());
        return Err(Error::not_found(message, "Name the file or folder that has the data."));
    }
    let project = destination::chosen(sink).unwrap_or_else(|| destination::around(path, sink));
    notes.send(&project, sink, |_, _, _, _| {})
}

/// The Markdown files at one path.
pub struct Notes<'a> {
    top: &'a Path,
    listing: Listing,
}

impl<'a> Notes<'a> {
    /// Lists the notes at `path`.
    pub fn at(path: &'a Path) -> Result<Self> {
        if path.is_dir() {
            let message = format!("{} has over {MOST_ENTRIES} entries", path.display());
            let too_many = || Error::new(ErrorKind::TooLarge, message, "Name a folder inside it.");
            return Ok(Self {
                top: path,
                listing: folder::list(path, MOST_ENTRIES).ok_or_else(too_many)?,
            });
        }
        let file = path.metadata().map_err(|error| Error::io("read", path, &error))?;
        let only = Listed {
            path: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            bytes: file.len(),
            modified: file.modified().unwrap_or(std::time::UNIX_EPOCH),
        };
        let listing = Listing { files: vec![only], ..Listing::default() };
        Ok(Self { top: path.parent().unwrap_or(path), listing })
    }

    /// Sends each note as a memory. `adapt` is given each file's path and document, and may change
    /// its memory.
    pub fn send(
        self,
        project: &Value,
        sink: &mut Sink,
        adapt: impl Fn(&str, &Document, &mut Memory, &mut Sink),
    ) -> Result<()> {
        sink.skip("files and folders that are hidden or not Markdown", self.listing.others as u64);
        for (path, reason) in &self.listing.passed_over {
            sink.skip(&format!("{path}: {reason}"), 1);
        }
        let mut ids = HashSet::new();
        for Listed { path, modified, .. } in &self.listing.files {
            let file = self.top.join(path);
            let document = match folder::read(&file).and_then(|bytes| Document::parse(&bytes)) {
                Ok(document) => document,
                Err(reason) => {
                    sink.reject(Place::file(&file), reason);
                    continue;
                }
            };
            let mut memory = document.memory(path);
            adapt(path, &document, &mut memory, sink);
            if memory.content.trim().is_empty() {
                sink.skip("notes with no text below their title", 1);
                continue;
            }
            if memory.id.is_empty() || !ids.insert(memory.id.clone()) {
                memory.id = derived_id(&[&real_path(&file).to_string_lossy()]);
            }
            let unread = Some(document.unread()).filter(|lines| !lines.is_empty());
            memory.details.extend(unread.map(|lines| ("frontMatter".to_owned(), lines.into())));
            let Memory { id, kind, title, content, category, tags, folder, source, .. } = &memory;
            let modified = time::millis(*modified).min(time::now());
            let stated = |time: i64| if time > 0 { time } else { modified };
            let record = json!({
                "kind": kind, "id": id, "title": title, "content": content, "category": category,
                "tags": tags, "folder": folder, "source": source, "files": memory.files,
                "created": stated(memory.created), "updated": stated(memory.updated),
                "details": memory.details,
            });
            send(sink, &Place::file(&file), [record, project.clone()])?;
        }
        Ok(())
    }
}
