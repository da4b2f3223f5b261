//! Prints a command's result, and chooses its exit code.

pub mod layout;
pub mod learning;
pub mod progress;
pub mod sync;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use ctxmgr_core::{Error, Result, text};
use serde::Serialize;
use serde_json::{Value, json};

use crate::link;

const FAILURE: u8 = 1;
const USAGE: u8 = 2;
const DAEMON_UNREACHABLE: u8 = 3;

/// A command's answer for scripts and for people. The default one prints nothing.
#[derive(Default)]
pub struct Report {
    json: Value,
    text: String,
    warnings: Vec<String>,
    failure: Option<Error>,
}

impl Report {
    /// Makes a report from the document for `--json` and the text for people.
    pub fn new(json: &impl Serialize, text: impl Into<String>) -> Result<Self> {
        let json = serde_json::to_value(json).map_err(Error::internal)?;
        Ok(Self { json, text: text.into(), ..Self::default() })
    }

    /// Adds lines for standard error.
    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }

    /// Makes the command fail although it has something to show.
    pub fn with_failure(self, failure: Option<Error>) -> Self {
        Self { failure, ..self }
    }

    fn into_stdout(mut self, as_json: bool) -> String {
        if !as_json {
            return text::printable(&self.text);
        }
        if let Some(error) = &self.failure {
            self.json["error"] = json!(error);
        }
        if self.json.is_null() { String::new() } else { json_line(&self.json, is_terminal()) }
    }
}

/// Prints the outcome of a command and returns its exit code.
pub fn finish(outcome: Result<Report>, as_json: bool) -> ExitCode {
    let report = outcome.unwrap_or_else(|error| Report::default().with_failure(Some(error)));
    report.warnings.iter().for_each(|warning| warn(warning));
    let failure = report.failure.clone();
    let mut stdout = report.into_stdout(as_json);
    if !stdout.is_empty() && !stdout.ends_with('\n') {
        stdout.push('\n');
    }
    let Some(error) = failure.or(print(stdout.as_bytes()).err()) else {
        return ExitCode::SUCCESS;
    };
    warn(&format!("error: {error}"));
    ExitCode::from(if link::is_unreachable(&error) { DAEMON_UNREACHABLE } else { FAILURE })
}

/// Ends a command line that did not parse, or that asked for help or the version.
pub fn finish_usage(usage: &clap::Error) -> ExitCode {
    let _ = usage.print();
    if !usage.use_stderr() {
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().take_while(|arg| arg != "--").any(|arg| arg == "--json") {
        let rendered = usage.to_string();
        let cause = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let error = Error::invalid(text::one_line(cause, 300), "Add `--help` to see the usage.");
        let _ = print(json_line(&json!({"error": error}), is_terminal()).as_bytes());
    }
    ExitCode::from(USAGE)
}

/// Writes to standard output. Returns false when its reader has left, as `head` does.
pub fn print(bytes: &[u8]) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::io("write to", Path::new("standard output"), &error)),
    }
}

fn warn(line: &str) {
    let _ = writeln!(io::stderr(), "{}", text::printable(line));
}

/// Asks on standard error. Anything but a yes is a no.
pub fn confirm(question: &str) -> bool {
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok()
        && matches!(&*answer.trim().to_lowercase(), "y" | "yes")
}

/// Tells whether standard output is a terminal.
pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Writes JSON on one line. For a terminal it also escapes the control characters that JSON allows.
pub fn json_line(value: &Value, for_terminal: bool) -> String {
    let line = format!("{value}\n");
    if !for_terminal {
        return line;
    }
    let shown = text::printable(&line);
    let escaped = line.chars().zip(shown.chars()).map(|(real, shown)| {
        if real == shown { real.to_string() } else { format!("\\u{:04x}", u32::from(real)) }
    });
    escaped.collect()
}

#[test]
fn json_for_a_terminal_keeps_its_value_and_cannot_steer() {
    let value = json!("é\u{1b}[2J\u{9b}\u{202e}\r\n");
    let line = json_line(&value, true);
    assert_eq!(line, "\"é\\u001b[2J\\u009b\\u202e\\r\\n\"\n");
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap(), value);
}
