//! Reads values as people give them: files, standard input, lists and switches.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ctxmgr_core::limits::MEMORY_BYTES;
use ctxmgr_core::{Error, ErrorKind, Result, text, time};

/// A file, or standard input for `-`.
pub struct Source<'a> {
    pub name: &'a Path,
    pub reader: Box<dyn Read>,
    pub size: Option<u64>,
}

impl<'a> Source<'a> {
    /// Opens the file, or standard input if `path` is `-`.
    pub fn open(path: &'a Path) -> Result<Self> {
        if path == "-" {
            let name = Path::new("standard input");
            return Ok(Self { name, reader: Box::new(io::stdin()), size: None });
        }
        let file = File::open(path).map_err(|error| Error::io("read", path, &error))?;
        let size = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        Ok(Self { name: path, reader: Box::new(file), size })
    }
}

/// Reads a memory's content, which is the same whichever editor or shell saved it.
pub fn read_content(path: &Path) -> Result<String> {
    let Source { name, reader, .. } = Source::open(path)?;
    // The operation checks the exact limit; this one leaves room for UTF-16 and CRLF.
    let most = 4 * MEMORY_BYTES;
    let mut bytes = Vec::new();
    let read = reader.take(most as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| Error::io("read", name, &error))? > most {
        let message = format!("{} is over the limit of {MEMORY_BYTES} bytes", name.display());
        return Err(Error::new(ErrorKind::TooLarge, message, "Shorten it or split it up."));
    }
    Ok(text::decode(&bytes).replace("\r\n", "\n").trim_end_matches('\n').to_owned())
}

/// Returns the text given, or that of the file. Either may be `-` for standard input.
pub fn content(text: Option<String>, file: Option<PathBuf>) -> Result<Option<String>> {
    match (text, file) {
        (Some(text), _) if text == "-" => read_content(Path::new("-")).map(Some),
        (None, Some(file)) => read_content(&file).map(Some),
        (text, _) => Ok(text),
    }
}

/// Joins command-line words with spaces.
pub fn sentence(words: &[OsString]) -> String {
    words.join(OsStr::new(" ")).to_string_lossy().into_owned()
}

/// Tidies a repeated option. It is `None` when absent, and empty when given as `''`.
pub fn list(values: Vec<String>) -> Option<Vec<String>> {
    let filled = values.iter().map(|value| value.trim()).filter(|value| !value.is_empty());
    (!values.is_empty()).then(|| filled.map(str::to_owned).collect())
}

/// Returns a parser for an option that takes `on` or `off`.
pub fn on_or_off() -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new(["on", "off"]).map(|word| word == "on")
}

/// Turns `--since` and `--until` into exact times, since the daemon may be in another time zone.
pub fn bounds(since: Option<String>, until: Option<String>) -> Result<[Option<String>; 2]> {
    let bounds = time::parse_bounds(since.as_deref(), until.as_deref())?;
    Ok(bounds.map(|bound| bound.map(time::rfc3339)))
}
