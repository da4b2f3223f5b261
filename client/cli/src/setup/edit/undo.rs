//! Records how to restore each edited file, and where each plugin folder was put.
//!
//! Settings hold keys, so no copy is kept. Taking our part out of a file leaves the original but
//! for some layout, and only that difference is recorded.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use ctxmgr_core::{Error, ErrorKind, Home, Result, ids, text};
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use super::Part;

/// The file in our home that holds the records.
pub const FILE_NAME: &str = "setup-edits.json";

/// How to restore one file, or take back one plugin folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub host: String,
    /// It is `None` for a plugin folder, all of which is ours.
    pub part: Option<Part>,
    /// The nearest folder that was there before the file.
    pub existing_folder: PathBuf,
    /// For settings that the host's own commands wrote, the value of the variable that named their
    /// folder. It is empty if that was not set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen_folder: Option<String>,
    /// The digest of the file without our part. Another digest means that the user has edited it.
    stripped: String,
    /// Ranges of characters with what replaces them. `None` if there was no file.
    splices: Option<Vec<(usize, usize, String)>>,
}

impl Record {
    /// Makes the record of a file or folder that did not exist.
    pub fn new(host: &str, part: Option<Part>, existing_folder: PathBuf) -> Self {
        let (host, stripped) = (host.into(), String::new());
        Self { host, part, existing_folder, chosen_folder: None, stripped, splices: None }
    }

    /// Records how to get from the file without our part to its `original` text.
    pub fn with_original(self, stripped: &str, original: Option<&str>) -> Self {
        let splices = original.map(|original| {
            let [from, to] = [stripped, original].map(|text| text.chars().collect::<Vec<_>>());
            let steps = similar::capture_diff_slices(Algorithm::Myers, &from, &to);
            let steps = steps.iter().map(|step| step.as_tag_tuple());
            steps
                .filter(|(tag, ..)| *tag != DiffTag::Equal)
                .map(|(_, old, new)| (old.start, old.end, to[new].iter().collect()))
                .collect()
        });
        Self { stripped: ids::digest(stripped), splices, ..self }
    }

    /// Returns what the file should be again, or `None` if it should not be there.
    pub fn original(&self, stripped: String) -> Option<String> {
        if ids::digest(&stripped) != self.stripped {
            return Some(stripped);
        }
        let (mut rest, mut at, mut original) = (stripped.chars(), 0, String::new());
        for (start, end, text) in self.splices.as_ref()? {
            original.extend(rest.by_ref().take(start.saturating_sub(at)));
            rest.by_ref().take(end.saturating_sub(*start)).for_each(drop);
            original += text;
            at = *end;
        }
        original.extend(rest);
        Some(original)
    }
}

/// Returns the nearest folder that was there before setup, given the nearest that is there now. A
/// folder that was made for another file of ours thereby goes with the last of them.
pub fn folder_before_setup(records: &BTreeMap<PathBuf, Record>, nearest: &Path) -> PathBuf {
    let neighbours = records.iter().filter(|(path, _)| path.starts_with(nearest));
    neighbours.map(|(_, it)| it.existing_folder.as_path()).fold(nearest, Ord::min).into()
}

/// Returns the record of each edited file and plugin folder. Fails if they are damaged.
pub fn read(home: &Home) -> Result<BTreeMap<PathBuf, Record>> {
    let path = home.installation().join(FILE_NAME);
    match fs::read(&path) {
        Ok(bytes) => serde_json::from_str(&text::decode(&bytes)).map_err(|error| {
            let message = format!("{} is damaged ({error})", path.display());
            let hint = "Delete it. Uninstall then misses the files that --hooks-only wrote.";
            Error::new(ErrorKind::Config, message, hint)
        }),
        Err(error) if error.kind() == NotFound => Ok(BTreeMap::new()),
        Err(error) => Err(Error::io("read", &path, &error)),
    }
}

/// Saves a file's record, or with `None` removes it.
pub fn set(home: &Home, file: PathBuf, record: Option<Record>) -> Result<()> {
    let path = home.installation().join(FILE_NAME);
    let mut records = read(home)?;
    if records.remove(&file).is_none() && record.is_none() {
        return Ok(());
    }
    records.extend(record.map(|record| (file, record)));
    if records.is_empty() {
        return fs::remove_file(&path).map_err(|error| Error::io("remove", &path, &error));
    }
    Home::write_file(&path, serde_json::to_string_pretty(&records).map_err(Error::internal)?)
}
