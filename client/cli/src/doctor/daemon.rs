//! Checks whether the daemon runs, can be reached and keeps up.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use ctxmgr_core::api::Status;
use ctxmgr_core::holder::Holder;
use ctxmgr_core::{Client, ErrorKind, Home, Result, VERSION, platform, settings, time};

use super::{Check, Remedy};
use crate::daemon::holds_lock;
use crate::output::layout;

const RESTART: &str = "Run `ctxmgr stop` and `ctxmgr start`.";

/// Checks that the daemon runs.
pub fn process(home: &Home, status: &Result<Status>) -> Check {
    const NAME: &str = "daemon";
    let Status { health, pid, last_error, .. } = match status {
        Ok(status) => status,
        Err(error) if error.kind == ErrorKind::DaemonDown && holds_lock(home) => {
            let fix = "It may be starting or stopping, so try again. If not, see the socket's fix.";
            return Check::fault(NAME, "it runs but does not listen", fix);
        }
        Err(error) if error.kind == ErrorKind::DaemonDown => {
            return Check::failed(NAME, error).fixed_by(Remedy::Start);
        }
        Err(error) => return Check::failed(NAME, error),
    };
    let daemon = Holder::answering(home, *pid);
    if health.version != VERSION {
        let detail = format!("it has version {}, and this program {VERSION}", health.version);
        // A restart from here would only make the other side find this fault.
        if daemon.local_pid().is_none() {
            let detail = format!("{detail}; it runs {}", daemon.whereabouts());
            return Check::warning(NAME, detail, "Install the same version on both sides.");
        }
        return Check::fault(NAME, detail, RESTART).fixed_by(Remedy::Restart);
    }
    let uptime = time::span(health.uptime_seconds as i64 * 1000);
    let running = format!("running for {uptime}, {}", daemon.whereabouts());
    if daemon.gives_way(home) {
        let detail = format!("{running}, where it cannot read this machine's folders");
        return Check::warning(NAME, detail, "Run `ctxmgr start`.").fixed_by(Remedy::Start);
    }
    match last_error {
        None => Check::ok(NAME, running),
        Some(error) => {
            Check::warning(NAME, format!("{running}; last error: {}", error.message), &error.hint)
        }
    }
}

/// Checks that the daemon can be reached through its socket.
pub fn socket(home: &Home, status: &Result<Status>) -> Check {
    const NAME: &str = "socket";
    let address = platform::socket_address(home);
    let shown = address.display();
    match status {
        Err(error) if error.kind == ErrorKind::Forbidden => Check::failed(NAME, error),
        _ if Client::new(home.clone()).is_listening() => Check::ok(NAME, shown.to_string()),
        _ if holds_lock(home) => {
            let process =
                Holder::last(home).map_or("the `ctxmgrd` process".to_owned(), |it| it.process());
            let fix =
                format!("Wait five seconds. If it stays so, end {process} and run `ctxmgr start`.");
            Check::fault(NAME, format!("nothing listens on {shown}, though a daemon runs"), fix)
        }
        _ if address.is_dir() => {
            Check::fault(NAME, format!("{shown} is a folder"), "Move it, then run `ctxmgr start`.")
        }
        _ => Check::ok(NAME, format!("{shown} is free for the daemon")),
    }
}

/// Checks that queued work is being done.
pub fn backlog(home: &Home, status: Option<&Status>) -> Check {
    const NAME: &str = "backlog";
    let Some(Status { health, queue_error, .. }) = status else {
        return match queued_lines(home).unwrap_or(0) {
            0 => Check::ok(NAME, "the queue is empty"),
            lines => {
                let detail = format!("{} in the queue", layout::count(lines, "line"));
                Check::warning(NAME, detail, "They are read as soon as the daemon runs.")
            }
        };
    };
    let waiting =
        format!("about {} to be stored or embedded", layout::count(health.backlog, "item"));
    match (health.backlog, queue_error, health.set_aside) {
        (1.., Some(error), _) => {
            Check::fault(NAME, format!("{waiting}, and {}", error.message), &error.hint)
        }
        (backlog, _, lines @ 1..) => {
            let lead =
                if backlog == 0 { "none, but".to_owned() } else { format!("{waiting}, and") };
            Check::warning(
                NAME,
                format!("{lead} {} could not be used", layout::count(lines, "captured line")),
                "Read them with `ctxmgr set-aside`, which deletes them with `--clear`.",
            )
        }
        (1.., ..) => Check::warning(NAME, waiting, "Wait; `ctxmgr status` shows it shrink."),
        _ => Check::ok(NAME, "none"),
    }
}

/// Checks learning with a model. It never finds a fault, as capture and recall work without it.
pub fn learning(home: &Home, status: Option<&Status>) -> Check {
    const NAME: &str = "learning";
    let Some(Status { learning, .. }) = status else {
        let is_on = settings::load(home).is_on(&settings::AUTO_LEARN);
        return Check::ok(NAME, if is_on { "on, once the daemon runs" } else { "off" });
    };
    let summary = crate::output::learning::summary(learning);
    match &learning.last_error {
        None => Check::ok(NAME, summary),
        Some(error) => Check::warning(NAME, format!("{summary}; {}", error.message), &error.hint),
    }
}

/// Checks the last attempt to sync. It never finds a fault, as all else works without the remote.
pub fn sync(status: Option<&Status>) -> Check {
    const NAME: &str = "sync";
    let Some(Status { sync, .. }) = status else {
        return Check::ok(NAME, "unknown until the daemon runs");
    };
    let summary = crate::output::sync::summary(sync);
    let messages: Vec<_> = sync.problems.iter().map(|problem| problem.message.as_str()).collect();
    match sync.problems.first() {
        None => Check::ok(NAME, summary),
        Some(first) => {
            Check::warning(NAME, format!("{summary}; {}", messages.join("; ")), &first.hint)
        }
    }
}

fn queued_lines(home: &Home) -> Option<usize> {
    let read = fs::read_to_string(home.queue_offset()).ok().and_then(|at| at.trim().parse().ok());
    let mut queue = File::open(home.queue()).ok()?;
    queue.seek(SeekFrom::Start(read.unwrap_or(0))).ok()?;
    Some(BufReader::new(queue).split(b'\n').map_while(std::io::Result::ok).count())
}
