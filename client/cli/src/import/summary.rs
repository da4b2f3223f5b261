//! Reports what became of everything in a source.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use ctxmgr_core::{Error, Result};
use serde::Serialize;

use crate::output::{Report, layout};

/// A position in a source, for messages.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    /// For a source of several files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Such as `cards[3]`, or a table's row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
}

impl Place {
    /// Names a line.
    pub fn line(line: usize) -> Self {
        Self { line: Some(line), ..Self::default() }
    }

    /// Names a whole file.
    pub fn file(path: &Path) -> Self {
        Self { file: Some(path.display().to_string()), ..Self::default() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!("line {line}"));
        let parts: Vec<&str> =
            [&self.file, &line, &self.item].into_iter().filter_map(Option::as_deref).collect();
        f.write_str(&parts.join(", "))
    }
}

/// The counts, notes and rejections of one import.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub dry_run: bool,
    /// How many were read, in an import of transcripts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcripts: Option<usize>,
    pub imported: u64,
    pub merged: u64,
    pub unchanged: u64,
    pub forgotten: u64,
    /// Left out on purpose, by reason.
    pub skipped: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The past sessions that belong to no project, by their folder.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unplaced: BTreeMap<String, BTreeSet<String>>,
    /// Could not be read or stored. Any of these fails the command.
    pub rejected: Vec<Rejection>,
}

/// A part of a source that could not be imported, with the reason.
#[derive(Serialize)]
pub struct Rejection {
    #[serde(flatten)]
    pub place: Place,
    pub reason: String,
}

impl Summary {
    /// Makes the command's report, which is a failure after a rejection or an interruption.
    pub fn report(mut self, interruption: Option<Error>) -> Result<Report> {
        self.rejected.sort_by(|a, b| a.place.cmp(&b.place));
        let Self { imported, merged, unchanged, forgotten, rejected, .. } = &self;
        let failure = match interruption {
            Some(error) if imported + merged + unchanged + forgotten == 0 => return Err(error),
            None if !rejected.is_empty() => Some(Error::invalid(
                format!("{} could not be imported", layout::count(rejected.len(), "record")),
                "Correct those named and import again; nothing is stored twice.",
            )),
            other => other,
        };
        let reasons =
            rejected.iter().map(|Rejection { place, reason }| format!("{place}: {reason}"));
        Ok(Report::new(&self, self.to_string())?.with_warnings(reasons).with_failure(failure))
    }

    fn describe_unplaced(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MOST_FOLDERS: usize = 10;
        let mut folders: Vec<_> = self.unplaced.iter().map(|(at, ids)| (ids.len(), at)).collect();
        folders.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        let sessions: usize = folders.iter().map(|(count, _)| count).sum();
        if sessions == 0 {
            return Ok(());
        }
        let sessions = layout::count(sessions, "session");
        write!(f, "\nOutside any project, and not recalled until placed: {sessions}.")?;
        for (count, folder) in folders.iter().take(MOST_FOLDERS) {
            let folder = if folder.is_empty() { "an unknown folder" } else { folder };
            write!(f, "\n  {count} in {folder}")?;
        }
        if folders.len() > MOST_FOLDERS {
            write!(
                f,
                "\n  and those in {}",
                layout::count(folders.len() - MOST_FOLDERS, "other folder")
            )?;
        }
        write!(f, "\n`ctxmgr session bind ID PROJECT` places one; --json lists their ids.")
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { imported, merged, unchanged, forgotten, .. } = self;
        if let Some(count) = self.transcripts {
            write!(f, "Read {}. ", layout::count(count, "transcript"))?;
        }
        write!(
            f,
            "{} {}; {merged} merged, {unchanged} unchanged, {} rejected.",
            if self.dry_run { "Would import" } else { "Imported" },
            layout::count(imported, "record"),
            self.rejected.len(),
        )?;
        if *forgotten > 0 {
            write!(f, " Left out {} forgotten earlier.", layout::count(forgotten, "record"))?;
        }
        self.describe_unplaced(f)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))?;
        self.skipped.iter().try_for_each(|(reason, count)| write!(f, "\nSkipped {count}: {reason}"))
    }
}
