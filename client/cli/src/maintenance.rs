//! Has `ctxmgrd --maintain` work on the database file, which this program never opens.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use ctxmgr_core::client::Failure;
use ctxmgr_core::{Error, ErrorKind, Home, Result, autostart, text};
use serde::de::DeserializeOwned;

pub fn run<T: DeserializeOwned>(home: &Home, task: &[&OsStr]) -> Result<T> {
    let program = autostart::sibling("ctxmgrd");
    let unusable = |cause: String| {
        let message = format!("cannot run {}: {cause}", program.display());
        Error::new(ErrorKind::Config, message, "Install all three programs in one folder.")
    };
    let mut command = Command::new(&program);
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
