//! `ctxmgr status`, `start` and `stop`.

use std::fs::File;
use std::time::{Duration, Instant};

use ctxmgr_core::api::{Caller, GetStatus, ModelState, Operation, Shutdown, Status};
use ctxmgr_core::{Client, Error, ErrorKind, Home, Result, autostart, recovery, time};
use serde_json::json;

use crate::link::{self, Patience};
use crate::output::{Report, layout};

const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const EXIT_WITHIN: Duration = Duration::from_secs(30);

/// Never starts the daemon.
pub fn ask<O: Operation>(home: &Home, operation: &O) -> Result<O::Output> {
    let client = Client::new(home.clone()).with_timeout(ANSWER_WITHIN);
    client.run(&Caller::default(), operation).map_err(|error| link::explained(home, error))
}

pub fn status(home: &Home) -> Result<Report> {
    let status = ask(home, &GetStatus {})?;
    let loss = recovery::loss(home);
    let problems =
        loss.iter().chain(&status.config_problems).map(|problem| format!("warning: {problem}"));
    Ok(Report::new(&status, describe(&status))?.with_warnings(problems))
}

fn describe(status: &Status) -> String {
    let Status { health, pid, .. } = status;
    let uptime = time::span(health.uptime_seconds as i64 * 1000);
    let set_aside = match health.set_aside {
        0 => "none".to_owned(),
        lines => format!("{} (see `ctxmgr set-aside`)", layout::count(lines, "line")),
    };
    let model = match (&status.model.problem, status.model.state) {
        (Some(problem), _) => format!("search goes by words alone: {problem}"),
        (_, ModelState::Missing) => {
            "missing, so search goes by words alone; run `ctxmgr model fetch`".to_owned()
        }
        (_, state) => state.to_string(),
    };
    layout::fields(&[
        ("Daemon", format!("running for {uptime}, version {}, pid {pid}", health.version)),
        ("Projects", health.counts.projects.to_string()),
        ("Sessions", health.counts.sessions.to_string()),
        ("Events", health.counts.events.to_string()),
        ("Memories", health.counts.memories.to_string()),
        ("Backlog", health.backlog.to_string()),
        ("Model", model),
        ("Learning", super::learn::summary(&status.learning)),
        (
            "Learning error",
            status.learning.last_error.as_ref().map(Error::to_string).unwrap_or_default(),
        ),
        ("Last event", health.last_event_at.map_or("none".to_owned(), time::ago)),
        ("Set aside", set_aside),
        ("Last error", status.last_error.as_ref().map(Error::to_string).unwrap_or_default()),
        (
            "Status page",
            status.http.as_ref().map_or("off".to_owned(), |url| format!("{url}/status")),
        ),
        ("Socket", status.socket.clone()),
        ("Home", status.home.clone()),
        ("Log", status.log.clone()),
    ])
}

pub fn start(home: &Home) -> Result<Report> {
    let (started, pid) = match ask(home, &GetStatus {}) {
        Err(error) if error.kind == ErrorKind::DaemonDown => {
            autostart::start(home, Patience::LONG.start)?;
            (true, ask(home, &GetStatus {})?.pid)
        }
        answer => (false, answer?.pid),
    };
    let state = if started { "started" } else { "is already running" };
    Report::new(
        &json!({"started": started, "pid": pid}),
        format!("The daemon {state} (pid {pid})."),
    )
}

pub fn stop(home: &Home) -> Result<Report> {
    let give_up = Instant::now() + EXIT_WITHIN;
    let mut stopping = None;
    // A daemon that holds the lock without listening is starting or draining, so keep asking.
    loop {
        if stopping.is_none() {
            match ask(home, &Shutdown {}) {
                Ok(answer) => stopping = Some(answer.pid),
                Err(error) if error.kind == ErrorKind::DaemonDown || !holds_lock(home) => {}
                Err(error) => return Err(error),
            }
        }
        let holder = link::last_pid(home);
        // A hook may start the next daemon the moment this one exits.
        let replaced = stopping.zip(holder).is_some_and(|(asked, holder)| asked != holder);
        if replaced || !holds_lock(home) {
            break;
        }
        if Instant::now() > give_up {
            let message = format!("the daemon did not exit within {} s", EXIT_WITHIN.as_secs());
            let error = Error::new(ErrorKind::NoAnswer, message, "End the `ctxmgrd` process.");
            return Err(link::explained(home, error));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let text = match stopping {
        Some(pid) => format!("The daemon stopped (pid {pid})."),
        None => "The daemon is not running.".to_owned(),
    };
    Report::new(&json!({"stopped": stopping.is_some(), "pid": stopping}), text)
}

pub fn holds_lock(home: &Home) -> bool {
    File::open(home.daemon_lock()).is_ok_and(|file| file.try_lock_shared().is_err())
}
