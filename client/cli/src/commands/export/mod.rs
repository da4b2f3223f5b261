//! Implements `ctxmgr export`.

mod markdown;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ctxmgr_core::api::Export;
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Error, Result};
use indicatif::ProgressBar;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::Store;
use crate::output::{self, Report, layout, progress};
use markdown::Markdown;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Everything, for `ctxmgr import`
    Jsonl,
    /// Profiles and memories, for reading
    Markdown,
}

/// The arguments of `ctxmgr export`.
#[derive(clap::Args)]
pub struct ExportArgs {
    /// A name, id or path [default: everything]
    #[arg(short, long)]
    project: Option<String>,
    /// Replace this file, readable by you only [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write [default: markdown for a FILE that ends in .md, otherwise jsonl]
    #[arg(long)]
    format: Option<Format>,
}

/// Runs `ctxmgr export`.
pub fn run(ExportArgs { project, output, format }: ExportArgs, store: &Store) -> Result<Report> {
    let extension = output.as_deref().and_then(Path::extension);
    let is_markdown = extension.is_some_and(|end| end.eq_ignore_ascii_case("md"));
    let format = format.unwrap_or(if is_markdown { Format::Markdown } else { Format::Jsonl });
    let request = Export { project, after: None };
    let Some(path) = output.filter(|path| path != "-") else {
        return copy(store, request, format, output::is_terminal(), output::print)
            .map(|_| Report::default());
    };
    let records = to_file(store, request, format, &path)?;
    let path = path.display().to_string();
    let text = format!("Exported {} to {path}.", layout::count(records, "record"));
    Report::new(&json!({"records": records, "path": path}), text)
}

fn to_file(store: &Store, request: Export, format: Format, path: &Path) -> Result<u64> {
    let failed = |error: io::Error| Error::io("write", path, &error);
    let fill = |mut file: &File| {
        copy(store, request, format, false, |lines| {
            file.write_all(lines).map(|()| true).map_err(failed)
        })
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

/// Hands text to `write` until that returns false, and counts the records.
fn copy(
    store: &Store,
    request: Export,
    format: Format,
    to_terminal: bool,
    mut write: impl FnMut(&[u8]) -> Result<bool>,
) -> Result<u64> {
    match format {
        Format::Jsonl => each_page(store, request, to_terminal, |records| {
            let lines = records.iter().map(|record| output::json_line(record, to_terminal));
            write(lines.collect::<String>().as_bytes())
        }),
        Format::Markdown => {
            let mut page = Markdown::default();
            let add = |records: &[Value]| Ok(records.iter().all(|record| page.add(record)));
            each_page(store, request, to_terminal, add)?;
            let records = page.records;
            write(page.finish().as_bytes()).map(|_| records)
        }
    }
}

fn each_page(
    store: &Store,
    mut request: Export,
    to_terminal: bool,
    mut visit: impl FnMut(&[Value]) -> Result<bool>,
) -> Result<u64> {
    let bar = if to_terminal { ProgressBar::hidden() } else { progress::records() };
    loop {
        let page = store.run(&request)?;
        if let Some(total) = page.total {
            bar.set_length(total);
        }
        let wanted = visit(&page.records)?;
        bar.inc(page.records.len() as u64);
        request.after = page.next;
        if !wanted || request.after.is_none() {
            return Ok(bar.position());
        }
    }
}
