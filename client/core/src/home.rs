use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind, Result, platform};

/// The folder that holds everything ContextManager stores.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub const LEARNING_SCRATCH: &str = "contextmanager-learning";

    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    /// `CONTEXTMANAGER_HOME`, or `.contextmanager` in the user's home folder.
    pub fn from_env() -> Result<Self> {
        let chosen = std::env::var_os("CONTEXTMANAGER_HOME").filter(|path| !path.is_empty());
        let root =
            chosen.map(PathBuf::from).or_else(|| Some(Self::user()?.join(".contextmanager")));
        let root = root.ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                "this user has no home folder",
                "Set CONTEXTMANAGER_HOME.",
            )
        })?;
        std::path::absolute(&root).map(Self).map_err(|error| Error::io("locate", &root, &error))
    }

    /// The user's own home folder.
    pub fn user() -> Option<PathBuf> {
        directories::BaseDirs::new().map(|dirs| dirs.home_dir().to_owned())
    }

    /// Creates the folder if needed and closes it to other users.
    pub fn ensure(&self) -> Result<()> {
        platform::ensure_private_dir(&self.0).map_err(|error| Error::io("use", &self.0, &error))
    }

    /// Replaces a file in one step, readable by the owner only.
    pub fn write_file(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        let write = || {
            let folder = path.parent().unwrap_or(Path::new("."));
            platform::create_private_dirs(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(content.as_ref())?;
            file.persist(path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error| Error::io("write", path, &error))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("contextmanager.db")
    }

    pub fn backups(&self) -> PathBuf {
        self.0.join("backups")
    }

    /// Held while a backup is made or edited.
    pub fn backup_lock(&self) -> PathBuf {
        self.0.join(".backup-lock")
    }

    /// Databases that were set aside, each in a folder of its own.
    pub fn damaged(&self) -> PathBuf {
        self.0.join("damaged")
    }

    pub fn service(&self) -> PathBuf {
        self.0.join("service.json")
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn token(&self) -> PathBuf {
        self.0.join("token")
    }

    /// Digests of the cookies that are signed in to the dashboard.
    pub fn browsers(&self) -> PathBuf {
        self.0.join("browsers.json")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("logs").join("ctxmgrd.log")
    }

    pub fn queue(&self) -> PathBuf {
        self.0.join("hook-queue.jsonl")
    }

    pub fn queue_lock(&self) -> PathBuf {
        self.0.join(".queue-lock")
    }

    pub fn queue_offset(&self) -> PathBuf {
        self.0.join(".queue-offset")
    }

    /// Held by the daemon for life.
    pub fn daemon_lock(&self) -> PathBuf {
        self.0.join(".daemon-lock")
    }

    /// Held by whoever starts a daemon, so that many clients start one.
    pub fn start_lock(&self) -> PathBuf {
        self.0.join(".start-lock")
    }

    /// Why the last daemon could not start; absent after a good start.
    pub fn start_failure(&self) -> PathBuf {
        self.0.join("start-failure.json")
    }

    /// Hashes of what was forgotten.
    pub fn tombstones(&self) -> PathBuf {
        self.0.join("tombstones.jsonl")
    }

    /// Exists while an agent's program is asked as a model. Gemini CLI names a folder after it.
    pub fn learning_scratch(&self) -> PathBuf {
        self.0.join(Self::LEARNING_SCRATCH)
    }

    pub fn plugin_sessions(&self) -> PathBuf {
        self.0.join("plugin-sessions")
    }

    pub fn project_caches(&self) -> PathBuf {
        self.0.join("projects")
    }
}
