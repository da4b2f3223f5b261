//! What a transcript line says, whichever host's it is, and bounded reads of a transcript's end.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::HOSTS;

/// How one host writes its transcripts.
pub struct Format {
    /// The `type`s, or failing that the `role`s, of the lines that `speech` reads.
    pub spoken_types: &'static [&'static str],
    pub speech: fn(&Value) -> Option<Speech>,
    /// For a host whose hooks do not tell: what it writes when it has compacted.
    pub compaction_sign: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Speech {
    Prompt(String),
    Reply(String),
    /// The agent went on working, so what it said before was not its last word.
    Working,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Utterance {
    pub speech: Speech,
    pub at: Option<i64>,
    pub by_subagent: bool,
    /// The signs of the prompts that the line gives to subagents.
    pub tasks: Vec<String>,
}

/// When a line was written, if it says.
pub(super) fn time_of(line: &Value) -> Option<i64> {
    crate::time::parse_rfc3339(line["timestamp"].as_str()?)
}

/// Whether a text occurs in lines that have not been parsed.
pub(super) fn has(lines: &[u8], sign: &str) -> bool {
    memchr::memmem::find(lines, sign.as_bytes()).is_some()
}

/// `None` for the bookkeeping that makes up most of a transcript, which is not even parsed.
pub fn utterance(line: &[u8]) -> Option<Utterance> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(rename = "type")]
        kind: Option<&'a str>,
        role: Option<&'a str>,
    }
    let text = crate::text::decode(line);
    let Head { kind, role } = serde_json::from_str(&text).ok()?;
    let kind = kind.or(role)?;
    let formats = HOSTS.iter().map(|host| &host.transcript);
    let mut formats = formats.filter(|format| format.spoken_types.contains(&kind)).peekable();
    formats.peek()?;
    let line = crate::text::parse_json(line).ok()?;
    Some(Utterance {
        speech: formats.find_map(|format| (format.speech)(&line))?,
        at: time_of(&line),
        by_subagent: line["isSidechain"] == true || line["agentId"].is_string(),
        tasks: super::copilot_cli::subagent_tasks(&line),
    })
}

/// The text of a message's content, which is a string or a list of parts.
pub(super) fn text_of(content: &Value) -> Option<String> {
    let parts = content.as_array().into_iter().flatten().filter(|part| part["thought"] != true);
    let texts: Vec<&str> =
        content.as_str().into_iter().chain(parts.filter_map(|p| p["text"].as_str())).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

/// A message whose content has text, `tool_use` and `tool_result` blocks.
pub(super) fn block_speech(role: &str, content: &Value) -> Option<Speech> {
    let mut blocks = content.as_array().into_iter().flatten();
    if blocks.any(|block| block["type"] == "tool_use" || block["type"] == "tool_result") {
        return Some(Speech::Working);
    }
    text_of(content).map(if role == "user" { Speech::Prompt } else { Speech::Reply })
}

/// Opening a pipe would wait for ever, so only ordinary files count.
pub fn open(path: &str) -> Option<File> {
    let path = Path::new(path);
    (path.is_absolute() && path.is_file()).then(|| File::open(path).ok())?
}

/// The last bytes of a file, `most` at most and none before `from`, and where they start.
pub fn tail(mut file: &File, from: u64, most: u64) -> Option<(Vec<u8>, u64)> {
    let length = file.metadata().ok()?.len();
    let start = length.saturating_sub(most).max(from).min(length);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut bytes = Vec::with_capacity((length - start) as usize);
    file.take(length - start).read_to_end(&mut bytes).ok()?;
    Some((bytes, start))
}

/// The last line that `read` makes something of. A hook has time for the file's end only.
pub(super) fn find_last<T>(path: &str, read: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    let file = open(path)?;
    for window in [32 << 10, 512 << 10, 8 << 20] {
        let (bytes, start) = tail(&file, 0, window)?;
        // A line that the window cuts is not JSON, and comes whole in the next.
        let mut end = bytes.len();
        let starts = memchr::memrchr_iter(b'\n', &bytes).map(|at| at + 1).chain([0]);
        let mut lines = starts.map(|at| &bytes[at..std::mem::replace(&mut end, at)]);
        match lines.find_map(&read) {
            None if start > 0 => {}
            found => return found,
        }
    }
    None
}

/// Whether `sign` was written past an offset, and the offset to go on from.
pub fn has_gained(path: &str, sign: &str, since: Option<u64>) -> Option<(bool, u64)> {
    let (bytes, start) = tail(&open(path)?, since.unwrap_or(u64::MAX), 16 << 20)?;
    Some((has(&bytes, sign), start + bytes.len() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_its_prompt_and_last_word() {
        macro_rules! fixture {
            ($name:literal) => {
                include_str!(concat!("../../../../tests/fixtures/transcripts/", $name, ".jsonl"))
            };
        }
        for text in
            [fixture!("codex"), fixture!("gemini-cli"), fixture!("vscode"), fixture!("cursor")]
        {
            let lines = text.lines().filter_map(|line| utterance(line.as_bytes()));
            let mut said: Vec<Speech> = lines.map(|line| line.speech).collect();
            said.dedup();
            let prompt = Speech::Prompt("Fix the cart total.".into());
            let reply = Speech::Reply("The cart total now includes tax.".into());
            assert_eq!(said, [prompt, Speech::Working, reply]);
        }
    }

    #[test]
    fn a_line_is_found_whole_however_the_windows_cut_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().to_str().unwrap();
        let length = |line: &[u8]| serde_json::from_slice::<String>(line).ok().map(|s| s.len());
        for (size, after) in [(1, 0), (40_000, 0), (5, 32_765), (600_000, 600_000)] {
            let text = format!("\"older\"\n\"{}\"\r\n{}", "x".repeat(size), "-".repeat(after));
            std::fs::write(path, text).unwrap();
            assert_eq!(find_last(path, length), Some(size));
        }
        std::fs::write(path, format!("\"too far back\"\n{}", "-".repeat(9 << 20))).unwrap();
        assert_eq!(find_last(path, length), None);
    }
}
