//! Decides what may be shown to a model, under the current settings.

use std::sync::Arc;

use ctxmgr_core::api::Memory;
use ctxmgr_core::details;
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::settings::Settings;
use serde_json::{Value, json};

use super::error;
use super::model::{Cause, Failure, Outcome};
use crate::error::Result;
use crate::features::timeline;
use crate::policy::{Gate, Provenance};
use crate::services::Services;
use crate::store::memories::MemoryRow;
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, events};

const MAX_COMMANDS: usize = 6;
const COMMAND_BYTES: usize = 200;

/// The settings and the tombstones under which a question was put together.
pub struct Disclosure<'a> {
    pub settings: Arc<Settings>,
    pub gate: Gate<'a>,
    generation: usize,
}

impl<'a> Disclosure<'a> {
    /// Takes the current settings and tombstones, once any forgetting that is under way has been
    /// committed.
    pub async fn take(services: &'a Services) -> Self {
        let generation = services.gate().generation();
        // A tombstone is written before its deletions are committed.
        services.store.wait_for_writer().await;
        Self { settings: services.settings(), gate: services.gate(), generation }
    }

    /// Fails if anything has been forgotten since. An answer may paraphrase that, so it cannot be
    /// kept.
    pub fn check_nothing_is_forgotten(&self) -> Outcome<()> {
        if self.gate.generation() != self.generation {
            return Err(outdated("something was forgotten"));
        }
        Ok(())
    }

    /// Fails if the settings have changed or anything has been forgotten since.
    pub fn check_still_sendable(&self, services: &Services) -> Outcome<()> {
        if !Arc::ptr_eq(&self.settings, &services.settings()) {
            return Err(outdated("the settings changed"));
        }
        self.check_nothing_is_forgotten()
    }

    /// Clips a text and redacts it again, since a pattern may be newer than the text.
    pub fn shown(&self, text: &str, bytes: usize) -> String {
        self.settings.redactor.clipped(text, bytes)
    }

    /// Returns false if the memory may no longer be injected, or if its project, session or files
    /// have been excluded since capture.
    pub async fn may_send(&self, db: &mut Db, row: &MemoryRow) -> Result<bool> {
        let memory = &row.memory;
        let session = sessions::get(db, memory.session_id.as_deref().unwrap_or_default()).await?;
        let root = session.as_ref().map(timeline::root).unwrap_or_default();
        let from = Provenance {
            project: row.project_id.as_deref(),
            project_name: row.project_name.as_deref(),
            ..session.as_ref().map(SessionRow::provenance).unwrap_or_default()
        };
        Ok(memory.is_injectable()
            && self.gate.check_capture(&from).is_ok()
            && !memory.files.iter().any(|file| self.gate.excludes_path(&root.join(file))))
    }

    /// Returns the last shell commands of a turn, without their output.
    pub async fn commands(&self, db: &mut Db, turn: &Memory) -> Result<Vec<Value>> {
        let id = turn.session_id.as_deref().unwrap_or_default();
        let Some(session) = sessions::get(db, id).await? else { return Ok(Vec::new()) };
        let (subagent, from) = (turn.get(details::SUBAGENT), turn.get(details::STARTED_AT));
        let (from, until) = (from.unwrap_or(turn.created), turn.created);
        let mut calls =
            events::tool_calls(db, session.seq, subagent.as_deref(), from, until).await?;
        calls.retain(|call| !self.gate.excludes_call(&session.cwd, call));
        let commands = calls.iter().rev().filter_map(|call| match activity::action(call)? {
            Action::Shell(line) => {
                Some(json!({"command": self.shown(&line, COMMAND_BYTES), "failed": call.failed}))
            }
            _ => None,
        });
        let mut commands: Vec<Value> = commands.take(MAX_COMMANDS).collect();
        commands.reverse();
        Ok(commands)
    }
}

fn outdated(change: &str) -> Failure {
    let error = error(format!("{change} during the call"), "Nothing is lost; try again.");
    Failure::new(Cause::Outdated, error)
}
