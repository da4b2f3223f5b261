//! Respells the paths in what a container sends, and in what its sessions are told.

use std::path::Path;

use serde_json::Value;

use super::View;
use crate::api::{Call, ImportPast, Operation};
use crate::event::{Body, Event, ToolCall};
use crate::platform::path_key;
use crate::repository::{Repository, contains, real_path};

/// The arguments of operations that can hold a path.
const PATH_ARGUMENTS: [&str; 5] = ["project", "rootPaths", "cwd", "file", "files"];

/// A path in the container, and the one under which it is stored.
type Pair = (String, String);

/// Tells whether a path can take another's place in a command line without quotes.
pub(super) fn is_one_word(path: &str) -> bool {
    path.chars().all(|sign| is_in_name(sign) || "/@+,".contains(sign))
}

fn is_in_name(sign: char) -> bool {
    sign.is_alphanumeric() || "_-.".contains(sign)
}

impl View {
    fn path(&self, path: &mut String) {
        if path.starts_with('/') {
            *path = self.stored(Path::new(path)).to_string_lossy().into_owned();
        }
    }

    /// Respells a working folder. The user's home stays that, so that it becomes no project.
    pub fn working_folder(&self, folder: &mut String) {
        match &self.outside_home {
            Some(outside) if self.user_home.as_ref() == Some(folder) => folder.clone_from(outside),
            _ => self.path(folder),
        }
    }

    /// Returns the folders that are respelled within text: the machine's, and the checkout at
    /// `cwd`. Others, such as `/usr`, read better as they are.
    fn pairs(&self, cwd: &str) -> Vec<Pair> {
        let own = Some(Path::new(cwd)).filter(|it| it.is_absolute()).and_then(Repository::around);
        let own = own.map(|own| (path_key(&own.worktree), path_key(&self.stored(&own.worktree))));
        let mounted = self.folders.iter().filter(|folder| !folder.outside.is_empty());
        let mounted = mounted.map(|folder| (folder.inside.clone(), folder.stored.clone()));
        own.into_iter().chain(mounted).filter(|(inside, _)| !inside.is_empty()).collect()
    }

    /// Respells the paths of an event. What people and models say is left as it is.
    pub fn event(&self, event: &mut Event) {
        let calls = match &mut event.body {
            Body::ToolStart(call) | Body::ToolEnd(call) => std::slice::from_mut(call),
            Body::Stop { tool_calls, .. } => tool_calls,
            _ => &mut [],
        };
        if !calls.is_empty() {
            let pairs = self.pairs(&event.cwd);
            calls.iter_mut().for_each(|call| self.tool_call(call, &pairs));
        }
        self.working_folder(&mut event.cwd);
        let of_seat = event.seat.as_mut().and_then(|seat| seat.transcript.as_mut());
        event.transcript.iter_mut().chain(of_seat).for_each(|path| self.path(path));
    }

    fn tool_call(&self, call: &mut ToolCall, pairs: &[Pair]) {
        call.output = replaced(&call.output, pairs);
        self.input("", &mut call.input, pairs);
    }

    fn input(&self, name: &str, value: &mut Value, pairs: &[Pair]) {
        let name = name.to_lowercase();
        let names_a_path = ["path", "dir", "cwd", "file"].iter().any(|word| name.contains(word));
        match value {
            Value::String(text) if names_a_path && !text.contains('\n') => self.path(text),
            Value::String(text) if text.contains("*** Begin Patch") => {
                *text = replaced(text, pairs)
            }
            Value::String(text) => {
                let words = pairs.iter().filter(|(_, stored)| is_one_word(stored));
                *text = replaced(text, &words.cloned().collect::<Vec<_>>());
            }
            Value::Array(items) => items.iter_mut().for_each(|it| self.input(&name, it, pairs)),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(name, it)| self.input(name, it, pairs));
            }
            _ => {}
        }
    }

    /// Respells a call's folder, and the arguments that hold paths.
    pub(super) fn call(&self, mut call: Call) -> Call {
        call.caller.cwd.iter_mut().for_each(|folder| self.working_folder(folder));
        self.arguments(&mut call.args);
        let records = call.args.get_mut("records").and_then(Value::as_array_mut);
        records.into_iter().flatten().for_each(|record| self.arguments(record));
        // The daemon names the fault in arguments that cannot be read.
        if call.operation == ImportPast::NAME
            && let Ok(mut past) = ImportPast::from_args(&call.args)
        {
            past.events.iter_mut().for_each(|event| self.event(event));
            call.args = serde_json::json!(past);
        }
        call
    }

    fn arguments(&self, arguments: &mut Value) {
        for name in PATH_ARGUMENTS {
            if let Some(value) = arguments.get_mut(name) {
                self.input("path", value, &[]);
            }
        }
    }

    /// Returns a text for a session at `cwd`, with the paths that it can use.
    pub fn told(&self, text: &str, cwd: &str) -> String {
        let mut pairs = self.pairs(cwd);
        // Of two mounts of one folder, the session's own wins.
        let cwd = path_key(&real_path(Path::new(cwd)));
        pairs.sort_by_key(|(inside, _)| contains(inside, &cwd));
        pairs.retain(|(_, stored)| !stored.is_empty());
        replaced(text, &pairs.into_iter().map(|(from, to)| (to, from)).collect::<Vec<_>>())
    }
}

/// Replaces each pair's first path by its second, wherever a path starts with it. The longest wins,
/// and of equals the last.
fn replaced(text: &str, pairs: &[Pair]) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (at, _) in text.match_indices('/') {
        if at < done || text[..at].ends_with(|sign| is_in_name(sign) || sign == '~') {
            continue;
        }
        let fits = |(from, _): &&Pair| {
            let rest = text[at..].strip_prefix(from.as_str());
            rest.is_some_and(|rest| !rest.trim_start_matches('.').starts_with(is_in_name))
        };
        if let Some((from, to)) = pairs.iter().filter(fits).max_by_key(|(from, _)| from.len()) {
            result.extend([&text[done..at], to]);
            done = at + from.len();
        }
    }
    result + &text[done..]
}

#[test]
fn only_the_start_of_a_path_is_replaced_and_only_once() {
    let pairs = [("/app", "/me/app"), ("/app/lib", "/lib"), ("/me", "/wrong")];
    let pairs = pairs.map(|(from, to)| (from.to_owned(), to.to_owned()));
    for (text, expected) in [
        ("cd /app && cat '/app/é.rs' /app/lib/x", "cd /me/app && cat '/me/app/é.rs' /lib/x"),
        ("at file:///app/a.js:3 in /app.", "at file:///me/app/a.js:3 in /me/app."),
        ("/apple /app.old src/app ./app ~/app", "/apple /app.old src/app ./app ~/app"),
    ] {
        assert_eq!(replaced(text, &pairs), expected);
    }
}
