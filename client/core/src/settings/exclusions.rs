//! Decides what the user keeps out of capture.

use std::path::Path;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Home;
use crate::container::{View, Views};
use crate::event::{Body, Event, ToolCall};
use crate::hosts::activity::{self, Action};
use crate::platform::path_key;
use crate::repository::real_path;

/// The excluded projects and paths.
#[derive(Default)]
pub struct Exclusions {
    projects: Vec<String>,
    paths: GlobSet,
    /// A pattern starts at the root or at the user's home.
    is_anchored: bool,
    pub(super) views: Views,
}

/// Compiles one excluded path. A pattern covers what it matches and all below that. A relative one
/// matches at any depth.
pub(super) fn globs(pattern: &str) -> Result<[globset::Glob; 2], String> {
    let pattern = pattern.trim().replace('\\', "/");
    let whole = match (pattern.strip_prefix("~/"), Home::user()) {
        (Some(rest), Some(home)) => {
            format!("{}/{rest}", globset::escape(&home.to_string_lossy().replace('\\', "/")))
        }
        _ if pattern.is_empty() => return Err("a pattern is empty".to_owned()),
        _ if Path::new(&pattern).has_root() => pattern,
        _ => format!("**/{}", pattern.trim_start_matches("./")),
    };
    let whole = whole.trim_end_matches("/**").trim_end_matches('/');
    let glob = |text: &str| {
        let built = GlobBuilder::new(text).case_insensitive(true).literal_separator(true).build();
        built.map_err(|error| error.to_string())
    };
    Ok([glob(whole)?, glob(&format!("{whole}/**"))?])
}

impl Exclusions {
    /// Compiles the settings. Invalid patterns are left out, and reported where the file is loaded.
    pub(super) fn new(projects: Vec<String>, paths: &[String]) -> Self {
        let mut set = GlobSetBuilder::new();
        for glob in paths.iter().flat_map(|pattern| globs(pattern)).flatten() {
            set.add(glob);
        }
        let projects = projects.iter().map(|name| name.trim().to_lowercase()).collect();
        let is_anchored = paths.iter().any(|pattern| pattern.trim().starts_with(['/', '~']));
        Self {
            projects,
            paths: set.build().unwrap_or_default(),
            is_anchored,
            views: Views::default(),
        }
    }

    /// Tells whether any project is excluded.
    pub fn names_projects(&self) -> bool {
        !self.projects.is_empty()
    }

    /// Tells whether a project is excluded, by its id or its name.
    pub fn has_project(&self, id: &str, name: &str) -> bool {
        [id, name]
            .iter()
            .any(|given| !given.is_empty() && self.projects.contains(&given.to_lowercase()))
    }

    /// Tells whether a path is excluded: as given, with its links resolved, or under a name that it
    /// has in a container.
    pub fn has_path(&self, path: &Path) -> bool {
        !self.paths.is_empty() && self.covers(path, &self.views.all())
    }

    fn covers(&self, path: &Path, views: &[Arc<View>]) -> bool {
        let user_home = views.first().and_then(|_| Home::user()).as_deref().map(path_key);
        let is_covered = |path: &Path| {
            let in_view = |view: &Arc<View>| {
                let names = view.spellings(path, user_home.as_deref());
                names.iter().any(|name| self.paths.is_match(name))
                    || (self.is_anchored && view.may_be_anywhere(path))
            };
            self.paths.is_match(path) || views.iter().any(in_view)
        };
        is_covered(path) || is_covered(&real_path(path))
    }

    /// Tells whether the event happens in an excluded folder, or its tool names an excluded path.
    pub fn has_event(&self, event: &Event) -> bool {
        let call = match &event.body {
            Body::ToolStart(call) | Body::ToolEnd(call) => Some(call),
            _ => None,
        };
        self.has_path(Path::new(&event.cwd))
            || call.is_some_and(|call| self.has_call(&event.cwd, call))
    }

    /// Returns the event without the excluded calls that it lists, or `None` if it lists none.
    pub fn trim(&self, event: &Event) -> Option<Event> {
        let Body::Stop { turn, tool_calls } = &event.body else { return None };
        let kept: Vec<_> =
            tool_calls.iter().filter(|call| !self.has_call(&event.cwd, call)).cloned().collect();
        (kept.len() < tool_calls.len()).then(|| Event {
            body: Body::Stop { turn: turn.clone(), tool_calls: kept },
            ..event.clone()
        })
    }

    /// Tells whether a tool call that was made in `cwd` names an excluded path.
    pub fn has_call(&self, cwd: &str, call: &ToolCall) -> bool {
        if self.paths.is_empty() {
            return false;
        }
        let named = match activity::action(call) {
            Some(Action::Read(path) | Action::Write(path)) => vec![path],
            Some(Action::Edit(paths)) => paths,
            Some(Action::Shell(command)) => {
                let words = command.split(|c: char| c.is_whitespace() || "'\"<>|;&()=".contains(c));
                let quoted = command.split(['\'', '"']);
                words
                    .chain(quoted)
                    .filter(|word| !word.is_empty())
                    .take(200)
                    .map(Into::into)
                    .collect()
            }
            _ => call.input["path"].as_str().map(Into::into).into_iter().collect(),
        };
        let views = self.views.all();
        named.iter().any(|path| self.covers(&Path::new(cwd).join(Home::expand(path)), &views))
    }
}
