//! Groups and names the work of sessions, for the pages that tell it.

use ctxmgr_core::api::{Session, TaskStatus};
use ctxmgr_core::time;

use super::show::{Text, Time};

/// Splits a list that is in order of time into its days, each with its name.
pub fn by_day<T>(items: &[T], at: impl Fn(&T) -> i64) -> Vec<(String, &[T])> {
    let days = items.chunk_by(|one, next| time::date(at(one)) == time::date(at(next)));
    days.map(|day| (day_name(at(&day[0])), day)).collect()
}

fn day_name(at: i64) -> String {
    let (now, date) = (time::now(), at.local("%A %-d %B %Y"));
    let yesterday = time::zoned(now).date().yesterday().ok();
    match time::zoned(at).date() {
        day if day == time::zoned(now).date() => format!("Today, {date}"),
        day if Some(day) == yesterday => format!("Yesterday, {date}"),
        _ => date,
    }
}

/// Returns the start of a session's first prompt, or else of its id.
pub fn label(session: &Session) -> String {
    match &session.label {
        label if label.is_empty() => format!("Session {}", session.session_id.shortened()),
        label => label.clone(),
    }
}

/// Returns the colour of a task's status, and what the status means.
pub fn status(status: &TaskStatus) -> (&'static str, &'static str) {
    match status {
        TaskStatus::Committed => ("good", "It has a commit, and changed nothing after that."),
        TaskStatus::Changed => ("accent", "It changed files, and no commit of them was seen."),
        TaskStatus::Answered => ("", "It changed nothing."),
        TaskStatus::Unfinished => (
            "warn",
            "It has open todos or a failing check, or was cut short. New sessions are offered it.",
        ),
        TaskStatus::MarkedDone => ("", "You or an agent said that it is done."),
    }
}
