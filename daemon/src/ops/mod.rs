//! The operations that the CLI, MCP, HTTP, the dashboard and the queue all call.
//!
//! `table` says how each one is run. The other modules hold their functions.

mod activity;
mod agents;
mod blame;
mod browse;
mod bulk;
mod export;
mod folders;
mod follow_up;
mod forget;
mod history;
mod import;
mod instructions;
mod learning;
mod memory;
mod merge;
mod messages;
mod past;
mod projects;
mod pulse;
mod replay;
mod resume;
mod review;
mod rules;
mod save;
mod scope;
mod search;
mod sessions;
mod steps;
mod sync;
pub mod system;
mod table;
mod tasks;
mod team;
mod team_files;
mod undo;
mod why;

use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::api::Call;
use ctxmgr_core::private;
use ctxmgr_core::redact::Redacted;
use serde::Deserialize;
use serde_json::Value;
use tokio::task::block_in_place;

use crate::error::Result;
use crate::features;
use crate::features::agents::wakeup::Wakeups;
use crate::features::background::Background;
use crate::features::learning::Learner;
use crate::features::sign_in::SignIns;
use crate::features::sync::Syncer;
use crate::features::team::{CheckoutGuard, Team};
use crate::search::SearchEngine;
use crate::services::Services;
pub use replay::replay;
use scope::Scope;

/// An operation waits this long for what was queued before it.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(2);
/// A read waits this long for what is derived in the background.
const BACKGROUND_TIMEOUT: Duration = Duration::from_millis(100);

/// Runs operations, with the features that they call.
pub struct Operations {
    pub services: Arc<Services>,
    pub search: Arc<SearchEngine>,
    pub team: Arc<Team>,
    pub wakeups: Arc<Wakeups>,
    pub background: Arc<Background>,
    pub learner: Arc<Learner>,
    pub sign_ins: Arc<SignIns>,
    pub actions: undo::Actions,
    pub sync: Arc<Syncer>,
}

/// Whether an operation needs the shared memories to mirror its caller's checkout.
#[derive(Clone, Copy, PartialEq)]
enum TeamCards {
    Synced,
    /// The operation compares them with their files itself, and counts what it finds.
    LockedOnly,
}

/// Whether an operation may store its arguments.
#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
}

/// The argument that nearly every operation has.
#[derive(Default, Deserialize)]
struct ProjectArgument {
    project: Option<String>,
}

/// Returns the project that a call names. Arguments of the wrong type are refused when they are
/// parsed.
fn named_project(call: &Call) -> Option<String> {
    ProjectArgument::deserialize(&call.args).unwrap_or_default().project
}

impl Operations {
    /// Runs the operation that a call names, and returns its result as JSON. Fails if the operation
    /// is unknown, its arguments are invalid or it fails itself.
    pub async fn run(&self, call: Call) -> Result<Value> {
        table::run(self, call).await
    }

    /// Waits for what was queued before the call, redacts it, and locks its caller's checkout.
    async fn prepare(
        &self,
        call: Call,
        access: Access,
        cards: TeamCards,
    ) -> Result<(Redacted<Call>, Option<CheckoutGuard>)> {
        self.services.queue.catch_up(QUEUE_TIMEOUT).await;
        if matches!(access, Access::Read) {
            self.background.settle(BACKGROUND_TIMEOUT).await;
        }
        let (home, settings) = (&self.services.home, self.services.settings());
        // A read stores nothing, and may well ask for a private word.
        let call = block_in_place(|| match access {
            Access::Read => Ok(settings.redactor.apply(call)),
            Access::Write => private::redact_call(home, &settings.redactor, call),
        })?;
        let checkout = self.enter_checkout(&call, cards).await;
        Ok((call, checkout.inspect_err(|error| self.services.report(error)).unwrap_or_default()))
    }

    async fn enter_checkout(&self, call: &Call, cards: TeamCards) -> Result<Option<CheckoutGuard>> {
        let mut db = self.services.store.read().await?;
        if crate::store::team::projects(&mut db).await?.is_empty() {
            return Ok(None);
        }
        let scope = Scope::of(self, &mut db, call).await?;
        let project = scope.project(&mut db, named_project(call).as_deref()).await?;
        drop(db);
        let (Some(project), folder) = (project, scope.folder.as_deref()) else { return Ok(None) };
        match cards {
            TeamCards::Synced => features::team::enter(&self.team, &project.id, folder).await,
            TeamCards::LockedOnly => {
                features::team::lock_checkout(&self.team, &project.id, folder).await
            }
        }
    }
}
