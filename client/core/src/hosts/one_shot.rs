//! Declares how a host's program is asked one question as a model: under the user's login, and
//! without tools, hooks or MCP servers. The daemon runs the program.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::process::Finished;
use crate::{Error, Result, platform, text};

/// Takes the place of an agent's long prompt about coding.
pub(super) const ROLE: &str = "You extract knowledge from records and answer in JSON only.";
/// The most that a program may print. It adds statistics and warnings to its answer.
pub const OUTPUT_BYTES: u64 = 16 << 20;
/// The token counts in a response of Anthropic's API.
pub const ANTHROPIC_USAGE: [&str; 4] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
/// No count above this is believed, which keeps the sums from overflowing.
const MOST_REPORTED: u64 = 1 << 32;

/// The steps of one host's call. The question goes to the program's standard input.
pub struct OneShot {
    /// Returns the commands to run first: each one's arguments, and the JSON pointer to the list
    /// that it prints.
    pub queries: fn() -> Vec<(Vec<String>, &'static str)>,
    /// Adds the arguments and variables to the command, and writes the files that they name.
    /// `lists` has the result of each query.
    pub prepare: fn(&mut Command, &Call, lists: &[Vec<Value>]) -> Result<()>,
    /// Reads what the program printed.
    pub read: fn(&Finished, &Call) -> Response,
    /// Removes what a call from this working folder has left among the host's own files.
    pub clean_up: fn(work_folder: &Path),
}

/// The folders and limits of one call.
pub struct Call {
    /// Holds the files that the program is given. It is deleted when the call ends.
    pub folder: PathBuf,
    /// The program's working folder, which is inside `folder`.
    pub work_folder: PathBuf,
    pub output_tokens: u64,
    pub retries: u32,
}

impl Call {
    /// Writes a file within the call's folder, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let folder = path.parent().map_or(Ok(()), platform::create_private_dirs);
        folder
            .and_then(|()| fs::write(&path, content))
            .map_err(|e| Error::io("write", &path, &e))?;
        Ok(path)
    }
}

/// What a program reported. A field is `None` if the program did not report it.
pub struct Response {
    pub answer: Option<String>,
    /// The program's own explanation of a failure.
    pub error: Option<String>,
    pub tokens: Option<u64>,
}

/// Returns the text of a file that a program may have written, which is empty if it has not.
pub fn read(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(OUTPUT_BYTES).read_to_end(&mut bytes));
    text::decode(&bytes).into_owned()
}

/// Parses a program's output. What is not JSON gives null, in which no field is found.
pub fn parsed(output: &str) -> Value {
    serde_json::from_str(output).unwrap_or_default()
}

/// Adds up the token counts with these names. Returns `None` if none is reported.
pub fn sum(usage: &Value, names: &[&str]) -> Option<u64> {
    let counts = names.iter().filter_map(|name| usage[name].as_u64());
    counts.map(|count| count.min(MOST_REPORTED)).reduce(|sum, count| sum + count)
}

/// Adds up the token counts in an object that has an entry for each model.
pub(super) fn sum_of_models(models: &Value, field: &str, names: &[&str]) -> Option<u64> {
    Some(models.as_object()?.values().filter_map(|model| sum(&model[field], names)).sum())
}
