//! What an agent's entry says about it, and the metadata keys that have a meaning.

use std::path::Path;

use ctxmgr_core::api::{Terminal, TerminalKind, check_size, lenient};
use ctxmgr_core::claims::Claims;
use ctxmgr_core::limits::AGENT_META_BYTES;
use ctxmgr_core::text::{one_line, truncate};
use ctxmgr_core::{Error, Result, hosts};
use serde_json::{Map, Value, json};

use crate::features::timeline;
use crate::store::agents::AgentRow;

pub const CLAIMS: &str = "claims";
const NAME_CHARS: usize = 40;
const MAX_CLAIMS: usize = 50;

impl AgentRow {
    pub fn name(&self) -> Option<&str> {
        self.meta.get("name")?.as_str()
    }

    pub fn current_task(&self) -> &str {
        self.meta.get("task").and_then(Value::as_str).unwrap_or(&self.task)
    }

    pub fn claims(&self) -> Vec<String> {
        self.meta.get(CLAIMS).and_then(|given| lenient::list(given).ok()).unwrap_or_default()
    }

    /// Such as `reviewer (Codex, agent 01a2)`.
    pub fn title(&self) -> String {
        let (host, id) = (hosts::label(&self.session.origin), truncate(&self.session.id, 40));
        match self.name() {
            Some(name) => format!("{name} ({host}, agent {id})"),
            None => format!("{host} (agent {id})"),
        }
    }

    /// Its branch and task, to follow its title.
    pub fn describe_work(&self) -> String {
        let branch = self.session.branch.as_ref().map(|branch| format!(" on {branch}"));
        let task = Some(one_line(self.current_task(), 80)).filter(|task| !task.is_empty());
        branch.into_iter().chain(task.map(|task| format!(", working on \"{task}\""))).collect()
    }

    /// What a hook saw of a pane outranks what the agent says.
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

    /// Relative to the worktree, so that they hold in the project's other worktrees too.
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
