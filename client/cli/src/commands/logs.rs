//! Implements `ctxmgr logs`, which reads the daemon's two log files.

use std::io;
use std::path::Path;
use std::time::Duration;

use ctxmgr_core::{Error, Home, Result, text};
use serde_json::json;

use crate::output::{self, Report};

const POLL: Duration = Duration::from_millis(200);

/// The arguments of `ctxmgr logs`.
#[derive(clap::Args)]
pub struct LogsArgs {
    /// How many of the latest lines to show
    #[arg(short = 'n', long, default_value_t = 50, value_name = "N")]
    lines: usize,
    /// Go on printing lines as they are written
    #[arg(short, long)]
    follow: bool,
}

/// The whole lines of a file, which has at most about 1 MiB.
fn read(path: &Path) -> Result<String> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| Error::io("read", path, &error))?,
    };
    let end = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
    Ok(text::decode(&bytes[..end]).into_owned())
}

/// Runs `ctxmgr logs`.
pub fn run(args: LogsArgs, home: &Home, as_json: bool) -> Result<Report> {
    let (current, rotated) = (home.log(), home.log().with_extension("log.1"));
    let (older, mut seen) = (read(&rotated)?, read(&current)?);
    let lines: Vec<&str> = older.lines().chain(seen.lines()).collect();
    let latest = &lines[lines.len().saturating_sub(args.lines)..];
    if !args.follow {
        let none = lines.is_empty().then(|| format!("Nothing is logged in {}.", current.display()));
        let report = Report::new(&json!({"path": current, "lines": latest}), latest.join("\n"))?;
        return Ok(report.with_warnings(none));
    }
    let mut fresh = latest.join("\n");
    let mut stamp = None;
    while print(&fresh, as_json)? {
        std::thread::sleep(POLL);
        fresh.clear();
        let now = current.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        if std::mem::replace(&mut stamp, now) == now {
            continue;
        }
        let whole = read(&current)?;
        fresh = match whole.strip_prefix(&seen) {
            Some(added) => added.to_owned(),
            None => format!("{}{whole}", read(&rotated)?.strip_prefix(&seen).unwrap_or_default()),
        };
        seen = whole;
    }
    Ok(Report::default())
}

/// False when the reader has left.
fn print(lines: &str, as_json: bool) -> Result<bool> {
    let shown = lines.lines().map(|line| match as_json {
        true => output::json_line(&json!({"line": line}), output::is_terminal()),
        false => format!("{}\n", text::printable(line)),
    });
    output::print(shown.collect::<String>().as_bytes())
}
