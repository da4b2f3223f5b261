//! Writes that waited in the queue.

use ctxmgr_core::api::Call;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::repository::Repository;

use super::{Scope, apply};
use crate::app::App;
use crate::fault::Result;
use crate::forget::Subject;
use crate::store::{Db, Tx};

/// Carries out a write from the queue, unless what it saves has been forgotten since.
pub async fn replay(app: &App, tx: &mut Tx, call: &Redacted<Call>) -> Result<()> {
    if app.tombstones.reach(call.at) && is_forgotten(app, tx, call).await? {
        return Ok(());
    }
    apply(app, tx, call).await.map(drop)
}

async fn is_forgotten(app: &App, db: &mut Db, call: &Call) -> Result<bool> {
    let (scope, named) = (Scope::of(app, db, call)?, call.args["project"].as_str());
    let took = |place: &str| app.tombstones.took_place(place, call.at);
    let mut folders = scope.folder.iter().flat_map(|folder| folder.ancestors());
    let top = scope.folder.as_deref().and_then(Repository::around);
    let in_forgotten_project = match (named, top) {
        (Some(name), _) => took(name) || app.tombstones.took_project(name),
        (None, Some(repository)) => took(&repository.main_worktree().to_string_lossy()),
        (None, None) => folders.any(|folder| took(&folder.to_string_lossy())),
    };
    if in_forgotten_project {
        return Ok(true);
    }
    let project = scope.project(db, named).await?.map(|project| project.id);
    Ok(app.tombstones.cover(&Subject::call(project.as_deref(), call)))
}
