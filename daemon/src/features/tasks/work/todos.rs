//! Replays an agent's todo list from its changes.

use ctxmgr_core::hosts::activity::TodoChange;

use crate::store::timeline::Entry;

/// One item of the list, with its status in the host's own word.
pub(super) struct Todo {
    id: String,
    pub title: String,
    status: String,
    pub changed_at: i64,
}

impl Todo {
    /// Returns whether it was completed.
    pub fn is_done(&self) -> bool {
        matches!(self.status.as_str(), "completed" | "complete" | "done")
    }

    /// Returns whether it is neither completed nor cancelled.
    pub fn is_open(&self) -> bool {
        !self.is_done() && !matches!(self.status.as_str(), "deleted" | "cancelled" | "canceled")
    }
}

/// Returns the list as it is after these timeline entries.
pub(super) fn todos(entries: &[Entry]) -> Vec<Todo> {
    let mut todos: Vec<Todo> = Vec::new();
    for (entry, change) in
        entries.iter().flat_map(|entry| entry.todos.iter().map(move |change| (entry, change)))
    {
        match change {
            TodoChange::Remove { id } => {
                todos.retain(|todo| id.as_ref().is_some_and(|id| *id != todo.id))
            }
            TodoChange::Set { id, title, status } => {
                if let (Some(id), Some(_)) = (id, title)
                    && todos.iter().all(|todo| todo.id != *id)
                {
                    todos.push(Todo {
                        id: id.clone(),
                        title: String::new(),
                        status: String::new(),
                        changed_at: 0,
                    });
                }
                for todo in
                    todos.iter_mut().filter(|todo| id.as_ref().is_none_or(|id| *id == todo.id))
                {
                    todo.title = title.clone().unwrap_or(std::mem::take(&mut todo.title));
                    todo.status = status
                        .as_ref()
                        .map_or(std::mem::take(&mut todo.status), |s| s.to_lowercase());
                    todo.changed_at = entry.at;
                }
            }
        }
    }
    todos
}
