//! Looks for damage in a database file.

use std::path::Path;

use ctxmgr_core::api::Inspection;

use crate::error::{DAMAGE, Result};
use crate::features::erase::output;
use crate::search::index;
use crate::store::files;

/// Reads every page and changes nothing. Damage is a finding, not a failure.
pub async fn inspect(file: &Path) -> Result<Inspection> {
    let mut found = Inspection { newest_format: files::newest_format(), ..Inspection::default() };
    if let Err(error) = examine(file, &mut found).await {
        if !error.is_damage() {
            return Err(error);
        }
        found.problems.push(error.0.message.replacen(DAMAGE, "", 1));
    }
    let in_index = |problem: &String| {
        ["search index", " from index ", " entries in index "]
            .iter()
            .any(|sign| problem.contains(sign))
    };
    found.only_indexes = !found.problems.is_empty() && found.problems.iter().all(in_index);
    Ok(found)
}

/// Works like [`inspect`], and also estimates the tool output that nothing reads.
pub async fn for_doctor(file: &Path) -> Result<Inspection> {
    let mut found = inspect(file).await?;
    if found.problems.is_empty() && (1..=found.newest_format).contains(&found.format) {
        let mut db = files::open_to_read(file).await?;
        found.spare_output_bytes = files::close_after(output::estimate(&mut db).await, db).await?;
    }
    Ok(found)
}

async fn examine(file: &Path, found: &mut Inspection) -> Result<()> {
    let mut db = files::open_to_read(file).await?;
    let checks = async {
        if files::examine(&mut db, found).await? {
            found.problems.extend(index::problem(&mut db).await?);
        }
        Ok(())
    };
    files::close_after(checks.await, db).await
}
