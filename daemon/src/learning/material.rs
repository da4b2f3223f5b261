//! What may be shown to a model, under the settings of the moment.

use std::path::Path;
use std::sync::Arc;

use ctxmgr_core::api::Memory;
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::settings::Settings;
use serde_json::{Value, json};

use super::error;
use super::model::{Cause, Failure, Outcome};
use crate::app::App;
use crate::continuity::timeline;
use crate::fault::Result;
use crate::store::memories::MemoryRow;
use crate::store::{Db, events, sessions};

const MOST_COMMANDS: usize = 6;
const COMMAND_BYTES: usize = 200;

/// The settings and the tombstones under which a question was put together.
pub struct Basis {
    pub settings: Arc<Settings>,
    forgettings: usize,
}

impl Basis {
    pub async fn take(app: &App) -> Self {
        let forgettings = app.tombstones.all().len();
        // A tombstone is written before its deletions are committed.
        app.store.settle().await;
        Self { settings: app.settings(), forgettings }
    }

    /// An answer may paraphrase what has been forgotten since, so it cannot be kept.
    pub fn check_nothing_is_forgotten(&self, app: &App) -> Outcome<()> {
        if app.tombstones.all().len() != self.forgettings {
            return Err(outdated("something was forgotten"));
        }
        Ok(())
    }

    pub fn check_still_sendable(&self, app: &App) -> Outcome<()> {
        if !Arc::ptr_eq(&self.settings, &app.settings()) {
            return Err(outdated("the settings changed"));
        }
        self.check_nothing_is_forgotten(app)
    }

    /// Redacted again, since a pattern may be newer than the text.
    pub fn shown(&self, text: &str, bytes: usize) -> String {
        self.settings.redactor.clipped(text, bytes)
    }

    /// False if it has been set aside, or its project, session or files excluded, since capture.
    pub fn may_send(&self, db: &mut Db, row: &MemoryRow) -> Result<bool> {
        let (exclusions, memory) = (&self.settings.exclusions, &row.memory);
        let [id, name] = [&row.project_id, &row.project_name].map(|it| it.as_deref().unwrap_or(""));
        if exclusions.has_project(id, name) || !memory.is_injectable() {
            return Ok(false);
        }
        let session = sessions::get(db, memory.session_id.as_deref().unwrap_or_default())?;
        let root = session.as_ref().map(timeline::root).unwrap_or_default();
        let is_left_out = session.is_some_and(|session| {
            session.dismissed_at.is_some() || exclusions.has_path(Path::new(&session.cwd))
        });
        Ok(!is_left_out && !memory.files.iter().any(|file| exclusions.has_path(&root.join(file))))
    }

    /// The last shell commands of a turn, without their output.
    pub fn commands(&self, db: &mut Db, turn: &Memory) -> Result<Vec<Value>> {
        let id = turn.session_id.as_deref().unwrap_or_default();
        let Some(session) = sessions::get(db, id)? else { return Ok(Vec::new()) };
        let (subagent, from) = (turn.detail::<String>("subagent"), turn.detail("startedAt"));
        let (from, until) = (from.unwrap_or(turn.created), turn.created);
        let mut calls = events::tool_calls(db, session.seq, subagent.as_deref(), from, until)?;
        calls.retain(|call| !self.settings.exclusions.has_call(&session.cwd, call));
        let commands = calls.iter().rev().filter_map(|call| match activity::action(call)? {
            Action::Shell(line) => {
                Some(json!({"command": self.shown(&line, COMMAND_BYTES), "failed": call.failed}))
            }
            _ => None,
        });
        let mut commands: Vec<Value> = commands.take(MOST_COMMANDS).collect();
        commands.reverse();
        Ok(commands)
    }
}

fn outdated(change: &str) -> Failure {
    let error = error(format!("{change} during the call"), "Nothing is lost; try again.");
    Failure::new(Cause::Outdated, error)
}
