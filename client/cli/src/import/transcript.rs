//! Imports agents' transcripts. One thread reads while the other waits for the daemon.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};

use ctxmgr_core::api::{ForeignRow, ImportPast, PAST_EVENTS};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::transcript::import::{
    History, Importer, Location, ProjectFile, importable,
};
use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::{Error, Result, text, time};
use indicatif::ProgressBar;
use serde_json::Value;

use super::records;
use super::sink::Sink;
use super::summary::Place;
use crate::maintenance;
use crate::output::progress;

/// A batch is one transaction, for which hooks wait. Turns cost the most, since they are indexed.
const BATCH_BYTES: usize = 512 << 10;
const BATCH_TURNS: usize = 8;
/// How far into a file its host is looked for.
const OPENING_LINES: usize = 200;

const BOOKKEEPING: &str = "transcript lines of types that hold no prompt, reply or tool call";
const COPIED: &str = "prompts and calls that a fork copied from its parent session";
const TOO_LONG: &str = "transcript lines longer than 16 MiB";
const UNFINISHED: &str = "last lines that are not finished";

/// The host that wrote a transcript, and how its transcripts are read.
pub type Source = (&'static Host, &'static History);

/// A transcript file that is to be imported.
pub struct Transcript {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: i64,
    source: Source,
}

impl Transcript {
    /// Returns `None` unless the path is an ordinary file.
    pub fn at(path: &Path, source: Source) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let modified = file.modified().map_or(0, time::millis);
        Some(Self { path: std::path::absolute(path).ok()?, bytes: file.len(), modified, source })
    }

    /// Returns what the file's path and its neighbours say about its session and project.
    fn location(&self) -> Location {
        let (_, history) = self.source;
        let [folder, stem] = [self.path.parent().and_then(Path::file_name), self.path.file_stem()]
            .map(|name| name.unwrap_or_default().to_string_lossy().into_owned());
        Location {
            session_id: if history.fixed_name == Some(&stem) { folder.clone() } else { stem },
            cwd: history.project_file.and_then(|file| self.project(file)).unwrap_or_default(),
            folder,
            file: self.path.clone(),
            ..Location::default()
        }
    }

    fn project(&self, file: ProjectFile) -> Option<String> {
        let (ProjectFile::Path(name) | ProjectFile::Url { name, .. }) = file;
        let mut paths = self.path.ancestors().skip(2).take(2).map(|folder| folder.join(name));
        let bytes = fs::read(paths.find(|path| path.is_file())?).ok()?;
        let ProjectFile::Url { key, .. } = file else {
            return Some(text::decode(&bytes).trim().to_owned());
        };
        let url = url::Url::parse(text::parse_json(&bytes).ok()?[key].as_str()?).ok()?;
        Some(url.to_file_path().ok()?.to_string_lossy().into_owned())
    }
}

/// Reads a session that is one JSON document, as older versions of some hosts wrote it.
fn document(path: &Path) -> Option<Value> {
    let file =
        File::open(path).ok().filter(|_| path.extension().is_some_and(|end| end == "json"))?;
    let mut bytes = Vec::new();
    file.take(2 * REQUEST_BYTES as u64).read_to_end(&mut bytes).ok()?;
    text::parse_json(&bytes).ok().filter(|whole| whole["messages"].is_array())
}

/// Returns the text of a transcript, which is unpacked if its name says that Zstandard packed it.
fn unpacked<'a>(path: &Path, file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    if path.extension().is_none_or(|end| end != "zst") {
        return Ok(Box::new(file));
    }
    let decoder = ruzstd::decoding::StreamingDecoder::new(io::BufReader::new(file));
    Ok(Box::new(decoder.map_err(|_| io::Error::other("it is not packed by Zstandard"))?))
}

/// Returns the host whose database has a name like this file's.
fn database_source(path: &Path) -> Option<Source> {
    let name = path.file_name()?.to_str()?;
    let fits = |pattern: &&str| glob::Pattern::new(pattern).is_ok_and(|it| it.matches(name));
    importable().find(|(_, it)| !it.tables.is_empty() && it.patterns.iter().any(fits))
}

/// Whether a file is the database of a known host.
pub fn is_database(path: &Path) -> bool {
    database_source(path).is_some()
}

fn source_of(path: &Path) -> Option<Source> {
    let fitting = |line: &Value| importable().find(|(_, history)| (history.recognises)(line));
    let file = File::open(path).ok().filter(|_| path.is_file())?;
    let mut reader = text::utf8_reader(unpacked(path, file).ok()?);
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

/// Whether a file is a transcript of a known host.
pub fn fits(path: &Path) -> bool {
    source_of(path).is_some()
}

/// Imports one transcript, whose host is told from its content.
pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    sink.pass_over_project();
    let source = database_source(path).or_else(|| source_of(path));
    let transcript = source.and_then(|source| Transcript::at(path, source));
    let gone = || Error::io("read", path, &io::ErrorKind::NotFound.into());
    read_all(&[transcript.ok_or_else(gone)?], sink)
}

/// What the reading thread sends to the other.
enum Output {
    Events(Place, ImportPast),
    Skipped(&'static str, u64),
    Rejected(Place, String),
}

/// Imports transcripts in order. One that cannot be read is reported, and the rest go on.
pub fn read_all(transcripts: &[Transcript], sink: &mut Sink) -> Result<()> {
    let bar = progress::bytes(Some(transcripts.iter().map(|file| file.bytes).sum()));
    sink.count_transcripts(transcripts.len());
    std::thread::scope(|scope| {
        let (sender, outputs) = mpsc::sync_channel(2);
        scope.spawn(move || {
            for transcript in transcripts {
                let mut import = FileImport::new(transcript, &sender);
                match import.run(&bar) {
                    Ok(()) => {}
                    Err(error) if import.emit(import.rejected(error.to_string())).is_ok() => {}
                    Err(_) => return,
                }
            }
        });
        for output in outputs {
            match output {
                Output::Events(place, batch) => sink.past(place, batch)?,
                Output::Skipped(reason, count) => sink.skip(reason, count),
                Output::Rejected(place, reason) => sink.reject(place, reason),
            }
        }
        Ok(())
    })
}

/// Reads one transcript, and sends its events in batches.
struct FileImport<'a> {
    transcript: &'a Transcript,
    sender: &'a SyncSender<Output>,
    line: Option<usize>,
    batch: ImportPast,
    /// The size of the batch so far.
    bytes: usize,
    turns: usize,
}

impl<'a> FileImport<'a> {
    fn new(transcript: &'a Transcript, sender: &'a SyncSender<Output>) -> Self {
        Self { transcript, sender, line: None, batch: ImportPast::default(), bytes: 0, turns: 0 }
    }

    fn run(&mut self, bar: &ProgressBar) -> io::Result<()> {
        let Transcript { path, source: (host, history), modified, .. } = self.transcript;
        if !history.tables.is_empty() {
            return self.read_database().inspect(|()| bar.inc(self.transcript.bytes));
        }
        let mut importer = Importer::new(host, self.transcript.location(), *modified);
        let mut reader = (history.reader)();
        match document(path) {
            Some(whole) => {
                reader.line(whole, &mut importer);
                bar.inc(self.transcript.bytes);
            }
            None => self.each_line(bar, |import, line| {
                reader.line(line, &mut importer);
                import.collect(&mut importer)
            })?,
        }
        reader.end(&mut importer);
        importer.end();
        self.collect(&mut importer)?;
        self.emit(Output::Skipped(COPIED, importer.copies))?;
        self.send(true)
    }

    /// Reads a database, in which the rows of all sessions are mixed.
    fn read_database(&mut self) -> io::Result<()> {
        let Transcript { path, source: (host, history), modified, .. } = self.transcript;
        let mut sessions = BTreeMap::new();
        let read =
            maintenance::rows(path, history.tables, |ForeignRow { table, mut row, damage }| {
                let Some(id) = row.get("session_id").unwrap_or(&row["id"]).as_str() else {
                    let reason =
                        format!("{table}: {}", damage.as_deref().unwrap_or("a row has no id"));
                    return self.emit(self.rejected(reason)).map_err(Error::internal);
                };
                let (reader, importer) = sessions.entry(id.to_owned()).or_insert_with(|| {
                    let here = Location { session_id: id.into(), ..self.transcript.location() };
                    ((history.reader)(), Importer::new(host, here, *modified))
                });
                if let Some(field) = history.json_column.and_then(|name| row.get_mut(name)) {
                    let parsed = text::parse_json(field.as_str().unwrap_or_default().as_bytes());
                    let Some(object) = parsed.ok().filter(Value::is_object) else {
                        let reason = format!("{table} row {} holds no JSON object", row["id"]);
                        return self.emit(self.rejected(reason)).map_err(Error::internal);
                    };
                    *field = object;
                }
                row["table"] = table.into();
                reader.line(row, importer);
                self.collect(importer).map_err(Error::internal)
            });
        for (reader, importer) in sessions.values_mut() {
            reader.end(importer);
            importer.end();
            self.collect(importer)?;
        }
        self.send(true)?;
        read.map_err(|error| io::Error::other(error.message))
    }

    fn each_line(
        &mut self,
        bar: &ProgressBar,
        mut visit: impl FnMut(&mut Self, Value) -> io::Result<()>,
    ) -> io::Result<()> {
        let path = &self.transcript.path;
        let mut file = text::utf8_reader(unpacked(path, bar.wrap_read(File::open(path)?))?);
        let (_, history) = self.transcript.source;
        let (mut bytes, mut skipped) = (Vec::new(), 0);
        while let Some(line) = text::read_line(&mut file, &mut bytes, REQUEST_BYTES)? {
            *self.line.get_or_insert(0) += 1;
            let content = bytes.trim_ascii();
            let looks_whole =
                content.starts_with(b"{") && content.ends_with(b"}") && !content.contains(&b'\r');
            if line.too_long {
                self.emit(Output::Skipped(TOO_LONG, 1))?;
            } else if looks_whole && !(history.may_have_items)(content) {
                skipped += 1;
            } else {
                match records::parse(content, false) {
                    Ok(Some(value)) => visit(self, value)?,
                    Ok(None) => {}
                    // Its host may be writing it now.
                    Err(_) if !line.complete && self.line > Some(1) => {
                        self.emit(Output::Skipped(UNFINISHED, 1))?;
                    }
                    Err(reason) => self.emit(self.rejected(reason))?,
                }
            }
        }
        self.emit(Output::Skipped(BOOKKEEPING, skipped))
    }

    fn collect(&mut self, importer: &mut Importer) -> io::Result<()> {
        for (event, branch) in importer.events.drain(..) {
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
        self.emit(Output::Events(self.place(), batch))
    }

    fn place(&self) -> Place {
        Place { line: self.line, ..Place::file(&self.transcript.path) }
    }

    fn rejected(&self, reason: String) -> Output {
        Output::Rejected(self.place(), reason)
    }

    /// Sends to the other thread. Fails once the import has stopped.
    fn emit(&self, output: Output) -> io::Result<()> {
        self.sender.send(output).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

/// Estimates how many bytes an event takes in a request.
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
