//! Agents' transcripts. One thread reads while the other waits for the daemon.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};

use ctxmgr_core::api::{ImportPast, PAST_EVENTS};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::past::{DIALECTS, Dialect, Replay, Whereabouts};
use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::{Error, Result, text, time};
use indicatif::ProgressBar;
use serde_json::Value;

use super::records;
use super::sink::Sink;
use super::summary::Place;
use crate::output::progress;

/// A batch is one transaction, for which hooks wait. Turns cost the most, since they are indexed.
const BATCH_BYTES: usize = 512 << 10;
const BATCH_TURNS: usize = 8;
/// How far into a file its dialect is looked for.
const OPENING_LINES: usize = 200;

const BOOKKEEPING: &str = "transcript lines of types that hold no prompt, reply or tool call";
const COPIED: &str = "prompts and calls that a fork copied from its parent session";
const TOO_LONG: &str = "transcript lines longer than 16 MiB";
const UNFINISHED: &str = "last lines that are not finished";

pub struct Transcript {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: i64,
    dialect: &'static Dialect,
}

impl Transcript {
    /// `None` unless it is an ordinary file.
    pub fn at(path: &Path, dialect: &'static Dialect) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let modified = file.modified().map_or(0, time::millis);
        Some(Self { path: std::path::absolute(path).ok()?, bytes: file.len(), modified, dialect })
    }

    fn whereabouts(&self) -> Whereabouts {
        let folder = self.path.parent().map(name).unwrap_or_default();
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let cwd = match self.dialect.host.name {
            "gemini-cli" => self.above(".project_root").map(|root| root.trim().to_owned()),
            "vscode" => self.above("workspace.json").and_then(|text| workspace_folder(&text)),
            _ => None,
        };
        Whereabouts {
            session_id: if stem == "events" { folder.clone() } else { stem },
            cwd: cwd.unwrap_or_default(),
            folder,
            file: self.path.clone(),
            ..Whereabouts::default()
        }
    }

    fn above(&self, name: &str) -> Option<String> {
        let mut files = self.path.ancestors().skip(2).take(2).map(|folder| folder.join(name));
        Some(text::decode(&fs::read(files.find(|file| file.is_file())?).ok()?).into_owned())
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn workspace_folder(description: &str) -> Option<String> {
    let description: Value = serde_json::from_str(description).ok()?;
    let folder = url::Url::parse(description["folder"].as_str()?).ok()?.to_file_path().ok()?;
    Some(folder.to_string_lossy().into_owned())
}

/// A session in one JSON document, as older versions of Gemini CLI wrote it.
fn document(path: &Path) -> Option<Value> {
    let file =
        File::open(path).ok().filter(|_| path.extension().is_some_and(|end| end == "json"))?;
    let mut bytes = Vec::new();
    file.take(2 * REQUEST_BYTES as u64).read_to_end(&mut bytes).ok()?;
    text::parse_json(&bytes).ok().filter(|whole| whole["messages"].is_array())
}

fn dialect_of(path: &Path) -> Option<&'static Dialect> {
    let fitting = |line: &Value| DIALECTS.into_iter().find(|dialect| (dialect.fits)(line));
    let mut reader = text::utf8_reader(File::open(path).ok().filter(|_| path.is_file())?);
    let mut bytes = Vec::new();
    for _ in 0..OPENING_LINES {
        let Ok(Some(_)) = text::read_line(&mut reader, &mut bytes, REQUEST_BYTES) else { break };
        let line = text::parse_json(&bytes).unwrap_or_default();
        match fitting(&line) {
            None if line["kind"].is_string() => return None,
            None => {}
            found => return found,
        }
    }
    fitting(&document(path)?)
}

pub fn fits(path: &Path) -> bool {
    dialect_of(path).is_some()
}

pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    sink.pass_over_project();
    let transcript = dialect_of(path).and_then(|dialect| Transcript::at(path, dialect));
    let gone = || Error::io("read", path, &io::ErrorKind::NotFound.into());
    read_all(&[transcript.ok_or_else(gone)?], sink)
}

enum Finding {
    Events(Place, ImportPast),
    Skipped(&'static str, u64),
    Damage(Place, String),
}

pub fn read_all(transcripts: &[Transcript], sink: &mut Sink) -> Result<()> {
    let bar = progress::bytes(Some(transcripts.iter().map(|file| file.bytes).sum()));
    sink.count_transcripts(transcripts.len());
    std::thread::scope(|scope| {
        let (sender, findings) = mpsc::sync_channel(2);
        scope.spawn(move || {
            for transcript in transcripts {
                let mut reading = Reading::new(transcript, &sender);
                match reading.run(&bar) {
                    Ok(()) => {}
                    Err(error) if reading.tell(reading.damage(error.to_string())).is_ok() => {}
                    Err(_) => return,
                }
            }
        });
        for finding in findings {
            match finding {
                Finding::Events(place, batch) => sink.past(place, batch)?,
                Finding::Skipped(reason, count) => sink.skip(reason, count),
                Finding::Damage(place, reason) => sink.reject(place, reason),
            }
        }
        Ok(())
    })
}

struct Reading<'a> {
    transcript: &'a Transcript,
    sender: &'a SyncSender<Finding>,
    line: Option<usize>,
    batch: ImportPast,
    /// Of the batch.
    bytes: usize,
    turns: usize,
}

impl<'a> Reading<'a> {
    fn new(transcript: &'a Transcript, sender: &'a SyncSender<Finding>) -> Self {
        Self { transcript, sender, line: None, batch: ImportPast::default(), bytes: 0, turns: 0 }
    }

    fn run(&mut self, bar: &ProgressBar) -> io::Result<()> {
        let Transcript { path, dialect, modified, .. } = self.transcript;
        let mut replay = Replay::new(dialect.host, self.transcript.whereabouts(), *modified);
        let mut reader = (dialect.reader)();
        match document(path) {
            Some(whole) => {
                reader.line(whole, &mut replay);
                bar.inc(self.transcript.bytes);
            }
            None => self.each_line(bar, |reading, line| {
                reader.line(line, &mut replay);
                reading.collect(&mut replay)
            })?,
        }
        reader.end(&mut replay);
        replay.end();
        self.collect(&mut replay)?;
        self.tell(Finding::Skipped(COPIED, replay.copies))?;
        self.send(true)
    }

    fn each_line(
        &mut self,
        bar: &ProgressBar,
        mut visit: impl FnMut(&mut Self, Value) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut file = text::utf8_reader(bar.wrap_read(File::open(&self.transcript.path)?));
        let (mut bytes, mut passed_over) = (Vec::new(), 0);
        while let Some(line) = text::read_line(&mut file, &mut bytes, REQUEST_BYTES)? {
            *self.line.get_or_insert(0) += 1;
            let content = bytes.trim_ascii();
            let looks_whole =
                content.starts_with(b"{") && content.ends_with(b"}") && !content.contains(&b'\r');
            if line.too_long {
                self.tell(Finding::Skipped(TOO_LONG, 1))?;
            } else if looks_whole && !(self.transcript.dialect.may_tell)(content) {
                passed_over += 1;
            } else {
                match records::parse(content, false) {
                    Ok(Some(value)) => visit(self, value)?,
                    Ok(None) => {}
                    // Its host may be writing it now.
                    Err(_) if !line.complete && self.line > Some(1) => {
                        self.tell(Finding::Skipped(UNFINISHED, 1))?;
                    }
                    Err(reason) => self.tell(self.damage(reason))?,
                }
            }
        }
        self.tell(Finding::Skipped(BOOKKEEPING, passed_over))
    }

    fn collect(&mut self, replay: &mut Replay) -> io::Result<()> {
        for (event, branch) in replay.events.drain(..) {
            let is_elsewhere = event.session_id != self.batch.session_id;
            if is_elsewhere
                || branch != self.batch.branch
                || self.batch.events.len() == PAST_EVENTS
                || self.turns == BATCH_TURNS
                || self.bytes > BATCH_BYTES
            {
                self.send(is_elsewhere)?;
                (self.batch.session_id, self.batch.branch) = (event.session_id.clone(), branch);
            }
            self.bytes += size(&event);
            self.turns += usize::from(matches!(event.body, Body::Stop { .. }));
            self.batch.events.push(event);
        }
        Ok(())
    }

    fn send(&mut self, is_last: bool) -> io::Result<()> {
        let batch = ImportPast { is_last, ..std::mem::take(&mut self.batch) };
        (self.bytes, self.turns) = (0, 0);
        if batch.events.is_empty() {
            return Ok(());
        }
        self.tell(Finding::Events(self.place(), batch))
    }

    fn place(&self) -> Place {
        Place { line: self.line, ..Place::file(&self.transcript.path) }
    }

    fn damage(&self, reason: String) -> Finding {
        Finding::Damage(self.place(), reason)
    }

    /// Fails once the import has stopped.
    fn tell(&self, finding: Finding) -> io::Result<()> {
        self.sender.send(finding).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

/// About what it takes in a request.
fn size(event: &Event) -> usize {
    match &event.body {
        Body::ToolEnd(call) => call.output.len() + call.input.to_string().len(),
        Body::Stop { turn, .. } => turn.prompt.len() + turn.response.len(),
        Body::Prompt { text }
        | Body::Summary { text, .. }
        | Body::PostCompact { summary: text } => text.len(),
        _ => 0,
    }
}
