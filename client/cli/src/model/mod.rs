//! `ctxmgr model`: gets the embedding model's files, which the daemon then notices by itself.

mod hub;
mod install;

use std::path::{Path, PathBuf};

use ctxmgr_core::model::{self, FILES, ModelFile, REPOSITORY};
use ctxmgr_core::{Error, ErrorKind, Result};
use serde::Serialize;

use crate::output::{Report, layout};
use hub::Hub;

/// The subcommands of `ctxmgr model`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Download the embedding model, unless it is there
    Fetch {
        /// Copy the files from this folder instead
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Check the model's files against their checksums
    Status,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Ready,
    Missing,
    Damaged,
}

#[derive(Serialize)]
struct FileStatus {
    name: &'static str,
    bytes: u64,
    state: State,
}

#[derive(Serialize)]
struct Status {
    repository: &'static str,
    folder: String,
    ready: bool,
    files: Vec<FileStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fetched: Option<Vec<&'static str>>,
}

/// Runs `ctxmgr model`.
pub fn run(command: Command) -> Result<Report> {
    let fetched = match command {
        Command::Fetch { from } => Some(fetch(from.as_deref())?),
        Command::Status => None,
    };
    let folder = folder()?;
    let files = FILES.map(|file| FileStatus {
        name: file.name,
        bytes: file.bytes,
        state: if fetched.is_some() { State::Ready } else { state(file, &folder) },
    });
    let status = Status {
        repository: REPOSITORY,
        folder: folder.display().to_string(),
        ready: files.iter().all(|file| file.state == State::Ready),
        files: files.into(),
        fetched,
    };
    Report::new(&status, describe(&status))
}

/// Tells whether all of the model's files are in place.
pub fn is_ready() -> bool {
    folder().is_ok_and(|folder| FILES.iter().all(|file| state(file, &folder) == State::Ready))
}

/// Returns the size of the whole download.
pub fn megabytes() -> u64 {
    FILES.iter().map(|file| file.bytes).sum::<u64>().div_ceil(1_000_000)
}

/// Gets the files that are missing or damaged, and returns their names.
pub fn fetch(from: Option<&Path>) -> Result<Vec<&'static str>> {
    let folder = folder()?;
    let mut fetched = Vec::new();
    for file in FILES.into_iter().filter(|file| state(file, &folder) != State::Ready) {
        let source = match from {
            Some(from) => install::Source::in_folder(file, from)?,
            None => Hub::from_env()?.open(file)?,
        };
        install::verified(file, source, &folder)?;
        fetched.push(file.name);
    }
    Ok(fetched)
}

fn folder() -> Result<PathBuf> {
    model::folder().ok_or_else(|| {
        let hint = "Set CONTEXTMANAGER_MODEL_DIR.";
        Error::new(ErrorKind::Config, "this user has no cache folder", hint)
    })
}

fn state(file: &ModelFile, folder: &Path) -> State {
    match file.find_in(folder) {
        None => State::Missing,
        Some(_) if file.open_in(folder).is_ok() => State::Ready,
        Some(_) => State::Damaged,
    }
}

fn describe(status: &Status) -> String {
    let named = |state| {
        let files = status.files.iter().filter(|file| file.state == state);
        files.map(|file| file.name).collect::<Vec<_>>().join(", ")
    };
    let state = if status.ready {
        "ready"
    } else {
        "not ready, so recall works on words alone; run `ctxmgr model fetch`"
    };
    layout::fields(&[
        ("Model", status.repository.to_owned()),
        ("State", state.to_owned()),
        ("Fetched", status.fetched.as_deref().unwrap_or_default().join(", ")),
        ("Missing", named(State::Missing)),
        ("Damaged", named(State::Damaged)),
        ("Folder", status.folder.clone()),
    ])
}
