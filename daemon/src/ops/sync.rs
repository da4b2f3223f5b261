//! Turns sync on and off, runs it, and tells its key and state.

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind};

use super::{Operations, Scope};
use crate::error::Result;
use crate::policy::rules::Author;

async fn is_person(ops: &Operations, call: &Call) -> Result<bool> {
    let mut db = ops.services.store.read().await?;
    Ok(Scope::of(ops, &mut db, call).await?.author == Author::Person)
}

/// Fails for an agent, which could send all memory away or have rules arrive.
async fn for_persons(ops: &Operations, call: &Call, action: &str) -> Result<()> {
    if is_person(ops, call).await? {
        return Ok(());
    }
    let hint = "They can do so with `ctxmgr sync` in a terminal of their own.";
    Err(Error::new(ErrorKind::Forbidden, format!("only the user can {action}"), hint).into())
}

/// Turns sync on, and syncs.
pub async fn start(ops: &Operations, call: &Call, op: StartSync) -> Result<Synced> {
    for_persons(ops, call, "turn sync on").await?;
    ops.sync.start(op).await
}

/// Syncs now. An agent may ask for that, but not choose how git is run.
pub async fn now(ops: &Operations, call: &Call, op: SyncNow) -> Result<Synced> {
    let is_person = is_person(ops, call).await?;
    ops.sync.now(op.environment.filter(|_| is_person)).await
}

/// Turns sync off.
pub async fn stop(ops: &Operations, call: &Call, _: StopSync) -> Result<SyncStatus> {
    for_persons(ops, call, "turn sync off").await?;
    ops.sync.stop().await
}

/// Returns the key.
pub async fn key(ops: &Operations, call: &Call, _: GetSyncKey) -> Result<SyncKey> {
    for_persons(ops, call, "read the sync key").await?;
    Ok(SyncKey { key: ops.sync.key()? })
}

/// Returns the state as of the last attempt.
pub async fn status(ops: &Operations, _: GetSyncStatus) -> Result<SyncStatus> {
    ops.sync.status().await
}
