//! Implements `ctxmgr status`, `start` and `stop`.

use ctxmgr_core::api::{GetStatus, ModelState, Status};
use ctxmgr_core::container::Outside;
use ctxmgr_core::holder::Holder;
use ctxmgr_core::{Error, Home, Result, recovery, time};
use serde_json::json;

use crate::daemon::{self, Running};
use crate::output::{Report, layout, learning, sync};

/// Runs `ctxmgr status`.
pub fn status(home: &Home) -> Result<Report> {
    let status = daemon::ask(home, &GetStatus {})?;
    let loss = recovery::loss(home);
    let problems =
        loss.iter().chain(&status.config_problems).map(|problem| format!("warning: {problem}"));
    let (daemon, mut fields) = (Holder::answering(home, status.pid), json!(status));
    // A script must not signal an id of another namespace.
    fields["pid"] = json!(daemon.local_pid());
    Ok(Report::new(&fields, describe(&status, &daemon))?.with_warnings(problems))
}

fn describe(status: &Status, daemon: &Holder) -> String {
    let (health, place) = (&status.health, daemon.whereabouts());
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
        ("Daemon", format!("running for {uptime}, version {}, {place}", health.version)),
        ("Projects", health.counts.projects.to_string()),
        ("Sessions", health.counts.sessions.to_string()),
        ("Events", health.counts.events.to_string()),
        ("Memories", health.counts.memories.to_string()),
        ("Backlog", health.backlog.to_string()),
        ("Commits", status.commits.iter().map(describe_reading).collect::<Vec<_>>().join("\n")),
        ("Model", model),
        ("Learning", learning::summary(&status.learning)),
        (
            "Learning error",
            status.learning.last_error.as_ref().map(Error::to_string).unwrap_or_default(),
        ),
        ("Sync", sync::summary(&status.sync)),
        ("Sync problem", sync::problems(&status.sync)),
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

/// Runs `ctxmgr start`.
pub fn start(home: &Home) -> Result<Report> {
    let Running { started, daemon } = daemon::start(home)?;
    // A container that starts next may mount a disk that the daemon has yet to notice.
    let unrecorded = Outside::here(home).and_then(|mounts| mounts.save(home).err());
    let state = if started { "started" } else { "is already running" };
    let report = Report::new(
        &json!({"started": started, "pid": daemon.local_pid()}),
        format!("The daemon {state} ({}).", daemon.whereabouts()),
    )?;
    Ok(report.with_warnings(unrecorded.map(|error| format!("warning: {error}"))))
}

/// Runs `ctxmgr stop`.
pub fn stop(home: &Home) -> Result<Report> {
    let stopped = daemon::stop(home)?;
    let text = match &stopped {
        Some(daemon) => format!("The daemon stopped ({}).", daemon.whereabouts()),
        None => "The daemon is not running.".to_owned(),
    };
    let pid = stopped.as_ref().and_then(Holder::local_pid);
    Report::new(&json!({"stopped": stopped.is_some(), "pid": pid}), text)
}

fn describe_reading(reading: &ctxmgr_core::api::CommitReading) -> String {
    let state = match (reading.is_reading, reading.is_bounded) {
        (true, _) => "; reading",
        (_, true) => "; older ones are left unread",
        _ => "",
    };
    format!(
        "{}: {} read, {} with a reason{state}",
        reading.project_name, reading.read, reading.kept
    )
}
