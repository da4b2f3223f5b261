//! Has `ctxmgrd --maintain` work on the database file, which this program never opens.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use ctxmgr_core::api::ForeignRow;
use ctxmgr_core::client::Failure;
use ctxmgr_core::{Error, ErrorKind, Home, Result, autostart, text};
use serde::de::DeserializeOwned;

fn unusable(cause: String) -> Error {
    let message = format!("cannot run {}: {cause}", autostart::sibling("ctxmgrd").display());
    Error::new(ErrorKind::Config, message, "Install all three programs in one folder.")
}

/// Streams the rows of another program's database.
pub fn rows(
    file: &Path,
    tables: &[&str],
    mut take: impl FnMut(ForeignRow) -> Result<()>,
) -> Result<()> {
    let mut command = Command::new(autostart::sibling("ctxmgrd"));
    command.args(["--maintain", "rows"]).arg(file).args(tables);
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = child.map_err(|error| unusable(error.to_string()))?;
    let mut lines =
        child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines());
    let outcome = lines.try_for_each(|line| {
        let line = line.map_err(Error::internal)?;
        match serde_json::from_str(&line) {
            Ok(row) => take(row),
            Err(_) => serde_json::from_str(&line).map_or(Ok(()), |Failure { error }| Err(error)),
        }
    });
    // With its pipe closed it stops by itself, and removes its copy of the database.
    drop(lines);
    let status = child.wait().map_err(|error| unusable(error.to_string()))?;
    outcome
        .and_then(|()| status.success().then_some(()).ok_or_else(|| unusable(status.to_string())))
}

/// Runs one maintenance task and returns its answer.
pub fn run<T: DeserializeOwned>(home: &Home, task: &[&OsStr]) -> Result<T> {
    let mut command = Command::new(autostart::sibling("ctxmgrd"));
    command.arg("--maintain").args(task).env("CONTEXTMANAGER_HOME", home.root());
    let ran = command.stdin(Stdio::null()).output().map_err(|error| unusable(error.to_string()))?;
    if ran.status.success() {
        return serde_json::from_slice(&ran.stdout).map_err(Error::internal);
    }
    Err(match serde_json::from_slice(&ran.stdout) {
        Ok(Failure { error }) => error,
        Err(_) => {
            let said = text::one_line(&text::decode(&ran.stderr), 200);
            unusable(format!("{} ({said})", ran.status))
        }
    })
}
