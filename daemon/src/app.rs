//! The state that all of the daemon's tasks share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use ctxmgr_core::settings::{self, Settings};
use ctxmgr_core::{Error, ErrorKind, Home};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::agents::courier::Courier;
use crate::fault::{Fault, Result};
use crate::forget::Tombstones;
use crate::indexing::Indexing;
use crate::learning::Learner;
use crate::meaning::Meaning;
use crate::recall::leases::Leases;
use crate::recall::spelling::Spelling;
use crate::sign_in::SignIns;
use crate::store::{Store, Tx};
use crate::team::Team;
use crate::{cache, queue};

pub struct App {
    pub home: Home,
    pub store: Store,
    pub queue: queue::Handle,
    pub leases: Leases,
    pub courier: Courier,
    pub learner: Learner,
    pub indexing: Indexing,
    pub meaning: Meaning,
    pub spelling: Spelling,
    pub started: Instant,
    /// The base URL, once the port is bound.
    pub http: std::sync::OnceLock<String>,
    pub stopping: CancellationToken,
    pub committed: Notify,
    /// The watch on the home saw something happen to the socket's file.
    pub socket_touched: Notify,
    /// Changes with every commit, and differs from an earlier daemon's.
    pub version: watch::Sender<u64>,
    pub sign_ins: SignIns,
    pub tombstones: Tombstones,
    pub team: Team,
    config: Mutex<Config>,
    last_error: Mutex<Option<Error>>,
}

#[derive(Default)]
struct Config {
    /// When the file was changed and how long it was.
    stamp: Option<(SystemTime, u64)>,
    settings: Arc<Settings>,
    /// The cached contexts were made with these settings.
    cached: bool,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl App {
    pub fn open(home: Home) -> Result<Self> {
        Ok(Self {
            store: Store::open(&home)?,
            tombstones: Tombstones::load(&home)?,
            sign_ins: SignIns::load(&home),
            version: watch::Sender::new(ctxmgr_core::time::now() as u64 * 1000),
            home,
            queue: queue::Handle::default(),
            leases: Leases::default(),
            courier: Courier::default(),
            learner: Learner::default(),
            indexing: Indexing::default(),
            meaning: Meaning::new(),
            spelling: Spelling::default(),
            team: Team::default(),
            started: Instant::now(),
            http: Default::default(),
            stopping: CancellationToken::new(),
            committed: Notify::new(),
            socket_touched: Notify::new(),
            config: Mutex::default(),
            last_error: Mutex::default(),
        })
    }

    /// Read again whenever the file has changed, so a new pattern covers the very next event.
    pub fn settings(&self) -> Arc<Settings> {
        let file = self.home.config().metadata().ok();
        let stamp = file.and_then(|file| Some((file.modified().ok()?, file.len())));
        let mut config = lock(&self.config);
        if config.stamp != stamp {
            let settings = Arc::new(settings::load(&self.home));
            for problem in &settings.problems {
                tracing::warn!("{}", settings.redactor.text(&problem.message));
            }
            *config = Config { stamp, settings, cached: false };
        }
        config.settings.clone()
    }

    pub async fn commit(&self, mut tx: Tx) -> Result<()> {
        tx.commit()?;
        self.publish(tx).await;
        Ok(())
    }

    /// Tells of a commit, and rewrites the cached contexts that it or the settings outdated.
    pub async fn publish(&self, mut tx: Tx) {
        self.committed.notify_one();
        self.version.send_modify(|version| *version += 1);
        let mut stale = std::mem::take(&mut tx.stale);
        if !stale.memories.is_empty() {
            self.indexing.wake();
            self.team.wake();
        }
        for (seq, text) in &stale.memories {
            self.meaning.outdate(*seq);
            self.spelling.learn(text);
        }
        stale.everything |= !std::mem::replace(&mut lock(&self.config).cached, true);
        if (stale.everything || !stale.projects.is_empty())
            && let Err(fault) = cache::refresh(self, &mut tx, &stale).await
        {
            self.report(&fault);
        }
    }

    pub fn caches_are_outdated(&self) -> bool {
        self.settings();
        !lock(&self.config).cached
    }

    /// Logs a fault of our own, once while it repeats, and shows it in the status.
    pub fn report(&self, Fault(error): &Fault) {
        if error.kind.is_refusal()
            || matches!(error.kind, ErrorKind::Unauthorized | ErrorKind::Forbidden)
            // Learning shows its own, which may quote a turn and so stay out of the log.
            || error.kind == ErrorKind::Model
        {
            return;
        }
        let error =
            Error { message: self.settings().redactor.text(&error.message), ..error.clone() };
        if lock(&self.last_error).replace(error.clone()).as_ref() != Some(&error) {
            tracing::error!(kind = %error.kind, "{}", error.message);
        }
    }

    pub fn last_error(&self) -> Option<Error> {
        lock(&self.last_error).clone()
    }
}
