//! Fuzz targets for the readers of other tools' files, against a stand-in that takes every record.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use ctxmgr_core::api::ImportReport;
use ctxmgr_core::{Error, Home, platform};
use ctxmgr_fuzz::{fixture_lines, fixtures, run, samples};
use serde_json::{Value, json};

use super::format;
use super::sink::Sink;
use crate::store::Store;

fn answer(stream: &UnixStream) {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let call: Value = serde_json::from_reader(reader.take(length.unwrap())).unwrap_or_default();
    let (status, body) = match call["args"]["records"]
        .as_array()
        .or(call["args"]["events"].as_array())
    {
        Some(records) => {
            (200, json!(ImportReport { imported: records.len() as u64, ..Default::default() }))
        }
        None if head[0].contains("import") => (400, json!({"error": Error::invalid("deep", "")})),
        None => (404, json!({"error": Error::not_found("no project", "")})),
    };
    let body = body.to_string();
    let reply = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    (&mut &*stream).write_all(reply.as_bytes()).unwrap();
}

/// Whatever a file holds, the import takes something of it or says something about it.
fn import_as(name: &str, seeds: &[Vec<u8>]) {
    let folder = tempfile::tempdir().unwrap();
    let (home, path) = (Home::at(folder.path()), folder.path().join(name));
    let listener = UnixListener::bind(platform::socket_address(&home)).unwrap();
    std::thread::spawn(move || listener.incoming().for_each(|stream| answer(&stream.unwrap())));
    let store = Store::new(home);
    run(seeds, |input| {
        fs::write(&path, input).unwrap();
        let mut sink = Sink::new(&store, false, Vec::new());
        sink.project = Some("shop".to_owned());
        if let Err(error) = format::recognise(&path)(&path, &mut sink).and_then(|()| sink.flush()) {
            assert!(error.kind.is_refusal(), "{error}");
            return false;
        }
        let summary = sink.into_summary();
        let is_told = summary.imported > 0 || !summary.rejected.is_empty();
        let is_told = is_told || !summary.skipped.is_empty() || !summary.notes.is_empty();
        assert!(is_told || !ctxmgr_core::text::decode(input).contains(char::is_alphanumeric));
        summary.imported > 0
    });
}

#[test]
fn foreign_files() {
    let seeds = [
        fixtures("compat/contextmanager/projects.json"),
        fixtures("compat/contextmanager/observations.json"),
        fixtures("compat/session-copilot-store.json"),
        fixtures("compat/contextmanager/agent-registry.json"),
        fixtures("compat/contextmanager/session-routing.json"),
        fixture_lines("fuzz/export.jsonl", 20),
    ];
    import_as("store.json", &seeds.concat());
}

#[test]
fn markdown_notes() {
    import_as("note.md", &samples("notes.txt"));
}
