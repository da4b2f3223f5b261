//! `ctxmgr import`, which streams a file to the daemon in bounded batches.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use ctxmgr_core::api::Import;
use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::{Error, Result, text};
use serde::Serialize;
use serde_json::Value;

use super::Store;
use super::input::Source;
use crate::output::{Report, layout, progress};

const BATCH_RECORDS: usize = 500;
const BATCH_BYTES: usize = 2 << 20;

#[derive(clap::Args)]
pub struct ImportArgs {
    /// A file as `ctxmgr export` writes it, or `-` for standard input
    path: PathBuf,
}

#[derive(Default, Serialize)]
struct Tally {
    imported: u64,
    merged: u64,
    unchanged: u64,
    forgotten: u64,
    rejected: Vec<Rejection>,
}

#[derive(Serialize)]
struct Rejection {
    line: usize,
    reason: String,
}

#[derive(Default)]
struct Batch {
    lines: Vec<usize>,
    records: Vec<Value>,
    bytes: usize,
}

pub fn run(args: ImportArgs, store: &Store) -> Result<Report> {
    let Source { name, reader, size } = Source::open(&args.path)?;
    let reader = text::utf8_reader(progress::bytes(size).wrap_read(reader));
    let mut tally = Tally::default();
    let interruption = import(reader, name, store, &mut tally).err();
    tally.rejected.sort_by_key(|rejection| rejection.line);

    let Tally { imported, merged, unchanged, forgotten, rejected } = &tally;
    let failure = match interruption {
        Some(error) if imported + merged + unchanged + forgotten == 0 => return Err(error),
        None if !rejected.is_empty() => Some(Error::invalid(
            format!("{} could not be imported", layout::count(rejected.len(), "line")),
            "Each line must be one JSON record. Correct those named and import the file again.",
        )),
        other => other,
    };
    let left_out = match forgotten {
        0 => String::new(),
        _ => format!(" Left out {} forgotten earlier.", layout::count(forgotten, "record")),
    };
    let text = format!(
        "Imported {}; {merged} merged, {unchanged} unchanged, {} rejected.{left_out}",
        layout::count(imported, "record"),
        rejected.len(),
    );
    let reasons =
        rejected.iter().map(|Rejection { line, reason }| format!("line {line}: {reason}"));
    Ok(Report::new(&tally, text)?.with_warnings(reasons).with_failure(failure))
}

fn import(mut reader: impl BufRead, name: &Path, store: &Store, tally: &mut Tally) -> Result<()> {
    let mut batch = Batch::default();
    let mut bytes = Vec::new();
    for number in 1.. {
        let line = text::read_line(&mut reader, &mut bytes, REQUEST_BYTES);
        let Some(line) = line.map_err(|error| Error::io("read", name, &error))? else { break };
        if batch.records.len() == BATCH_RECORDS || batch.bytes + bytes.len() > BATCH_BYTES {
            send(std::mem::take(&mut batch), store, tally)?;
        }
        match parse(&bytes, line.too_long) {
            Ok(None) => {}
            Ok(Some(record)) => {
                batch.lines.push(number);
                batch.records.push(record);
                batch.bytes += bytes.len();
            }
            Err(reason) => tally.rejected.push(Rejection { line: number, reason }),
        }
    }
    send(batch, store, tally)
}

/// `None` for a blank line.
fn parse(line: &[u8], too_long: bool) -> std::result::Result<Option<Value>, String> {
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

fn send(Batch { lines, records, .. }: Batch, store: &Store, tally: &mut Tally) -> Result<()> {
    let Some(&first_line) = lines.first() else { return Ok(()) };
    let request = Import { records };
    match store.run(&request) {
        Ok(report) => {
            tally.imported += report.imported;
            tally.merged += report.merged;
            tally.unchanged += report.unchanged;
            tally.forgotten += report.forgotten;
            tally.rejected.extend(report.rejected.into_iter().map(|rejected| Rejection {
                line: lines.get(rejected.index).copied().unwrap_or(first_line),
                reason: rejected.reason,
            }));
        }
        Err(error) if !error.kind.is_refusal() => {
            let message = format!("the import stopped at line {first_line}: {}", error.message);
            return Err(Error { message, ..error });
        }
        Err(error) if lines.len() == 1 => {
            tally.rejected.push(Rejection { line: first_line, reason: error.message });
        }
        // One record, nested too deeply for instance, can spoil the request that carries it.
        Err(_) => {
            for (line, record) in lines.into_iter().zip(request.records) {
                send(Batch { lines: vec![line], records: vec![record], bytes: 0 }, store, tally)?;
            }
        }
    }
    Ok(())
}
