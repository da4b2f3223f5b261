use std::time::Duration;

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind, VERSION, platform};

use super::Scope;
use crate::app::App;
use crate::fault::Result;
use crate::store::{self, Db, Tx};

const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub async fn health(app: &App) -> Result<Health> {
    let drained = app.queue.catch_up(Duration::from_millis(200)).await;
    let mut db = app.store.read().await?;
    let (totals, unembedded) = (store::totals(&mut db)?, app.meaning.backlog(&mut db)?);
    let unindexed = app.indexing.backlog(&mut db)?;
    Ok(Health {
        version: VERSION.to_owned(),
        uptime_seconds: app.started.elapsed().as_secs(),
        counts: totals.counts,
        backlog: unembedded.max(unindexed) + if drained { 0 } else { app.queue.backlog().max(1) },
        last_event_at: totals.last_event_at,
        set_aside: totals.set_aside,
        last_error_kind: app.last_error().map(|error| error.kind),
    })
}

pub async fn status(app: &App) -> Result<Status> {
    let instructions = crate::instructions::problems(&mut *app.store.read().await?)?;
    let learning = crate::learning::status(app, &mut *app.store.read().await?)?;
    Ok(Status {
        health: health(app).await?,
        pid: std::process::id(),
        http: app.http.get().cloned(),
        socket: platform::socket_address(&app.home).display().to_string(),
        home: app.home.root().display().to_string(),
        log: app.home.log().display().to_string(),
        last_error: app.last_error(),
        queue_error: app.queue.failure(),
        model: app.meaning.status(),
        learning,
        config_problems: [app.settings().problems.clone(), instructions].concat(),
    })
}

pub async fn await_change(app: &App, op: AwaitChange) -> Version {
    let mut versions = app.version.subscribe();
    let changed = versions.wait_for(|version| Some(*version) != op.version);
    drop(app.stopping.run_until_cancelled(tokio::time::timeout(LONGEST_WAIT, changed)).await);
    Version { version: *app.version.borrow() }
}

pub fn sign_in_link(app: &App) -> Result<SignInLink> {
    let base = app.http.get().ok_or_else(|| {
        let off = || {
            let hint = "Set CONTEXTMANAGER_HTTP to a loopback address, and restart the daemon.";
            Error::new(ErrorKind::Config, "the daemon listens on no port", hint)
        };
        app.last_error()
            .filter(|error| error.message.starts_with("HTTP is off"))
            .unwrap_or_else(off)
    })?;
    let (code, expires_at) = app.sign_ins.invite();
    Ok(SignInLink { url: format!("{base}/sign-in?code={code}"), expires_at })
}

pub fn shutdown(app: &App) -> Stopping {
    app.stopping.cancel();
    Stopping { pid: std::process::id() }
}

pub fn storage_info(scope: &Scope<'_>, _: &mut Db, _: GetStorageInfo) -> Result<StorageInfo> {
    Ok(StorageInfo {
        storage_dir: scope.storage_dir(),
        cm_dir: scope.storage_dir(),
        queue_file: scope.app.home.queue().display().to_string(),
        session_root: scope.app.home.plugin_sessions().display().to_string(),
    })
}

pub fn list_set_aside(_: &Scope<'_>, db: &mut Db, _: ListSetAside) -> Result<SetAsideList> {
    Ok(SetAsideList { lines: store::queue::list_set_aside(db)? })
}

pub fn clear_set_aside(_: &Scope<'_>, tx: &mut Tx, _: ClearSetAside) -> Result<Cleared> {
    Ok(Cleared { removed: store::queue::clear_set_aside(tx)? })
}

pub fn reindex(_: &Scope<'_>, tx: &mut Tx, _: Reindex) -> Result<Reindexed> {
    tx.stale.everything = true;
    Ok(Reindexed { memories: store::index::rebuild(tx)? })
}
