//! `ctxmgrd --maintain`: one task on the database file, with or without a running daemon.

mod backup;
mod foreign_rows;
mod inspect;
mod restore;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use ctxmgr_core::api::Inspection;
use ctxmgr_core::{Error, Home, platform, recovery};
use serde_json::{Value, json};

use super::lifecycle;
use crate::error::Result;
use crate::features::erase::backups;

/// Prints one JSON document: the answer, or `{"error": …}`.
pub fn main(arguments: &[OsString]) -> ExitCode {
    platform::make_new_files_private();
    match Home::from_env().and_then(|home| lifecycle::block_on(run(&home, arguments))) {
        Ok(answer) => super::say(&answer.to_string()),
        Err(error) => {
            super::say(&json!({"error": error}).to_string());
            ExitCode::FAILURE
        }
    }
}

async fn run(home: &Home, arguments: &[OsString]) -> Result<Value> {
    Ok(match arguments {
        [task] if task == "inspect" && !home.database().exists() => json!(Inspection::default()),
        [task] if task == "inspect" => json!(inspect::for_doctor(&home.database()).await?),
        [task] if task == "backup" => {
            if !home.database().exists() {
                let message = format!("there is no database in {}", home.root().display());
                return Err(Error::not_found(message, "Check CONTEXTMANAGER_HOME.").into());
            }
            let _lock = backups::lock(home).await?;
            json!(recovery::describe(&backup::make(home, "backup").await?))
        }
        [task] if task == "empty" => json!(restore::run(home, None).await?),
        [task, file] if task == "restore" => {
            json!(restore::run(home, Some(Path::new(file))).await?)
        }
        [task, file, tables @ ..] if task == "rows" => {
            let tables: Vec<String> =
                tables.iter().map(|name| name.display().to_string()).collect();
            foreign_rows::print(Path::new(file), &tables).await.map(|()| Value::Null)?
        }
        _ => {
            let hint = "Use `ctxmgr doctor`, `ctxmgr backup` or `ctxmgr restore`.";
            return Err(Error::invalid("there is no such task", hint).into());
        }
    })
}
