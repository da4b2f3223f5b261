//! Starting as the only daemon of a home, and stopping with nothing left undone.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use ctxmgr_core::{Error, ErrorKind, Home, VERSION, platform};

use crate::app::App;
use crate::fault::{Fault, Result};
use crate::{continuity, forget, logging, meaning, queue, server, upkeep};

const REQUEST_GRACE: Duration = Duration::from_secs(3);
/// What is still unread after this stays in the queue for the next start.
const QUEUE_GRACE: Duration = Duration::from_secs(10);

pub fn run(home: Home) -> ctxmgr_core::Result<()> {
    platform::make_new_files_private();
    home.ensure()?;
    let _lock = lock(&home)?;
    logging::start(&home);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.map_err(Error::internal)?.block_on(serve(home.clone())).map_err(|Fault(error)| {
        tracing::error!(kind = %error.kind, "the daemon failed");
        // An autostarted daemon has no terminal, so clients read the cause from here.
        let _ = Home::write_file(&home.start_failure(), serde_json::json!(error).to_string());
        error
    })
}

fn lock(home: &Home) -> ctxmgr_core::Result<File> {
    let path = home.daemon_lock();
    let unusable = |error| Error::io("lock", &path, &error);
    let mut file = ctxmgr_core::queue::open_lock_file(&path).map_err(unusable)?;
    // Clients take the lock for an instant to see whether it is free.
    for _ in 0..10 {
        match file.try_lock() {
            Ok(()) => {
                let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
                return Ok(file);
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
        }
    }
    let message = format!("a daemon is already running for {}", home.root().display());
    Err(Error::new(ErrorKind::Conflict, message, "`ctxmgr stop` stops it."))
}

async fn serve(home: Home) -> Result<()> {
    let terminated = termination().map_err(Error::internal)?;
    let app = Arc::new(App::open(home).await?);
    forget::reapply(&app).await?;
    // The next start goes on with it, and capture does not depend on it.
    if let Err(fault) = continuity::backfill(&app).await {
        app.report(&fault);
    }
    let _ = fs::remove_file(app.home.start_failure());
    let requests = server::start(&app).await?;
    let mut following = tokio::spawn(queue::follow(app.clone()));
    let upkeep = tokio::spawn(upkeep::run(app.clone()));
    let embedding = tokio::spawn(meaning::run(app.clone()));
    tracing::info!(version = VERSION, http = app.http.get(), "listening");

    tokio::select! {
        () = terminated => app.stopping.cancel(),
        () = app.stopping.cancelled() => {}
        // Running on without reading the queue would lose events in silence.
        ended = &mut following => return Err(Error::internal(format!("the queue reader ended: {ended:?}")).into()),
    }
    let _ = tokio::time::timeout(REQUEST_GRACE, requests.wait()).await;
    app.queue.catch_up(QUEUE_GRACE).await;
    following.abort();
    upkeep.abort();
    embedding.abort();
    if let Err(fault) = app.store.close().await {
        app.report(&fault);
    }
    tracing::info!("stopped");
    Ok(())
}

/// Listens from now on, so that a signal during start-up is not lost.
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut first, mut second) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    #[cfg(windows)]
    let (mut first, mut second) =
        (tokio::signal::windows::ctrl_close()?, tokio::signal::windows::ctrl_c()?);
    Ok(async move {
        tokio::select! {
            _ = first.recv() => {}
            _ = second.recv() => {}
        }
    })
}
