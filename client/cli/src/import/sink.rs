//! Takes what the readers of all formats find, and sends it to the daemon in batches.

use ctxmgr_core::api::{GetProject, Import, ImportPast, ImportReport, Project};
use ctxmgr_core::event::Body;
use ctxmgr_core::{Error, ErrorKind, Result};
use serde_json::Value;

use super::remap::{self, Remap};
use super::summary::{Place, Rejection, Summary};
use crate::output::Report;
use crate::store::Store;

/// One batch is one transaction, for which hooks wait.
const BATCH_RECORDS: usize = 100;
const BATCH_BYTES: usize = 2 << 20;

/// The receiver of one import's records, which also keeps its summary.
pub struct Sink<'a> {
    store: &'a Store,
    /// `--project`.
    pub project: Option<String>,
    remaps: Vec<Remap>,
    batch: Vec<(Place, Value)>,
    batch_bytes: usize,
    summary: Summary,
}

impl<'a> Sink<'a> {
    /// Starts an import. With `dry_run`, nothing will be stored.
    pub fn new(store: &'a Store, dry_run: bool, remaps: Vec<Remap>) -> Self {
        let summary = Summary { dry_run, ..Summary::default() };
        Self { store, project: None, remaps, batch: Vec::new(), batch_bytes: 0, summary }
    }

    /// Takes a record of our own format. It may refer to earlier ones only.
    pub fn record(&mut self, place: Place, mut record: Value) -> Result<()> {
        remap::record(&self.remaps, &mut record);
        let bytes = record.to_string().len();
        if self.batch.len() == BATCH_RECORDS || self.batch_bytes + bytes > BATCH_BYTES {
            self.flush()?;
        }
        self.batch.push((place, record));
        self.batch_bytes += bytes;
        Ok(())
    }

    /// Takes events from a transcript, which has been read up to `place`.
    pub fn past(&mut self, place: Place, mut batch: ImportPast) -> Result<()> {
        batch.dry_run = self.summary.dry_run;
        for event in &mut batch.events {
            remap::path(&self.remaps, &mut event.cwd);
            if let Body::ToolEnd(call) = &mut event.body {
                remap::record(&self.remaps, &mut call.input);
            }
        }
        match self.store.run(&batch) {
            Ok(mut report) => {
                if let Some(folder) = report.unplaced.take() {
                    self.summary.unplaced.entry(folder).or_default().insert(batch.session_id);
                }
                self.count(report, |_| place.clone());
            }
            Err(error) if error.kind == ErrorKind::NotFound || !error.kind.is_refusal() => {
                return Err(stopped(&place, error));
            }
            Err(error) => self.reject(place, error.message),
        }
        Ok(())
    }

    /// Notes in the summary how many transcripts there are.
    pub fn count_transcripts(&mut self, count: usize) {
        *self.summary.transcripts.get_or_insert(0) += count;
    }

    /// Returns the summary so far.
    pub fn into_summary(self) -> Summary {
        self.summary
    }

    /// Returns a path with `--remap` applied.
    pub fn remapped(&self, path: &str) -> String {
        let mut path = path.to_owned();
        remap::path(&self.remaps, &mut path);
        path
    }

    /// Returns the project of this name, or else the current folder's.
    pub fn existing_project(&self, name: Option<&str>) -> Option<Project> {
        let found = self.store.run(&GetProject { project: name.map(Into::into) });
        found.ok().map(|found| found.project)
    }

    /// Ignores `--project`, for a source that says itself where its records belong.
    pub fn pass_over_project(&mut self) {
        if self.project.is_some() {
            let instead = "--remap moves its folders, and `ctxmgr session bind` places a session";
            self.note(format!("--project is not used for this source: {instead}."));
        }
    }

    /// Tells the user something, once.
    pub fn note(&mut self, text: String) {
        const MOST: usize = 50;
        match self.summary.notes.len() {
            _ if self.summary.notes.contains(&text) => {}
            ..MOST => self.summary.notes.push(text),
            _ => self.skip("further notes like those shown", 1),
        }
    }

    /// Counts what is left out on purpose.
    pub fn skip(&mut self, reason: &str, count: u64) {
        if count > 0 {
            *self.summary.skipped.entry(reason.to_owned()).or_default() += count;
        }
    }

    /// Names what is damaged. The import goes on, and fails at its end.
    pub fn reject(&mut self, place: Place, reason: String) {
        self.summary.rejected.push(Rejection { place, reason });
    }

    /// Ends the import and returns its report. What was read before a reader failed is still
    /// stored.
    pub fn finish(mut self, outcome: Result<()>) -> Result<Report> {
        let flushed = self.flush();
        self.summary.report(outcome.and(flushed).err())
    }

    /// Sends the records that are waiting.
    pub fn flush(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        let batch = std::mem::take(&mut self.batch);
        self.send(batch)
    }

    fn send(&mut self, batch: Vec<(Place, Value)>) -> Result<()> {
        let (places, records): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let Some(first) = places.first() else { return Ok(()) };
        let request = Import { records, dry_run: self.summary.dry_run };
        match self.store.run(&request) {
            Ok(report) => self.count(report, |index| places.get(index).unwrap_or(first).clone()),
            Err(error) if !error.kind.is_refusal() => return Err(stopped(first, error)),
            Err(error) if places.len() == 1 => self.reject(first.clone(), error.message),
            // One record, nested too deeply for instance, can spoil the request that carries it.
            Err(_) => {
                for single in places.into_iter().zip(request.records) {
                    self.send(vec![single])?;
                }
            }
        }
        Ok(())
    }

    fn count(&mut self, report: ImportReport, place: impl Fn(usize) -> Place) {
        self.summary.imported += report.imported;
        self.summary.merged += report.merged;
        self.summary.unchanged += report.unchanged;
        self.summary.forgotten += report.forgotten;
        report.skipped.iter().for_each(|(reason, count)| self.skip(reason, *count));
        for rejected in report.rejected {
            self.reject(place(rejected.index), rejected.reason);
        }
    }
}

fn stopped(place: &Place, error: Error) -> Error {
    Error { message: format!("the import stopped at {place}: {}", error.message), ..error }
}
