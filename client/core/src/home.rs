//! Names the files in the folder where ContextManager stores everything.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind, Result, platform};

/// The folder that holds everything ContextManager stores.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The name of [`Self::learning_scratch`] starts with this.
    pub const LEARNING_SCRATCH: &str = "contextmanager-learning";

    /// Uses `root` as the home, without creating it.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    /// Uses `CONTEXTMANAGER_HOME`, or `.contextmanager` in the user's home folder.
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

    /// Returns the user's own home folder.
    pub fn user() -> Option<PathBuf> {
        directories::BaseDirs::new().map(|dirs| dirs.home_dir().to_owned())
    }

    /// Returns a path with the user's home in the place of a leading `~`.
    pub fn expand(path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let in_home = path.strip_prefix("~").ok().and_then(|below| Some(Self::user()?.join(below)));
        in_home.unwrap_or_else(|| path.into())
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

    /// Returns the home folder itself.
    pub fn root(&self) -> &Path {
        &self.0
    }

    /// Returns the path of the SQLite database.
    pub fn database(&self) -> PathBuf {
        self.0.join("contextmanager.db")
    }

    /// Returns the folder of backups.
    pub fn backups(&self) -> PathBuf {
        self.0.join("backups")
    }

    /// Returns the file that is locked while a backup is made or edited.
    pub fn backup_lock(&self) -> PathBuf {
        self.0.join(".backup-lock")
    }

    /// Returns the folder of databases that were set aside, each in a folder of its own.
    pub fn damaged(&self) -> PathBuf {
        self.0.join("damaged")
    }

    /// Returns the file that describes the installed service.
    pub fn service(&self) -> PathBuf {
        self.0.join("service.json")
    }

    /// Returns the settings file.
    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// Returns the file with the HTTP API's token.
    pub fn token(&self) -> PathBuf {
        self.0.join("token")
    }

    /// Returns the file with the digests of the dashboard's signed-in cookies.
    pub fn browsers(&self) -> PathBuf {
        self.0.join("browsers.json")
    }

    /// Returns the daemon's current log file.
    pub fn log(&self) -> PathBuf {
        self.0.join("logs").join("ctxmgrd.log")
    }

    /// Returns the file that takes events and saves while the daemon cannot.
    pub fn queue(&self) -> PathBuf {
        self.0.join("hook-queue.jsonl")
    }

    /// Returns the file that is locked to append to the queue or rotate it.
    pub fn queue_lock(&self) -> PathBuf {
        self.0.join(".queue-lock")
    }

    /// Returns the file that says how far the queue has been read.
    pub fn queue_offset(&self) -> PathBuf {
        self.0.join(".queue-offset")
    }

    /// Returns the file that the daemon keeps locked for as long as it runs.
    pub fn daemon_lock(&self) -> PathBuf {
        self.0.join(".daemon-lock")
    }

    /// Returns the file that says where the daemon with that lock runs.
    pub fn daemon_note(&self) -> PathBuf {
        self.0.join(".daemon-lock.json")
    }

    /// Returns the folder with what containers and their machine tell each other.
    pub fn containers(&self) -> PathBuf {
        self.0.join("containers")
    }

    /// Returns the folder for what setup writes. Those files name programs and agents' folders, so
    /// a container keeps its own.
    pub fn installation(&self) -> PathBuf {
        let own = crate::container::View::own(self).and_then(|_| directories::BaseDirs::new());
        own.map_or_else(|| self.0.clone(), |dirs| dirs.data_dir().join("contextmanager"))
    }

    /// Returns the file that is locked to start a daemon, so that many clients start one.
    pub fn start_lock(&self) -> PathBuf {
        self.0.join(".start-lock")
    }

    /// Returns the file that says why the last daemon could not start. A good start deletes it.
    pub fn start_failure(&self) -> PathBuf {
        self.0.join("start-failure.json")
    }

    /// Returns the file with the hashes of what was forgotten.
    pub fn tombstones(&self) -> PathBuf {
        self.0.join("tombstones.jsonl")
    }

    /// Returns the folder with the key, the state and the git repository of sync.
    pub fn sync(&self) -> PathBuf {
        self.0.join("sync")
    }

    /// Returns the folder in which an agent's program runs as a model. Gemini CLI names a folder
    /// after it.
    pub fn learning_scratch(&self) -> PathBuf {
        self.0.join(Self::LEARNING_SCRATCH)
    }

    /// Returns the folder in which the shim keeps its state between runs.
    pub fn plugin_sessions(&self) -> PathBuf {
        self.0.join("plugin-sessions")
    }

    /// Returns the folder with the hashes of what sessions' private spans said.
    pub fn private_words(&self) -> PathBuf {
        self.0.join("private-words")
    }

    /// Returns the folder with each project's cached context.
    pub fn project_caches(&self) -> PathBuf {
        self.0.join("projects")
    }
}

#[test]
fn only_a_whole_leading_tilde_is_the_users_home() {
    let user = Home::user().unwrap();
    assert_eq!(["~", "~/notes/a.md"].map(Home::expand), [user.clone(), user.join("notes/a.md")]);
    for path in ["~other/notes", "notes/~/a.md", "/notes", ""] {
        assert_eq!(Home::expand(path), Path::new(path));
    }
}
