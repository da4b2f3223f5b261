//! Reads and changes an agent's metadata, in which some keys have a meaning.

use std::path::Path;

use ctxmgr_core::api::{Terminal, TerminalKind, check_size, lenient};
use ctxmgr_core::claims::Claims;
use ctxmgr_core::limits::AGENT_META_BYTES;
use ctxmgr_core::text::{one_line, truncate};
use ctxmgr_core::{Error, Result, hosts};
use serde_json::{Map, Value, json};

use crate::features::timeline;
use crate::store::agents::AgentRow;

/// The metadata key of the paths that an agent claims.
pub const CLAIMS: &str = "claims";
const NAME_CHARS: usize = 40;
const MAX_CLAIMS: usize = 50;

impl AgentRow {
    /// Returns the name that the agent was given, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.meta.get("name")?.as_str()
    }

    /// Returns the task in its metadata, or else the one worked out from its prompts.
    pub fn current_task(&self) -> &str {
        self.meta.get("task").and_then(Value::as_str).unwrap_or(&self.task)
    }

    /// Returns the paths and globs that it has claimed.
    pub fn claims(&self) -> Vec<String> {
        self.meta.get(CLAIMS).and_then(|given| lenient::list(given).ok()).unwrap_or_default()
    }

    /// Returns how it is named to others, such as `reviewer (Codex, agent 01a2)`.
    pub fn title(&self) -> String {
        let (host, id) = (hosts::label(&self.session.origin), truncate(&self.session.id, 40));
        match self.name() {
            Some(name) => format!("{name} ({host}, agent {id})"),
            None => format!("{host} (agent {id})"),
        }
    }

    /// Returns its branch and task, to follow its title.
    pub fn describe_work(&self) -> String {
        let branch = self.session.branch.as_ref().map(|branch| format!(" on {branch}"));
        let task = Some(one_line(self.current_task(), 80)).filter(|task| !task.is_empty());
        branch.into_iter().chain(task.map(|task| format!(", working on \"{task}\""))).collect()
    }

    /// Returns its terminal. What a hook saw of a pane outranks what the agent says.
    pub fn terminal(&self) -> Option<Terminal> {
        match (self.seat.terminal.clone(), self.declared_terminal.clone()) {
            (Some(seen), Some(said)) if seen.pane_id.is_some() => Some(Terminal {
                window_id: said.window_id,
                session_name: said.session_name,
                ..seen
            }),
            (seen, said) => said.or(seen),
        }
    }

    /// Merges metadata, where a null or empty value removes its key. Fails if the name or claims
    /// are invalid, or the result is too large.
    pub fn merge(&mut self, meta: Map<String, Value>, terminal: Option<Terminal>) -> Result<()> {
        let pane = meta.get("pane").and_then(Value::as_str);
        let pane = pane.map(|pane| Terminal::new(TerminalKind::Tmux, Some(pane.to_owned())));
        if let Some(terminal) = terminal.or(pane) {
            self.declared_terminal = Some(Terminal { socket: None, ..terminal });
        }
        for (key, value) in meta {
            match key.as_str() {
                _ if value.is_null() || value == "" => self.meta.shift_remove(&key),
                "name" => self.meta.insert(key, checked_name(&value)?.into()),
                CLAIMS => self.meta.insert(key, self.checked_claims(&value)?.into()),
                _ => self.meta.insert(key, value),
            };
        }
        check_size("the merged metadata", json!(self.meta).to_string().len(), AGENT_META_BYTES)
    }

    /// Validates claims and makes them relative to the worktree, so that they hold in the project's
    /// other worktrees too.
    fn checked_claims(&self, given: &Value) -> Result<Vec<String>> {
        let hint = "Give up to 50 paths, folders or globs, relative to the repository.";
        let refuse = |cause: String| Error::invalid(format!("meta.claims: {cause}"), hint);
        let given = lenient::list(given).map_err(|error| refuse(error.to_string()))?;
        if given.len() > MAX_CLAIMS {
            return Err(refuse(format!("there are {}", given.len())));
        }
        let root = Path::new(&self.worktree);
        let relative = |claim: &String| timeline::relative(root, &self.worktree, claim.trim());
        let claims = given.iter().filter(|claim| !claim.trim().is_empty()).map(relative);
        let claims: Vec<String> =
            claims.map(|claim| if claim.is_empty() { "**".into() } else { claim }).collect();
        Claims::new(&claims).map_err(refuse)?;
        Ok(claims)
    }
}

fn checked_name(given: &Value) -> Result<&str> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
    let fits = |name: &&str| (1..=NAME_CHARS).contains(&name.chars().count());
    let name = given.as_str().map(str::trim).filter(fits).filter(|name| name.chars().all(is_plain));
    name.ok_or_else(|| {
        let hint = "Use up to 40 letters, digits, spaces, `-`, `_` and `.`.";
        Error::invalid("meta.name is not a usable name", hint)
    })
}
