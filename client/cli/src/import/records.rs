//! Imports our own format: JSON Lines, as `ctxmgr export` writes them.

use std::path::Path;

use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::{Error, Result, text};
use serde_json::Value;

use super::sink::Sink;
use super::summary::Place;
use crate::input::Source;
use crate::output::progress;

/// Reads the data at `path` into `sink`.
pub fn read(path: &Path, sink: &mut Sink) -> Result<()> {
    let Source { name, reader, size } = Source::open(path)?;
    let mut reader = text::utf8_reader(progress::bytes(size).wrap_read(reader));
    let mut bytes = Vec::new();
    sink.pass_over_project();
    for number in 1.. {
        let line = text::read_line(&mut reader, &mut bytes, REQUEST_BYTES);
        let Some(line) = line.map_err(|error| Error::io("read", name, &error))? else { break };
        match parse(&bytes, line.too_long) {
            Ok(None) => {}
            Ok(Some(record)) if record.get("hookType").is_some() => {
                let reason = "this is a hook queue of ContextManager 2; append it to \
                    hook-queue.jsonl in your ContextManager home, which the daemon reads";
                sink.reject(Place::line(number), reason.to_owned());
                break;
            }
            Ok(Some(record)) => sink.record(Place::line(number), record)?,
            // Every other line of an indented array would be refused too.
            Err(reason) if number == 1 && bytes.trim_ascii() == b"[" => {
                sink.reject(Place::line(number), reason);
                break;
            }
            Err(reason) => sink.reject(Place::line(number), reason),
        }
    }
    Ok(())
}

/// Parses one record, or says what is wrong with its line. Returns `None` for a blank line.
pub fn parse(line: &[u8], too_long: bool) -> std::result::Result<Option<Value>, String> {
    if too_long {
        return Err(format!("longer than {} MiB", REQUEST_BYTES >> 20));
    }
    match text::parse_json(line) {
        Ok(record @ Value::Object(_)) => Ok(Some(record)),
        _ if text::decode(line).trim_start().starts_with('[') => {
            Err("a JSON array; `jq -c '.[]'` turns one into lines".to_owned())
        }
        Err(_) if line.trim_ascii().contains(&b'\r') => {
            Err("lines end in CR alone; save the file with LF or CRLF".to_owned())
        }
        Ok(_) => Err("not a JSON object".to_owned()),
        Err(_) if text::decode(line).trim().is_empty() => Ok(None),
        // The parser has seen this line only, so its own line number would mislead.
        Err(error) => {
            Err(format!("not JSON: {error}").replace(" at line 1 column ", " at column "))
        }
    }
}
