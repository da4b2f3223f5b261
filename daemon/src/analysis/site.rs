//! Finds where a tool call did its work, which need not be its session's folder.

use std::path::{Path, PathBuf};

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::activity::{self, Action};

use super::shell;

/// The file or folder that a tool call is about.
pub struct Target {
    pub path: PathBuf,
    /// The call only reads a file there.
    pub is_read: bool,
}

/// Returns the target of an event's tool call, if it names one.
pub fn target(event: &Event) -> Option<Target> {
    let (Body::ToolStart(call) | Body::ToolEnd(call)) = &event.body else { return None };
    let (path, is_read) = match activity::action(call)? {
        Action::Read(path) => (path.into(), true),
        Action::Write(path) => (path.into(), false),
        Action::Edit(paths) => (paths.first()?.into(), false),
        Action::Shell(line) => {
            let named = activity::working_folder(call).map(str::to_owned);
            (named.into_iter().chain(entered(&line)).collect::<PathBuf>(), false)
        }
        _ => return None,
    };
    (path != Path::new("")).then(|| Target { path: Path::new(&event.cwd).join(path), is_read })
}

/// Returns the folder into which a command line changes first.
fn entered(line: &str) -> Option<String> {
    if !["cd ", "pushd ", "Set-Location ", "git -C "].iter().any(|it| line.contains(it)) {
        return None;
    }
    match &shell::split(line).first()?.words[..] {
        [cd, .., folder] if matches!(&**cd, "cd" | "pushd" | "Set-Location") => {
            Some(folder.clone())
        }
        [git, option, folder, ..] if git == "git" && option == "-C" => Some(folder.clone()),
        _ => None,
    }
}
