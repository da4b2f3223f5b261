//! The daemon's status and controls.

use std::sync::atomic::Ordering;
use std::time::Duration;

use ctxmgr_core::api::*;
use ctxmgr_core::settings::{EXCLUDED_PROJECTS, LOCAL_PROJECTS};
use ctxmgr_core::{Error, ErrorKind, VERSION, platform};

use super::{Operations, Scope};
use crate::error::Result;
use crate::features::{instructions, learning, sync};
use crate::search::index;
use crate::store::{self, Db, Tx, projects};

const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// Returns the counts and the backlog. They hold no stored text, so anyone may see them.
pub async fn health(ops: &Operations) -> Result<Health> {
    let drained = ops.services.queue.catch_up(Duration::from_millis(200)).await;
    ops.background.settle(super::BACKGROUND_TIMEOUT).await;
    let mut db = ops.services.store.read().await?;
    // These may add memories to index and embed, so they are counted first.
    let unread = ops.background.backlog(&mut db).await?;
    let (totals, unembedded) =
        (store::totals(&mut db).await?, ops.search.embeddings.backlog(&mut db).await?);
    let unindexed = ops.search.indexer.backlog(&mut db).await?;
    Ok(Health {
        version: VERSION.to_owned(),
        uptime_seconds: ops.services.started.elapsed().as_secs(),
        counts: totals.counts,
        backlog: unembedded.max(unindexed)
            + unread
            + if drained { 0 } else { ops.services.queue.backlog.load(Ordering::Relaxed).max(1) },
        last_event_at: totals.last_event_at,
        set_aside: totals.set_aside,
        last_error_kind: ops.services.last_error().map(|error| error.kind),
    })
}

/// Returns the health together with the paths, errors and problems that only the owner may see.
pub async fn status(ops: &Operations) -> Result<Status> {
    let instructions = instructions::problems(&mut *ops.services.store.read().await?).await?;
    let learning = learning::status(&ops.learner, &mut *ops.services.store.read().await?).await?;
    let commits = ops.background.commit_readings(&mut *ops.services.store.read().await?).await?;
    let exclusions = unmatched_exclusions(ops).await?;
    Ok(Status {
        health: health(ops).await?,
        pid: std::process::id(),
        http: ops.sign_ins.url.get().cloned(),
        socket: platform::socket_address(&ops.services.home).display().to_string(),
        home: ops.services.home.root().display().to_string(),
        log: ops.services.home.log().display().to_string(),
        last_error: ops.services.last_error(),
        queue_error: ops.services.queue.failure(),
        model: ops.search.embeddings.status(),
        learning,
        sync: ops.sync.status().await?,
        commits,
        config_problems: [ops.services.settings().problems.clone(), exclusions, instructions]
            .concat(),
    })
}

/// Returns a problem for each excluded or local name that no project has, since it may be misspelt.
async fn unmatched_exclusions(ops: &Operations) -> Result<Vec<Error>> {
    let projects = projects::all(&mut *ops.services.store.read().await?).await?;
    let known: Vec<String> =
        projects.iter().flat_map(|it| [it.id.to_lowercase(), it.name.to_lowercase()]).collect();
    let mut problems = Vec::new();
    let mut excluded = ops.services.settings().list(&EXCLUDED_PROJECTS);
    excluded.retain(|name| !known.contains(&name.trim().to_lowercase()));
    let local = sync::unknown_local_names(&ops.services, &projects);
    for (setting, names) in [(&EXCLUDED_PROJECTS, excluded), (&LOCAL_PROJECTS, local)] {
        problems.extend(names.iter().map(|name| {
            let message = format!("`{}` has `{name}`, which is no project so far", setting.key);
            let hint =
                "Check it against `ctxmgr project list`. A repository is named after its folder.";
            Error::new(ErrorKind::Config, message, hint)
        }));
    }
    Ok(problems)
}

/// Waits until the store's version differs from the caller's, the poll times out or the daemon
/// stops. Returns the current version.
pub async fn await_change(ops: &Operations, op: AwaitChange) -> Result<Version> {
    let mut versions = ops.services.store.version.subscribe();
    let changed = versions.wait_for(|version| Some(*version) != op.version);
    drop(
        ops.services
            .stopping
            .run_until_cancelled(tokio::time::timeout(LONGEST_WAIT, changed))
            .await,
    );
    Ok(Version { version: *ops.services.store.version.borrow() })
}

/// Issues a link that signs one browser in. Fails if the daemon listens on no port.
pub async fn sign_in_link(ops: &Operations, op: GetSignInLink) -> Result<SignInLink> {
    let base = ops.sign_ins.url.get().ok_or_else(|| {
        let off = || {
            let hint = "Set CONTEXTMANAGER_HTTP to a loopback address, and restart the daemon.";
            Error::new(ErrorKind::Config, "the daemon listens on no port", hint)
        };
        ops.services
            .last_error()
            .filter(|error| error.message.starts_with("HTTP is off"))
            .unwrap_or_else(off)
    })?;
    let (code, expires_at) = ops.sign_ins.invite(op.lasting);
    Ok(SignInLink { url: format!("{base}/sign-in?code={code}"), expires_at })
}

/// Asks the daemon to stop, and returns before it has.
pub async fn shutdown(ops: &Operations, _: Shutdown) -> Result<Stopping> {
    ops.services.stopping.cancel();
    Ok(Stopping { pid: std::process::id() })
}

/// Returns the paths of the home, the queue and the plugins' session files.
pub async fn storage_info(scope: &Scope<'_>, _: &mut Db, _: GetStorageInfo) -> Result<StorageInfo> {
    Ok(StorageInfo {
        storage_dir: scope.storage_dir(),
        cm_dir: scope.storage_dir(),
        queue_file: scope.services.home.queue().display().to_string(),
        session_root: scope.services.home.plugin_sessions().display().to_string(),
    })
}

/// Lists the queue lines that could not be stored.
pub async fn list_set_aside(_: &Scope<'_>, db: &mut Db, _: ListSetAside) -> Result<SetAsideList> {
    Ok(SetAsideList { lines: store::queue::list_set_aside(db).await? })
}

/// Deletes the queue lines that could not be stored, and counts them.
pub async fn clear_set_aside(_: &Scope<'_>, tx: &mut Tx, _: ClearSetAside) -> Result<Cleared> {
    Ok(Cleared { removed: store::queue::clear_set_aside(tx).await? })
}

/// Rebuilds the indexes, and counts the memories that they cover.
pub async fn reindex(_: &Scope<'_>, tx: &mut Tx, _: Reindex) -> Result<Reindexed> {
    Ok(Reindexed { memories: index::rebuild(tx).await? })
}
