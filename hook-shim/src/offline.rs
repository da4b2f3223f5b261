//! Handles an event that the daemon did not take.

use std::path::Path;
use std::time::{Duration, Instant};

use ctxmgr_calls::commands::excerpt;
use ctxmgr_core::api::Captured;
use ctxmgr_core::context_cache;
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::queue::{self, Entry};
use ctxmgr_core::repository::Repository;
use ctxmgr_core::settings::Settings;
use ctxmgr_core::{
    Client, Error, ErrorKind, Home, Result, autostart, ids, limits, off_record, private, settings,
    text,
};

use crate::cached::{self, Cached};
use crate::{ReplyWriter, session};

/// Redacts a line and appends it to the queue.
pub fn enqueue(home: &Home, entry: Entry) -> Result<()> {
    let settings = settings::load(home);
    settings.allow_capture()?;
    queue::append(home, &settings.redactor.apply(entry))
}

/// Queues a payload that could not be read, so that `ctxmgr set-aside` shows it.
pub fn set_aside(home: &Home, reason: &str, input: &[u8]) -> Result<()> {
    if input.trim_ascii().is_empty() {
        return Ok(());
    }
    // Redacting a huge payload takes too long, and cutting it first may split a secret.
    let text = text::decode(if input.len() > limits::MEMORY_BYTES { &[] } else { input });
    let text = without_email(&text);
    enqueue(home, Entry::Unreadable { id: ids::ordered(), reason: reason.to_owned(), text })
}

/// Cursor puts the user's address in every payload, and this one may end in the middle of it.
fn without_email(payload: &str) -> String {
    const KEY: &str = "\"user_email\"";
    let mut parts = payload.split(KEY);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| {
        let rest = part.find([',', '}']).map_or("", |end| &part[end..]);
        format!("{kept}{KEY}:null{rest}")
    })
}

/// Queues the event, answers the host from the cache and starts the daemon.
pub fn fall_back(home: &Home, event: Event, cause: &Error, mut answer: ReplyWriter) -> Result<()> {
    if off_record::is_dismissed(home, &event.session_id) {
        return Ok(());
    }
    let is_prompt = matches!(event.body, Body::Prompt { .. });
    let starting = matches!(&event.body, Body::SessionStart { source } if source != "compact");
    let session_id = event.session_id.clone();
    let _ = home.ensure();
    let is_due = session::track_briefing(home, &event);
    let after_compaction = session::track_compaction(home, &event);
    let cached = is_due.then(|| cached::context(home, &event, after_compaction)).flatten();
    let queued = keep(home, event);
    let trouble = restart(home, cause).err();
    let warning = match (&queued, trouble) {
        // The settings may break in the middle of a session.
        (Err(error), _) if (starting || is_prompt) && settings::is_pause(error) => {
            Some(format!("ContextManager: {error}"))
        }
        _ if !starting => None,
        (Err(error), _) => Some(format!("ContextManager cannot capture this session: {error}")),
        (Ok(()), trouble) => {
            trouble.map(|error| format!("ContextManager is queueing events: {error}"))
        }
    };
    let captured = match cached {
        Some(Cached { text, keys, receipt }) => Captured {
            context: Some(text),
            items: keys,
            receipt: Some(receipt),
            ..Captured::default()
        },
        None => Captured::default(),
    };
    if let (Some(delivery), Ok(())) =
        (answer.give(&session_id, Captured { warning, ..captured }), &queued)
    {
        enqueue(home, Entry::Delivered(delivery))?;
    }
    queued
}

/// Queues an event that is not excluded from capture.
pub fn keep(home: &Home, event: Event) -> Result<()> {
    let settings = settings::load(home);
    settings.allow_capture()?;
    let is_left_out =
        is_excluded(home, &settings, &event) || off_record::is_dismissed(home, &event.session_id);
    // A secret that spans lines can only be recognised before any of them is left out.
    let event = private::redact_event(home, &settings.redactor, event)?.into_inner();
    if is_left_out {
        return Ok(());
    }
    let short = (!settings.keeps_all_output()).then(|| excerpt::of_event(&event)).flatten();
    queue::append(home, &settings.redactor.apply(Entry::Event(short.unwrap_or(event))))
}

fn is_excluded(home: &Home, settings: &Settings, event: &Event) -> bool {
    let exclusions = &settings.exclusions;
    let cwd = Path::new(&event.cwd);
    let in_excluded_project = || match context_cache::find(home, cwd) {
        Some(project) => exclusions.has_project(&project.id, &project.name),
        // A repository that the daemon has yet to see will be named after its folder.
        None => Repository::around_stored(home, cwd).is_some_and(|repository| {
            let name = repository.main_worktree().file_name().unwrap_or_default();
            exclusions.has_project("", name.to_string_lossy().trim_end_matches(".git"))
        }),
    };
    exclusions.has_event(event) || (exclusions.names_projects() && in_excluded_project())
}

/// Starts the daemon, and returns whether it listens by the deadline. If it does not,
/// [`fall_back`] finds and reports the cause.
pub fn start(home: &Home, deadline: Instant) -> bool {
    if !autostart::enabled()
        || home.start_failure().exists()
        || autostart::in_background(home).is_err()
    {
        return false;
    }
    let client = Client::new(home.clone());
    while !client.is_listening() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

/// `Ok` when a daemon is on its way and the user need not be troubled.
fn restart(home: &Home, cause: &Error) -> Result<()> {
    if cause.kind != ErrorKind::DaemonDown {
        return Err(cause.clone());
    }
    let failure = autostart::last_failure(home);
    if !autostart::enabled() {
        return Err(failure.unwrap_or_else(|| cause.clone()));
    }
    autostart::in_background(home)?;
    failure.map_or(Ok(()), Err)
}
