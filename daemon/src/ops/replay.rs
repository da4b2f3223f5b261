//! Applies the writes that waited in the queue.

use ctxmgr_core::api::{ALL_PROJECTS, Call};
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::repository::Repository;

use super::{Operations, Scope, named_project, table};
use crate::error::Result;
use crate::policy::rules::Author;
use crate::policy::{Dating, Provenance};
use crate::store::{Db, Tx, queue};

/// Carries out a write from the queue, once. It fails as
/// [forgotten](crate::error::DaemonError::forgotten) if what it saves has been erased since.
pub async fn replay(ops: &Operations, tx: &mut Tx, call: &Redacted<Call>) -> Result<()> {
    ops.services.settings().allow_capture()?;
    let mut scope = Scope::of(ops, tx, call).await?;
    scope.dating = Dating::Own;
    if ops.services.gate().needs_context(call.at) {
        admit(&scope, tx, call).await?;
    }
    if !queue::claim_call(tx, &call.id).await? {
        return Ok(());
    }
    // The transaction goes on with other callers' lines.
    tx.is_for_agent = scope.author != Author::Person;
    let outcome = table::replay(&scope, tx, call).await;
    tx.is_for_agent = false;
    outcome
}

/// Asks the gate about the whole call, before a project is made for it.
async fn admit(scope: &Scope<'_>, db: &mut Db, call: &Call) -> Result<()> {
    let gate = scope.services.gate();
    let named = named_project(call).filter(|name| name != ALL_PROJECTS);
    let repository = scope.folder.as_deref().and_then(Repository::around);
    let possible_roots = match (&named, &repository) {
        (Some(name), _) => gate.check_project(name, call.at).map(|()| Vec::new())?,
        (None, Some(repository)) => vec![repository.main_worktree()],
        (None, None) => scope.folder.iter().flat_map(|folder| folder.ancestors()).collect(),
    };
    let project = scope.project(db, named.as_deref()).await?;
    let from = Provenance { possible_roots, ..scope.provenance(project.as_ref()) };
    Ok(gate.check_queued_call(call, &from)?)
}
