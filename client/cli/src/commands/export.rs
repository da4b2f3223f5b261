//! `ctxmgr export`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ctxmgr_core::api::Export;
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Error, Result};
use indicatif::ProgressBar;
use serde_json::json;
use tempfile::NamedTempFile;

use super::Store;
use crate::output::{self, Report, layout, progress};

#[derive(clap::Args)]
pub struct ExportArgs {
    /// A name, id or path [default: everything]
    #[arg(short, long)]
    project: Option<String>,
    /// Replace this file, readable by you only [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(ExportArgs { project, output }: ExportArgs, store: &Store) -> Result<Report> {
    let request = Export { project, after: None };
    let Some(path) = output.filter(|path| path != "-") else {
        return copy(store, request, output::is_terminal(), output::print)
            .map(|_| Report::default());
    };
    let records = to_file(store, request, &path)?;
    let path = path.display().to_string();
    let text = format!("Exported {} to {path}.", layout::count(records, "record"));
    Report::new(&json!({"records": records, "path": path}), text)
}

fn to_file(store: &Store, request: Export, path: &Path) -> Result<u64> {
    let failed = |error: io::Error| Error::io("write", path, &error);
    let fill = |mut file: &File| {
        copy(store, request, false, |lines| file.write_all(lines).map(|()| true).map_err(failed))
    };
    // A pipe or a device must be written to, not replaced.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fill(&File::options().write(true).open(path).map_err(failed)?);
    }
    let target = real_path(&std::path::absolute(path).map_err(failed)?);
    let draft = NamedTempFile::new_in(target.parent().unwrap_or(&target)).map_err(failed)?;
    let records = fill(draft.as_file())?;
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist(&target).map_err(|failure| failed(failure.error))?;
    Ok(records)
}

/// Hands each page to `write` until that returns false, and counts the records.
fn copy(
    store: &Store,
    mut request: Export,
    to_terminal: bool,
    mut write: impl FnMut(&[u8]) -> Result<bool>,
) -> Result<u64> {
    let bar = if to_terminal { ProgressBar::hidden() } else { progress::records() };
    loop {
        let page = store.run(&request)?;
        if let Some(total) = page.total {
            bar.set_length(total);
        }
        let lines = page.records.iter().map(|record| output::json_line(record, to_terminal));
        let wanted = write(lines.collect::<String>().as_bytes())?;
        bar.inc(page.records.len() as u64);
        request.after = page.next;
        if !wanted || request.after.is_none() {
            return Ok(bar.position());
        }
    }
}
