//! Reads the demo's script, `day.jsonl`, which has one step on each line.

use std::path::{Path, PathBuf};

use ctxmgr_core::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

const DAY: &str = include_str!("day.jsonl");

/// One line of the script. Files are relative to the made-up user's folder, for which `$HOME`
/// stands in any text.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    /// Dates the steps that follow. They are queued, since a daemon would date them itself.
    MinutesAgo(i64),
    /// Starts the daemon. The steps that follow happen in the present, and are answered.
    Now,
    /// Makes a hand-made repository, so that git is not needed.
    Repository {
        folder: PathBuf,
        branch: String,
    },
    Append {
        file: PathBuf,
        text: String,
    },
    Replace {
        file: PathBuf,
        old: String,
        new: String,
    },
    Session(Session),
    /// With `shown`, the hook's answer is printed under those words.
    Hook {
        by: String,
        shown: Option<String>,
        payload: Map<String, Value>,
    },
    /// An operation, from an agent's tool or, without `by`, from the user in `shop`.
    Call {
        by: Option<String>,
        operation: String,
        args: Value,
    },
}

/// A made-up session of one agent.
#[derive(Deserialize)]
pub struct Session {
    pub name: String,
    pub host: String,
    /// The fields that the host puts in each of its payloads.
    pub envelope: Map<String, Value>,
}

/// Returns the script's steps, for a made-up user whose folder is `user`.
pub fn steps(user: &Path) -> Result<Vec<Step>> {
    let quoted = serde_json::to_string(user).map_err(Error::internal)?;
    let day = DAY.replace("$HOME", &quoted[1..quoted.len() - 1]);
    day.lines().map(|line| serde_json::from_str(line).map_err(Error::internal)).collect()
}

#[test]
fn any_folder_name_fits_into_the_day() {
    let user = r#"C:\a "b" $HOME é"#;
    let mut folders = steps(Path::new(user)).unwrap().into_iter().filter_map(|step| match step {
        Step::Session(session) => Some(session.envelope["cwd"].clone()),
        _ => None,
    });
    assert_eq!(folders.next_back().unwrap(), format!("{user}/shop"));
}
