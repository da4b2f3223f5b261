//! Stores what a queue file holds, a batch at a time and each with its read position.

use std::{panic, thread};

use ctxmgr_core::api::Call;
use ctxmgr_core::event::Event;
use ctxmgr_core::queue::Entry;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::repository::looking_once;
use ctxmgr_core::{Error, ids};
use serde_json::json;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use super::line::Parsed;
use super::tail::Tail;
use crate::app::App;
use crate::fault::{Fault, Result, contained};
use crate::position::Position;
use crate::store::queue as stored;
use crate::store::{Durability, Tx, projects};
use crate::{ingest, ops};

/// Lines in a transaction. A long one writes fewer pages for each, but a hook has to wait for it.
const LONG_BATCH: usize = 512;
const SHORT_BATCH: usize = 64;
const TYPICAL_LINE_BYTES: u64 = 500;

/// As far along as it can be without the database.
enum Ready {
    Event(Redacted<Event>),
    Other(Parsed),
}

struct Batch {
    entries: Vec<Ready>,
    end: Position,
}

pub fn unreadable(app: &App) -> impl Fn(std::io::Error) -> Fault {
    |error| Error::io("read", &app.home.queue(), &error).into()
}

/// True if the position moved.
pub async fn read_all(app: &App, tail: &mut Tail, last: bool) -> Result<bool> {
    let (before, name) = (tail.position.offset, tail.name.clone());
    let mut next = read(app, tail, last)?;
    let mut spent = None;
    while let Some(batch) = next {
        let unread = tail.length().saturating_sub(batch.end.offset);
        app.queue.set_backlog(batch.entries.len() as u64 + unread / TYPICAL_LINE_BYTES);
        if unread == 0 {
            // The end of the queue waits for no lull, since a hook may be waiting for it.
            let tx = app.store.begin(Durability::Logged).await?;
            Box::pin(store(app, tx, &batch, name.as_deref())).await?;
            tail.position = batch.end;
            next = read(app, tail, last)?;
            continue;
        }
        let tx = app.store.begin_in_background().await?;
        let storing = Box::pin(store(app, tx, &batch, name.as_deref()));
        // The next lines are parsed and redacted meanwhile, on another core, and the last freed.
        let committed = std::mem::replace(&mut tail.position, batch.end.clone());
        let (stored, following) = thread::scope(|scope| {
            let reading = scope.spawn(|| {
                drop(spent.take());
                read(app, tail, last)
            });
            (
                block_in_place(|| looking_once(|| Handle::current().block_on(storing))),
                reading.join(),
            )
        });
        stored.inspect_err(|_| tail.position = committed)?;
        next = following.unwrap_or_else(|cause| panic::resume_unwind(cause))?;
        spent = Some(batch);
    }
    Ok(tail.position.offset != before)
}

fn read(app: &App, tail: &mut Tail, last: bool) -> Result<Option<Batch>> {
    let most = if app.store.precedence.expects_hooks() { SHORT_BATCH } else { LONG_BATCH };
    let Some(lines) = tail.read(most, last).map_err(unreadable(app))? else { return Ok(None) };
    let settings = app.settings();
    let prepare = |parsed: Parsed| match parsed.entry {
        Entry::Event(event) => Ready::Event(settings.redactor.apply(event)),
        _ => Ready::Other(parsed),
    };
    Ok(Some(Batch { entries: lines.entries.into_iter().map(prepare).collect(), end: lines.end }))
}

async fn store(app: &App, mut tx: Tx, batch: &Batch, file: Option<&str>) -> Result<()> {
    // A step for each event is dear, so the batch is first tried without.
    if let Err(fault) = contained(apply_all(app, &mut tx, batch, false)).await {
        if fault.is_passing() {
            return Err(fault);
        }
        tx.start_over()?;
        apply_all(app, &mut tx, batch, true).await?;
    }
    if let Some(file) = file {
        stored::set_position(&mut tx, file, &batch.end)?;
    }
    app.commit(tx).await
}

async fn apply_all(app: &App, tx: &mut Tx, batch: &Batch, in_steps: bool) -> Result<()> {
    for entry in &batch.entries {
        match entry {
            Ready::Event(event) if in_steps => try_event(app, tx, event).await?,
            Ready::Event(event) => drop(ingest::hook_event(app, tx, event).await?),
            Ready::Other(Parsed { entry, project_hint }) => match entry {
                Entry::Call(call) => {
                    try_call(app, tx, call.clone(), project_hint.as_deref()).await?
                }
                Entry::Delivered(delivery) => ingest::delivery(tx, delivery)?,
                Entry::Unreadable { id, reason, text } => set_aside(app, tx, id, reason, text)?,
                Entry::Event(_) => unreachable!("an event is made ready when it is read"),
            },
        }
    }
    Ok(())
}

async fn try_event(app: &App, tx: &mut Tx, event: &Redacted<Event>) -> Result<()> {
    tx.begin_step()?;
    let outcome = contained(ingest::hook_event(app, tx, event)).await;
    let Err(error) = tx.end_step(outcome)? else { return Ok(()) };
    let line = json!({"event": **event}).to_string();
    set_aside(app, tx, &ids::digest(&line), &error.message, &line)
}

async fn try_call(
    app: &App,
    tx: &mut Tx,
    mut call: Call,
    project_hint: Option<&str>,
) -> Result<()> {
    if let (Some(project), Some(args)) =
        (projects::by_id(tx, project_hint)?, call.args.as_object_mut())
    {
        args.entry("project").or_insert(project.id.into());
    }
    let call = app.settings().redactor.apply(call);
    tx.begin_step()?;
    let outcome = contained(Box::pin(ops::replay(app, tx, &call))).await;
    let Err(error) = tx.end_step(outcome)? else { return Ok(()) };
    set_aside(app, tx, &call.id, &error.message, &json!({"call": *call}).to_string())
}

fn set_aside(app: &App, tx: &mut Tx, id: &str, reason: &str, text: &str) -> Result<()> {
    let [reason, text] = [reason, text].map(|part| app.settings().redactor.apply(part.to_owned()));
    if app.tombstones.took_line(&text) {
        return Ok(());
    }
    stored::set_aside(tx, id, &reason, &text)
}
