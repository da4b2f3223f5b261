//! `ctxmgr-hook <host> <event>`: passes one event to the daemon or the queue, and prints the
//! host's reply. Whatever goes wrong, it exits 0 in time with output that the host accepts.
//! Only the background [`waiter`] and a container's [watcher](presence) stay longer.

mod cached;
mod containers;
mod input;
mod offline;
mod reply;
mod rules;
mod session;
mod waiter;
mod written;

use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::time::Instant;

use ctxmgr_core::api::{
    Caller, Captured, DELIVERED_PATH, EVENTS_PATH, GetStatus, PROBE_SESSION, WAIT_PARAMETER,
    probe_answer,
};
use ctxmgr_core::client::hook_wait;
use ctxmgr_core::container::View;
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::transcript::{bookmark, delegation};
use ctxmgr_core::hosts::{self, Host, Turns, payload::Payload};
use ctxmgr_core::queue::Entry;
use ctxmgr_core::seat::Seat;
use ctxmgr_core::{
    Client, Error, ErrorKind, Home, Result, ids, off_record, platform, presence, time,
};
use serde_json::Value;

use reply::ReplyWriter;

/// Runs the hook and returns its exit code.
pub fn main() -> u8 {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    if arguments.get(1).is_some_and(|event| event == waiter::EVENT) {
        return std::panic::catch_unwind(|| waiter::run(&arguments)).unwrap_or(0);
    }
    // A panic has printed its message by now, and must not become an exit code.
    if let Ok(Err(error)) = std::panic::catch_unwind(|| run(&arguments)) {
        print_error(&error);
    }
    0
}

/// Returns the home that `--home=FOLDER` names, or else the usual one.
fn home(arguments: &[String]) -> Result<Home> {
    let given = arguments.iter().find_map(|word| word.strip_prefix("--home="));
    given.map_or_else(Home::from_env, |folder| Ok(Home::at(folder)))
}

fn print_error(error: &Error) {
    let _ = writeln!(std::io::stderr(), "ctxmgr-hook: {error}");
}

fn run(arguments: &[String]) -> Result<()> {
    let usage = || format!("Run `ctxmgr-hook <{}> <event>`.", hosts::names().join("|"));
    let (host, event_name) = match arguments {
        [option, lock_file, seat] if option == presence::WATCH_OPTION => {
            let seat = serde_json::from_str(seat).map_err(Error::internal)?;
            presence::watch(lock_file.as_ref(), &seat);
            return Ok(());
        }
        [host, event, ..] => (host, event),
        [flag] if flag == "--version" => {
            let _ = writeln!(std::io::stdout(), "ctxmgr-hook {}", ctxmgr_core::VERSION);
            return Ok(());
        }
        _ => return Err(Error::invalid("a host and an event are needed", usage())),
    };
    let started = Instant::now();
    let input = input::read();
    let declared = hosts::named(host)
        .ok_or_else(|| Error::invalid(format!("`{host}` is not a known host"), usage()))?;
    let mut answer = ReplyWriter::new(declared, event_name.clone());
    let home = home(arguments)?;
    if off_record::is_requested() {
        let session_id = input::parse(&input)?.session_id();
        return session_id.map_or(Ok(()), |id| off_record::mark(&home, &id));
    }
    let payload = match input::parse(&input) {
        Ok(payload) => payload,
        Err(error) => {
            offline::set_aside(&home, &format!("{host} {event_name}: {}", error.message), &input)?;
            return Err(error);
        }
    };
    (answer.host, answer.is_final) = (hosts::sender(declared, &payload), payload.is_final());
    if payload.session_id().is_some_and(|id| id == PROBE_SESSION) {
        return probe(home, answer);
    }
    if !std::ptr::eq(answer.host, declared) {
        // The command line has another host's name for the event.
        answer.event_name = payload.event().unwrap_or(answer.event_name.clone());
    }
    let Some(body) = (answer.host.parse)(&answer.event_name, &payload) else { return Ok(()) };
    // Whoever owns the folder could read what is queued, and writes what is cached there.
    if home.root().metadata().is_ok_and(|folder| platform::is_foreign(&folder)) {
        return home.ensure().inspect_err(|error| cannot_capture(&body, error, &mut answer));
    }
    let (view, source) = (View::own(&home), hook_source(arguments));
    let mut event = build_event(&home, view.as_ref(), answer.host, &source, &payload, body);
    // A fault in the rules lets the call through, and the event is still captured.
    let ruled = AssertUnwindSafe(|| rules::apply(&home, answer.host, &payload, &event));
    if let Ok(ruling) = std::panic::catch_unwind(ruled) {
        answer.ruling = ruling.inspect_err(print_error).unwrap_or_default();
    }
    event.shorten();
    let transcript = payload.transcript().or_else(|| event.seat.as_ref()?.transcript.clone());
    let own_folder = event.cwd.clone();
    let daemon = containers::prepare(&home, view.as_ref(), &mut event)
        .inspect_err(|error| cannot_capture(&event.body, error, &mut answer))?;
    if session::has_compacted_unannounced(&home, answer.host, &payload, &event) {
        announce_compaction(&home, &event);
    }
    if let Some(path) = transcript {
        match bookmark::new_events(&home, answer.host.transcript, &path, &event) {
            Ok(found) => send_or_queue(&home, found),
            Err(error) => print_error(&error),
        }
    }
    // Reading a huge payload must not use up all of the daemon's time.
    let deadline = hook_wait();
    let post = || {
        let timeout = deadline.saturating_sub(started.elapsed()).max(deadline / 3);
        let path = format!("{EVENTS_PATH}?{WAIT_PARAMETER}={}", timeout.as_millis());
        Client::new(home.clone()).with_timeout(timeout).post(&path, &event)
    };
    // Only the daemon can recall for a prompt, and it starts well within a hook's time.
    let is_prompt = matches!(event.body, Body::Prompt { .. });
    let answered = post().or_else(|cause| match cause.kind {
        ErrorKind::DaemonDown if is_prompt && offline::start(&home, started + deadline / 2) => {
            post()
        }
        _ => Err(cause),
    });
    let mut captured: Captured = match answered {
        Ok(captured) => captured,
        Err(cause) => return offline::fall_back(&home, event, &cause, answer),
    };
    if let (Some(view), Some(context)) = (&view, &mut captured.context) {
        *context = view.told(context, &own_folder);
    }
    relay(&home, &event, captured, answer)?;
    let at_start = daemon.filter(|_| matches!(event.body, Body::SessionStart { .. }));
    at_start.map_or(Ok(()), |daemon| containers::fetch_daemon(&home, &daemon))
}

/// Answers the host, with a warning at a session's start.
fn cannot_capture(body: &Body, cause: &Error, answer: &mut ReplyWriter) {
    let warning = matches!(body, Body::SessionStart { .. })
        .then(|| format!("ContextManager cannot capture this session: {cause}"));
    answer.give("", Captured { warning, ..Captured::default() });
}

/// Sends the event that the host left out, ahead of the `next` one.
fn announce_compaction(home: &Home, next: &Event) {
    let body = Body::PreCompact { turns: Vec::new() };
    let event = Event { id: ids::ordered(), hook_source: String::new(), body, ..next.clone() };
    session::track_briefing(home, &event);
    session::track_compaction(home, &event);
    send_or_queue(home, vec![event]);
}

/// Sends events that need no answer. They share a third of the hook's time, and are queued past it.
fn send_or_queue(home: &Home, events: Vec<Event>) {
    let started = Instant::now();
    for event in events {
        let timeout = (hook_wait() / 3).saturating_sub(started.elapsed());
        let client = Client::new(home.clone()).with_timeout(timeout);
        let is_sent = !timeout.is_zero() && client.post::<Captured>(EVENTS_PATH, &event).is_ok();
        if !is_sent && let Err(error) = offline::keep(home, event) {
            print_error(&error);
        }
    }
}

/// Shows setup that the daemon can be reached from here, and stores nothing.
fn probe(home: Home, mut answer: ReplyWriter) -> Result<()> {
    let status = Client::new(home).run(&Caller::default(), &GetStatus {});
    let context = status.map_or_else(|error| error.to_string(), |status| probe_answer(status.pid));
    answer.give(PROBE_SESSION, Captured { context: Some(context), ..Captured::default() });
    Ok(())
}

/// Tells hook files apart by how they call us and by the folders that the host names for them.
fn hook_source(arguments: &[String]) -> String {
    let folders = ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "COPILOT_HOOK_DIR"].map(std::env::var_os);
    ids::digest(format!("{} {folders:?}", arguments.join(" ")))[..8].to_owned()
}

fn build_event(
    home: &Home,
    view: Option<&View>,
    host: &Host,
    source: &str,
    payload: &Payload,
    mut body: Body,
) -> Event {
    let cwd = payload.folder().or_else(|| hosts::working_folder(Some(host)));
    let cwd = cwd.unwrap_or_default();
    let session_id = payload.session_id().unwrap_or_else(|| {
        let mut stored = cwd.clone();
        view.inspect(|view| view.working_folder(&mut stored));
        session::synthetic_id(home, &stored, &body)
    });
    if let Err(error) = written::note(home, host, &session_id, &body) {
        print_error(&error);
    }
    let is_delegated = written::attribute(home, &session_id, &mut body);
    let subagent = payload.subagent().or(is_delegated.then(|| delegation::UNNAMED.to_owned()));
    let is_read = match (host.habits.turns, &body) {
        (Turns::FromHooks, _) => false,
        (_, Body::Stop { .. }) => true,
        // A subagent's own file would be taken for the session's.
        (_, Body::PreCompact { .. }) => payload.subagent().is_none(),
        // The stop hook does not run after every turn.
        (turns, Body::Prompt { .. } | Body::ToolEnd(_)) => turns == Turns::FromTranscript,
        _ => false,
    };
    let is_milestone = matches!(body, Body::SessionStart { .. } | Body::Prompt { .. });
    let process =
        (is_milestone && host.habits.has_own_process).then(platform::host_process).flatten();
    let seat = (is_milestone && subagent.is_none()).then(|| {
        let namespace = platform::namespace().map(Into::into);
        Box::new(Seat {
            process: process.clone(),
            namespace,
            ..(host.habits.mailbox.seat)(payload)
        })
    });
    Event {
        id: ids::ordered(),
        at: time::now(),
        origin: host.origin.to_owned(),
        hook_source: source.to_owned(),
        session_id,
        subagent,
        cwd,
        transcript: payload.transcript().filter(|_| is_read),
        project: None,
        process,
        seat,
        body,
    }
}

fn relay(home: &Home, event: &Event, captured: Captured, mut answer: ReplyWriter) -> Result<()> {
    let deferred = captured.deferred;
    let queued = if deferred { offline::keep(home, event.clone()) } else { Ok(()) };
    let delivery = answer.give(&event.session_id, captured);
    session::track_briefing(home, event);
    session::track_compaction(home, event);
    let Some(delivery) = delivery.filter(|_| queued.is_ok()) else { return queued };
    let client = Client::new(home.clone()).with_timeout(hook_wait() / 8);
    if deferred || client.post::<Value>(DELIVERED_PATH, &delivery).is_err() {
        offline::enqueue(home, Entry::Delivered(delivery))?;
    }
    Ok(())
}
