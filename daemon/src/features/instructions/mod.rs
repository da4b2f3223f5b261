//! Keeps the managed block current in the instructions files that a person has named.

pub mod block;
mod document;
pub mod ownership;
mod wording;

use std::path::Path;

use ctxmgr_core::api::Memory;
use ctxmgr_core::{Error, ErrorKind};

use crate::error::Result;
use crate::services::Services;
use crate::store::instructions::{self as files, Kept};
use crate::store::projects::{self, ProjectRow};
use crate::store::{Changes, Db};
pub use document::Document;

/// Returns the text between the markers for a project.
pub async fn body(db: &mut Db, project: &ProjectRow) -> Result<String> {
    let rows = files::pinned(db, &project.id).await?.into_iter().map(|row| row.memory);
    let pinned: Vec<Memory> =
        rows.filter(|memory| project.profile.context_enabled && memory.is_injectable()).collect();
    Ok(wording::body(&pinned))
}

/// Rewrites the blocks of the projects that a commit has changed. A file's problem is reported, and
/// keeps no other file from being written.
pub async fn refresh(services: &Services, db: &mut Db, changes: &Changes) -> Result<()> {
    for kept in files::all(db).await? {
        if !changes.all_projects && !changes.projects.contains(&kept.project_id) {
            continue;
        }
        let written = match projects::by_id(db, Some(&kept.project_id)).await? {
            Some(project) => {
                let body = body(db, &project).await?;
                with_block(&kept).and_then(|document| document.put_block(&body))
            }
            None => {
                files::remove(db, &kept.path).await?;
                let document = Document::read(Path::new(&kept.path));
                document.and_then(|document| document.take_block(kept.created))
            }
        };
        if let Err(error) = written {
            services.report(&error.into());
        }
    }
    Ok(())
}

/// Returns why a file's block is not current, if it is not.
pub async fn problem(db: &mut Db, kept: &Kept) -> Result<Option<Error>> {
    let Some(project) = projects::by_id(db, Some(&kept.project_id)).await? else { return Ok(None) };
    let body = body(db, &project).await?;
    Ok(match with_block(kept) {
        Ok(document) if document.says(&body) => None,
        Ok(_) => Some(to_renew(kept, "the block is out of date")),
        Err(error) => Some(error),
    })
}

/// Returns the problems of all files that are kept.
pub async fn problems(db: &mut Db) -> Result<Vec<Error>> {
    let mut found = Vec::new();
    for kept in files::all(db).await? {
        found.extend(problem(db, &kept).await?);
    }
    Ok(found)
}

/// Reads a file, and fails if its block is gone. A person or a checkout has taken it out, so it is
/// not put back unasked.
fn with_block(kept: &Kept) -> ctxmgr_core::Result<Document> {
    let document = Document::read(Path::new(&kept.path))?;
    if document.has_block() { Ok(document) } else { Err(to_renew(kept, "the block is gone")) }
}

fn to_renew(kept: &Kept, problem: &str) -> Error {
    let hint = "`ctxmgr instructions add` writes it again, and `remove` ends its upkeep.";
    Error::new(ErrorKind::Config, format!("{}: {problem}", kept.path), hint)
}

/// Returns the text of an instructions file without our block.
pub fn without_block(mut text: String) -> String {
    if let Ok(Some(place)) = block::find(text.as_bytes()) {
        text.replace_range(place, "");
    }
    text
}
