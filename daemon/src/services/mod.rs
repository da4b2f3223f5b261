//! What every feature is given: the store, the settings, the privacy gate and the error log.

mod queue;

use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use ctxmgr_core::event::Event;
use ctxmgr_core::redact::Redacted;
use ctxmgr_core::settings::{self, Settings};
use ctxmgr_core::{Error, ErrorKind, Home, private};
use tokio_util::sync::CancellationToken;

use crate::error::{DaemonError, Result};
use crate::policy::{Gate, Tombstones};
use crate::store::Store;
use crate::system::lock;
pub use queue::QueueSync;

/// The state that belongs to no one feature.
pub struct Services {
    pub home: Home,
    pub store: Store,
    pub queue: QueueSync,
    /// Only erasing uses these directly. Everything else asks the [gate](Self::gate).
    pub tombstones: Tombstones,
    pub started: Instant,
    /// This token is cancelled once the daemon begins to stop.
    pub stopping: CancellationToken,
    settings: Mutex<(Option<FileStamp>, Arc<Settings>)>,
    last_error: Mutex<Option<(Error, i64)>>,
}

/// When a file was changed, and how long it was.
type FileStamp = (SystemTime, u64);

impl Services {
    /// Opens the database of a home, migrating it if need be. Fails if the database or the
    /// tombstones cannot be read.
    pub async fn open(home: Home) -> Result<Self> {
        Ok(Self {
            store: Store::open(&home).await?,
            tombstones: Tombstones::load(&home)?,
            home,
            queue: QueueSync::default(),
            started: Instant::now(),
            stopping: CancellationToken::new(),
            settings: Mutex::default(),
            last_error: Mutex::default(),
        })
    }

    /// Returns the current settings. The file is read again whenever it has changed, so a new
    /// pattern covers the very next event. Until then the same `Arc` is returned.
    pub fn settings(&self) -> Arc<Settings> {
        let file = self.home.config().metadata().ok();
        let stamp = file.and_then(|file| Some((file.modified().ok()?, file.len())));
        let mut loaded = lock(&self.settings);
        if loaded.0 != stamp {
            let settings = Arc::new(settings::load(&self.home));
            for problem in &settings.problems {
                tracing::warn!("{}", settings.redactor.text(&problem.message));
            }
            *loaded = (stamp, settings);
        }
        loaded.1.clone()
    }

    /// Removes secrets and private text from an event. Fails if its session's private words cannot
    /// be read or noted.
    pub fn redact(&self, event: Event) -> Result<Redacted<Event>> {
        Ok(private::redact_event(&self.home, &self.settings().redactor, event)?)
    }

    /// Returns the privacy gate under the current settings.
    pub fn gate(&self) -> Gate<'_> {
        Gate::new(self.settings(), &self.tombstones)
    }

    /// Logs an error, once while it repeats, and shows it in the status. Errors that are the
    /// caller's, the learning model's or the sync remote's are ignored.
    pub fn report(&self, DaemonError(error): &DaemonError) {
        if error.kind.is_refusal()
            || matches!(error.kind, ErrorKind::Unauthorized | ErrorKind::Forbidden)
            // Learning shows its own, which may quote a turn and so stay out of the log.
            || error.kind == ErrorKind::Model
            // Sync shows its own until they are over.
            || error.kind == ErrorKind::Remote
        {
            return;
        }
        let error =
            Error { message: self.settings().redactor.text(&error.message), ..error.clone() };
        let before = lock(&self.last_error).replace((error.clone(), ctxmgr_core::time::now()));
        if before.is_none_or(|(before, _)| before != error) {
            tracing::error!(kind = %error.kind, "{}", error.message);
        }
    }

    /// Returns the last error that was reported.
    pub fn last_error(&self) -> Option<Error> {
        self.error_since(i64::MIN)
    }

    /// Returns the last error, if it was reported since a time.
    pub fn error_since(&self, since: i64) -> Option<Error> {
        lock(&self.last_error).clone().filter(|(_, at)| *at >= since).map(|(error, _)| error)
    }
}
