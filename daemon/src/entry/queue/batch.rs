//! Stores what a queue file holds, a batch at a time and each with its read position.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ctxmgr_core::api::Call;
use ctxmgr_core::event::Event;
use ctxmgr_core::queue::Entry;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::{Error, ids, private};
use serde_json::json;
use tokio::task::block_in_place;

use super::line::Parsed;
use super::tail::Tail;
use crate::entry::app::App;
use crate::error::{DaemonError, Result, catch_panic};
use crate::ingest::{self, Outcome, Source};
use crate::ops;
use crate::store::{Durability, Tx, projects, queue as stored};
use crate::system::position::Position;

/// A transaction takes this many lines. A long one writes fewer pages for each, but a hook has to
/// wait for it.
const LONG_BATCH: usize = 512;
const SHORT_BATCH: usize = 64;
const TYPICAL_LINE_BYTES: u64 = 500;

/// Lines that are parsed and redacted as far as is possible without the database.
enum Ready {
    /// Consecutive events, which are ingested together.
    Events(Vec<Redacted<Event>>),
    Other(Box<Parsed>),
}

struct Batch {
    entries: Vec<Ready>,
    lines: u64,
    end: Position,
}

/// Returns a function that converts an I/O error into one about the queue file.
pub fn unreadable(app: &App) -> impl Fn(std::io::Error) -> DaemonError {
    |error| Error::io("read", &app.services.home.queue(), &error).into()
}

/// Stores the unread lines of a file, and returns whether its position moved. With `last`, an
/// unfinished line is taken as it is.
pub async fn read_all(app: &Arc<App>, tail: &mut Tail, last: bool) -> Result<bool> {
    let (before, services) = (tail.position.offset, &app.services);
    let mut next = read(app, tail, last)?;
    while let Some(batch) = next {
        let unread = tail.length().saturating_sub(batch.end.offset);
        services.queue.backlog.store(batch.lines + unread / TYPICAL_LINE_BYTES, Ordering::Relaxed);
        let tx = match unread {
            // The end of the queue does not wait for hooks, since a hook may be waiting for it.
            0 => services.store.begin(Durability::Logged).await?,
            _ => services.store.begin_in_background().await?,
        };
        // The next lines are parsed and redacted while these are stored.
        let committed = std::mem::replace(&mut tail.position, batch.end.clone());
        let storing = tokio::spawn(store(app.clone(), tx, batch, tail.name.clone()));
        let following = read(app, tail, last);
        let stored = storing.await.map_err(|error| DaemonError(Error::internal(error))).flatten();
        stored.inspect_err(|_| tail.position = committed)?;
        next = following?;
    }
    Ok(tail.position.offset != before)
}

fn read(app: &App, tail: &mut Tail, last: bool) -> Result<Option<Batch>> {
    if tail.is_read().map_err(unreadable(app))? {
        return Ok(None);
    }
    let most = if app.services.store.priority.expects_hooks() { SHORT_BATCH } else { LONG_BATCH };
    block_in_place(|| {
        let Some(read) = tail.read(most, last).map_err(unreadable(app))? else { return Ok(None) };
        let (settings, lines, mut entries) =
            (app.services.settings(), read.entries.len() as u64, Vec::new());
        let redact = |event| private::redact_event(&app.services.home, &settings.redactor, event);
        for parsed in read.entries {
            match (parsed.entry, entries.last_mut()) {
                (Entry::Event(event), Some(Ready::Events(events))) => events.push(redact(event)?),
                (Entry::Event(event), _) => entries.push(Ready::Events(vec![redact(event)?])),
                (entry, _) => entries.push(Ready::Other(Box::new(Parsed { entry, ..parsed }))),
            }
        }
        Ok(Some(Batch { entries, lines, end: read.end }))
    })
}

/// Commits a batch together with the position after it.
async fn store(app: Arc<App>, mut tx: Tx, batch: Batch, file: Option<String>) -> Result<()> {
    for entry in &batch.entries {
        match entry {
            Ready::Events(events) => store_events(&app, &mut tx, events).await?,
            Ready::Other(parsed) => match &parsed.entry {
                Entry::Call(call) => {
                    try_call(&app, &mut tx, call.clone(), parsed.project_hint.as_deref()).await?
                }
                Entry::Delivered(delivery) => {
                    ingest::delivery(&app.services.gate(), &mut tx, delivery).await?
                }
                Entry::Unreadable { id, reason, text } => {
                    set_aside(&app, &mut tx, id, reason, text).await?
                }
                Entry::Event(_) => unreachable!("an event is made ready when it is read"),
            },
        }
    }
    if let Some(file) = file {
        stored::set_position(&mut tx, &file, &batch.end).await?;
    }
    app.services.store.commit(tx).await
}

/// Ingests consecutive events. If the events cannot be stored together they are taken one by one,
/// and those that fail are set aside.
async fn store_events(app: &App, tx: &mut Tx, events: &[Redacted<Event>]) -> Result<()> {
    let mut sets = vec![events];
    while let Some(events) = sets.pop() {
        tx.begin_step().await?;
        let outcome = catch_panic(ingest::events(&app.services, tx, Source::Queue, events)).await;
        let outcomes = match (tx.end_step(outcome).await?, events) {
            (Ok(ingested), _) => ingested.outcomes,
            (Err(DaemonError(error)), [_]) => vec![Outcome::Invalid(error)],
            (Err(_), _) => {
                sets.extend(events.rchunks(1));
                continue;
            }
        };
        for (event, outcome) in events.iter().zip(outcomes) {
            if let Outcome::Invalid(error) = outcome {
                let line = json!({"event": **event}).to_string();
                set_aside(app, tx, &ids::digest(&line), &error.message, &line).await?;
            }
        }
    }
    Ok(())
}

async fn try_call(
    app: &App,
    tx: &mut Tx,
    mut call: Call,
    project_hint: Option<&str>,
) -> Result<()> {
    if let (Some(project), Some(args)) =
        (projects::by_id(tx, project_hint).await?, call.args.as_object_mut())
    {
        args.entry("project").or_insert(project.id.into());
    }
    let call = app.services.settings().redactor.apply(call);
    tx.begin_step().await?;
    let outcome = catch_panic(Box::pin(ops::replay(&app.ops, tx, &call))).await;
    match tx.end_step(outcome).await? {
        Err(error) if !error.is_forgotten() => {
            set_aside(app, tx, &call.id, &error.0.message, &json!({"call": *call}).to_string())
                .await
        }
        _ => Ok(()),
    }
}

async fn set_aside(app: &App, tx: &mut Tx, id: &str, reason: &str, text: &str) -> Result<()> {
    app.services.settings().allow_capture()?;
    let [reason, text] =
        [reason, text].map(|part| app.services.settings().redactor.apply(part.to_owned()));
    let Ok(text) = app.services.gate().unreadable_line(text) else { return Ok(()) };
    stored::set_aside(tx, id, &reason, &text).await
}
