//! Starts as the only daemon of a home, and stops with nothing left undone.

use std::fs::{self, File, TryLockError};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use ctxmgr_core::api::{Caller, Shutdown};
use ctxmgr_core::holder::Holder;
use ctxmgr_core::queue::open_lock_file;
use ctxmgr_core::{Client, Error, ErrorKind, Home, VERSION, autostart, platform};
use tokio::task::JoinSet;

use super::app::App;
use super::upgrade::{self, Program};
use super::{containers, jobs, queue, server};
use crate::error::{DaemonError, Result};
use crate::features::agents::wakeup;
use crate::features::{background, backups, erase, learning, sync, team};
use crate::ingest;
use crate::search::{embeddings, indexer};
use crate::system::{heap, logging, surroundings};

const REQUEST_GRACE: Duration = Duration::from_secs(3);
/// What is still unread after this stays in the queue for the next start.
const QUEUE_GRACE: Duration = Duration::from_secs(10);
/// Another daemon gets this long to drain, or a restore to end.
const TAKE_OVER_TIMEOUT: Duration = Duration::from_secs(120);

/// Who started this process.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A person or a client started it, and it gives way to a daemon that is running.
    Plain,
    /// A service manager started it, and it takes over from a daemon that is running.
    Service,
    /// A client started it in a home that has a service, which is asked to start first.
    OnDemand,
}

/// Runs the daemon until it is stopped or upgraded. Fails if another one has the home, or if the
/// database or the socket cannot be opened.
pub fn run(home: Home, role: Role) -> ctxmgr_core::Result<()> {
    heap::share_between_threads();
    let program = Program::own();
    platform::make_new_files_private();
    home.ensure()?;
    if role == Role::OnDemand && upgrade::delegate(&home) {
        return Ok(());
    }
    let lock = if role == Role::Service { take_over(&home)? } else { lock(&home)? };
    // The lock is kept until the process is gone: another thread may still be closing the database.
    let lock = ManuallyDrop::new(lock);
    logging::start(&home);
    surroundings::start(&home);
    let successor = block_on(serve(home.clone(), program)).inspect_err(|error| {
        tracing::error!(kind = %error.kind, "the daemon failed");
        // An autostarted daemon has no terminal, so clients read the cause from here.
        let _ = Home::write_file(&home.start_failure(), serde_json::json!(error).to_string());
    })?;
    let Some(successor) = successor else { return Ok(()) };
    let _ = lock.unlock();
    let mut command = Command::new(&successor);
    platform::become_program(command.args((role == Role::Service).then_some("--service")))
        .map_err(|error| Error::io("run", &successor, &error))
}

/// Runs a future to its end on a new runtime.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> ctxmgr_core::Result<T> {
    // SQLite has threads of its own, and long computations leave the workers by `block_in_place`.
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    // An unoptimised build copies each nested future onto the stack. Unused stack takes no memory.
    builder.thread_stack_size(8 << 20);
    let runtime = builder.worker_threads(2).max_blocking_threads(64).enable_all().build();
    runtime.map_err(Error::internal)?.block_on(work).map_err(|DaemonError(error)| error)
}

/// Takes the lock, asking whichever daemon holds it to stop. Fails if it is not free in time.
pub fn take_over(home: &Home) -> ctxmgr_core::Result<File> {
    let give_up = Instant::now() + TAKE_OVER_TIMEOUT;
    loop {
        match lock(home) {
            Err(error) if error.kind == ErrorKind::Conflict && Instant::now() < give_up => {
                let _ = Client::new(home.clone()).run(&Caller::default(), &Shutdown {});
            }
            outcome => return outcome,
        }
    }
}

fn lock(home: &Home) -> ctxmgr_core::Result<File> {
    let path = home.daemon_lock();
    let unusable = |error| Error::io("lock", &path, &error);
    let file = open_lock_file(&path).map_err(unusable)?;
    // Clients take the lock for an instant to see whether it is free.
    for _ in 0..10 {
        match file.try_lock() {
            Ok(()) => {
                // The lock holds all the same, and only messages about the daemon suffer.
                if let Err(error) = Holder::note(home, &file) {
                    eprintln!("ctxmgrd: cannot note this process in {}: {error}", path.display());
                }
                return Ok(file);
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
        }
    }
    let message = format!("a daemon is already running for {}", home.root().display());
    Err(Error::new(ErrorKind::Conflict, message, "`ctxmgr stop` stops it."))
}

/// Serves until the daemon stops. After an upgrade, it returns the program that is to carry on.
async fn serve(home: Home, program: Program) -> Result<Option<PathBuf>> {
    let terminated = termination().map_err(Error::internal)?;
    let app = App::open(home).await?;
    let mounts = containers::introduce(&app.services.home)?;
    erase::reapply(&app.services).await?;
    // The next start goes on with it, and capture does not depend on it.
    if let Err(error) = ingest::backfill(&app.services).await {
        app.services.report(&error);
    }
    let _ = fs::remove_file(app.services.home.start_failure());
    let requests = server::start(&app).await?;
    let mut following = tokio::spawn(queue::follow(app.clone()));
    let ops = &app.ops;
    let mut tasks = JoinSet::new();
    tasks.spawn(jobs::run(app.clone()));
    tasks.spawn(containers::follow_mounts(app.services.home.clone(), mounts));
    tasks.spawn(jobs::follow_bulk_work(app.clone()));
    tasks.spawn(backups::run(app.services.clone()));
    tasks.spawn(background::run_jobs(ops.background.clone()));
    tasks.spawn(background::read_histories(ops.background.clone()));
    tasks.spawn(wakeup::run(ops.wakeups.clone()));
    tasks.spawn(embeddings::run(ops.search.clone()));
    tasks.spawn(indexer::run(ops.search.clone()));
    tasks.spawn(team::watch::run(ops.team.clone()));
    tasks.spawn(sync::schedule::run(ops.sync.clone()));
    let learning = tokio::spawn(learning::run(ops.learner.clone()));
    tracing::info!(version = VERSION, http = app.ops.sign_ins.url.get(), "listening");
    platform::announce_ready();

    tokio::pin!(terminated);
    let (mut successor, mut is_displaced) = (None, false);
    tokio::select! {
        () = &mut terminated => {}
        upgraded = program.replaced() => successor = Some(upgraded),
        () = app.services.stopping.cancelled() => {}
        () = app.services.store.file_is_displaced() => is_displaced = true,
        // Running on without reading the queue would lose events in silence.
        ended = &mut following => {
            return Err(Error::internal(format!("the queue reader ended: {ended:?}")).into());
        }
    }
    app.services.stopping.cancel();
    // It ends at once, and takes a running agent with it.
    let _ = learning.await;
    let _ = tokio::time::timeout(REQUEST_GRACE, requests.wait()).await;
    app.services.queue.catch_up(QUEUE_GRACE).await;
    following.abort();
    tasks.abort_all();
    if app.services.store.check_file().is_ok()
        && let Err(error) = backups::make_if_due(&app.services).await
    {
        app.services.report(&error);
    }
    if let Err(error) = app.services.store.rescue(&app.services.home).await {
        app.services.report(&error);
    }
    if is_displaced && app.services.home.root().exists() {
        // A new process opens whatever is in the database's place now.
        successor = Some(autostart::sibling("ctxmgrd"));
    }
    if let Err(error) = app.services.store.close().await {
        app.services.report(&error);
    }
    tracing::info!("stopped");
    // A signal that came while draining means stop, not carry on.
    if successor.is_some() && tokio::time::timeout(Duration::ZERO, terminated).await.is_ok() {
        return Ok(None);
    }
    Ok(successor)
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
