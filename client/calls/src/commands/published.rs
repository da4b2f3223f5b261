//! The commits and the pull request that a shell command made.

use ctxmgr_core::api::Commit;
use ctxmgr_core::event::ToolCall;
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::text::one_line;

use crate::commands;

const SUBJECT_CHARS: usize = 120;
const REFUSALS: [&str; 3] = ["nothing to commit", "no changes added", "nothing added to commit"];

fn command(call: &ToolCall) -> Option<String> {
    match activity::action(call)? {
        Action::Shell(command) => Some(command),
        _ => None,
    }
}

/// Returns the commits that a call made. A commit's id is empty if the output does not show it.
pub fn commits(call: &ToolCall) -> Vec<Commit> {
    let Some(command) = command(call).filter(|command| commands::commits(command)) else {
        return Vec::new();
    };
    // A later step of the command, such as a push, may have failed.
    let printed: Vec<Commit> = call.output.lines().filter_map(printed).collect();
    let is_refused = REFUSALS.iter().any(|refusal| call.output.contains(refusal));
    if !printed.is_empty() || call.failed || is_refused || activity::is_unfinished(call) {
        return printed;
    }
    let subject = message(&command).unwrap_or_default();
    let logged = call
        .output
        .lines()
        .find_map(|line| line.split_once(' ').filter(|(_, rest)| *rest == subject));
    let id = logged.map(|(id, _)| id).filter(|id| is_id(id)).unwrap_or_default();
    vec![Commit { id: id.to_owned(), subject: one_line(subject, SUBJECT_CHARS) }]
}

/// Returns the lines of a call's output that [`commits`] and [`pull_request`] read.
pub(super) fn lines_read(call: &ToolCall) -> Vec<String> {
    let ids = commits(call).into_iter().map(|commit| commit.id).filter(|id| !id.is_empty());
    let is_commit = command(call).is_some_and(|command| commands::commits(&command));
    let refusals = REFUSALS.into_iter().filter(|_| is_commit).map(Into::into);
    let signs: Vec<String> = ids.chain(refusals).chain(pull_request(call)).collect();
    let lines = call.output.lines().filter(|line| signs.iter().any(|sign| line.contains(sign)));
    lines.map(|line| line.trim().to_owned()).collect()
}

fn is_id(word: &str) -> bool {
    word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Reads `[main (root-commit) 1a2b3c4] Add the cart`.
fn printed(line: &str) -> Option<Commit> {
    let (place, subject) = line.trim().strip_prefix('[')?.split_once("] ")?;
    let id = place.rsplit_once(' ').map(|(_, id)| id).filter(|id| is_id(id))?;
    Some(Commit { id: id.to_owned(), subject: one_line(subject, SUBJECT_CHARS) })
}

/// Returns the first line of the message, for a commit that printed nothing.
fn message(command: &str) -> Option<&str> {
    let (first, body) = command.split_once(" commit")?.1.split_once('\n').unwrap_or((command, ""));
    if first.contains("<<") {
        return body.lines().next();
    }
    let (at, quote) =
        ["m \"", "m '"].iter().filter_map(|start| Some((first.find(start)?, &start[2..]))).min()?;
    first[at + 3..].split(quote).next()
}

/// Returns the address of the pull or merge request that a call created.
pub fn pull_request(call: &ToolCall) -> Option<String> {
    let command = command(call).filter(|_| !call.failed)?;
    let is_made = ["gh pr create", "glab mr create"].iter().any(|start| command.contains(start));
    let is_address = |word: &&str| {
        let parent = word.rsplit_once('/').filter(|(_, number)| number.parse::<u32>().is_ok());
        word.starts_with("http")
            && parent.is_some_and(|(path, _)| {
                path.ends_with("/pull") || path.ends_with("/merge_requests")
            })
    };
    call.output.split_whitespace().rfind(is_address).filter(|_| is_made).map(str::to_owned)
}
