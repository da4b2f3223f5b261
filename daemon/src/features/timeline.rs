//! Turns an event into a typed timeline entry.

use std::path::{Path, PathBuf};

use ctxmgr_core::api::EntryType;
use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action, NOT_RECORDED, TodoChange};
use ctxmgr_core::repository::real_path;
use ctxmgr_core::text;

use crate::analysis::commands::ran::Named;
use crate::analysis::commands::{self, Classified, Exit, Run};
use crate::analysis::errors::cause::Cause;
use crate::analysis::errors::signature;
use crate::store::sessions::SessionRow;
use crate::store::timeline::Entry;
use crate::system::surroundings;

/// Returns the top of the checkout that a session started in, or its folder if there is none.
pub fn root(session: &SessionRow) -> PathBuf {
    let start = real_path(Path::new(&session.cwd));
    if let Some(unseen) = surroundings::unseen_repository(&start) {
        return unseen.worktree;
    }
    start.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&start).to_owned()
}

/// Resolves a path from `cwd`, and returns it relative to `root` if it lies below that.
pub fn relative(root: &Path, cwd: &str, path: &str) -> String {
    let whole = real_path(&Path::new(cwd).join(path));
    text::truncate(&whole.strip_prefix(root).unwrap_or(&whole).to_string_lossy(), 300)
}

/// Returns the entry of a note or a finished tool call, or `None` if the event makes none.
pub fn entry(session: &SessionRow, event: &Event) -> Option<Entry> {
    match &event.body {
        Body::ToolEnd(call) => tool_entry(session, event, call),
        Body::Note { entry, summary, detail, files } => Some(Entry {
            key: text::one_line(summary, 300),
            detail: detail.clone(),
            files: files.clone(),
            ..Entry::new(event.at, *entry, summary.clone())
        }),
        _ => None,
    }
}

fn tool_entry(session: &SessionRow, event: &Event, call: &ToolCall) -> Option<Entry> {
    let change = |kind, verb: &str, paths: &[String]| {
        let root = root(session);
        let files: Vec<String> =
            paths.iter().map(|path| relative(&root, &event.cwd, path)).collect();
        let summary = text::truncate(&format!("{verb} {}", files.join(", ")), 300);
        Entry { files, ..Entry::new(event.at, kind, summary) }
    };
    Some(match activity::action(call)? {
        Action::Shell(command) => command_entry(session, event, call, &command),
        _ if call.failed => return None,
        Action::Read(_) | Action::Plan(_) => return None,
        Action::Answers(answers) => {
            let pair = |(question, answer): &(String, String)| {
                format!("{} → {}", text::one_line(question, 160), text::one_line(answer, 300))
            };
            let pairs: Vec<String> = answers.iter().map(pair).collect();
            Entry::new(event.at, EntryType::Decision, pairs.join("; "))
        }
        Action::Write(path) => change(EntryType::FileWrite, "Wrote", &[path]),
        Action::Edit(paths) => change(EntryType::FileEdit, "Edited", &paths),
        Action::Todos(todos) => {
            let summary = text::one_line(&format!("Todos: {}", describe(&todos)), 300);
            // A subagent's list is its own, and must not replace the session's.
            let todos = if event.subagent.is_none() { todos } else { Vec::new() };
            Entry { todos, ..Entry::new(event.at, EntryType::TodoUpdate, summary) }
        }
    })
}

fn command_entry(session: &SessionRow, event: &Event, call: &ToolCall, command: &str) -> Entry {
    let entry = |kind| Entry::new(event.at, kind, text::truncate(command.trim(), 300));
    if activity::is_unfinished(call) || commands::was_cut_short(call) {
        let detail = if call.output == NOT_RECORDED { NOT_RECORDED } else { "Not finished" };
        return Entry { detail: detail.into(), ..entry(EntryType::BashSuccess) };
    }
    let exit = Exit::of(event, call);
    let folder = activity::working_folder(call);
    let cwd = real_path(&Path::new(&event.cwd).join(folder.unwrap_or_default()));
    let run = Run { command, output: &call.output, exit, cwd: &cwd, root: &root(session) };
    let Classified { kind, key, mut ran, is_filtered } = commands::judge(&run);
    ran.by_subagent = event.subagent.is_some() && !ran.checks.is_empty();
    let mut detail = String::new();
    if kind.is_failure() {
        detail = commands::gist(&call.output);
        ran.has_cause = Cause::of(&call.output).is_some() && !commands::only_looks(command);
    }
    if matches!(kind, EntryType::TestFail | EntryType::BuildFailure) {
        // What a filter leaves of two failures can be equal, unless it names what failed.
        let names_it = ran.checks.iter().any(|check| check.named != Named::default());
        ran.error_hash = (names_it || !is_filtered)
            .then(|| signature::of(&key, &call.output).unwrap_or_default());
    }
    Entry { key, detail, ran, ..entry(kind) }
}

fn describe(changes: &[TodoChange]) -> String {
    let parts = changes.iter().filter_map(|change| match change {
        TodoChange::Set { id, title, status } => {
            let name = title.as_deref().or(id.as_deref()).unwrap_or("all");
            Some(
                status
                    .as_ref()
                    .map_or_else(|| name.to_owned(), |status| format!("{name} ({status})")),
            )
        }
        TodoChange::Remove { id: Some(id) } => Some(format!("{id} (removed)")),
        TodoChange::Remove { id: None } => (changes.len() == 1).then(|| "cleared".to_owned()),
    });
    parts.collect::<Vec<_>>().join("; ")
}
