//! The files in the home's `sync` folder. They are outside the database, so a restore leaves them.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use ctxmgr_core::api::{GitEnvironment, SyncStatus};
use ctxmgr_core::{Error, ErrorKind, Home, Result, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::key::Key;

/// Where this machine syncs to, and under which name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remote {
    /// This is `None` while sync is off.
    pub url: Option<String>,
    /// The random name of this machine's ref.
    pub machine: String,
    pub environment: GitEnvironment,
    /// The ids of the tombstones that the remote had when this machine first joined.
    pub earlier: BTreeSet<String>,
}

/// The folder.
pub struct Files(PathBuf);

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(text::decode(&bytes).into_owned())),
        Err(error) if error.kind() == NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path, &error)),
    }
}

fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let Some(text) = read(path)? else { return Ok(T::default()) };
    serde_json::from_str(&text).map_err(|error| {
        let message = format!("{} is damaged: {error}", path.display());
        Error::new(ErrorKind::Config, message, "Delete it, and run `ctxmgr sync init URL` again.")
    })
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    Home::write_file(path, serde_json::to_vec_pretty(value).map_err(Error::internal)?)
}

impl Files {
    /// Names a home's folder, which need not exist.
    pub fn of(home: &Home) -> Self {
        Self(home.sync())
    }

    /// Returns the remote, which has no address if sync has never been on.
    pub fn remote(&self) -> Result<Remote> {
        read_json(&self.0.join("remote.json"))
    }

    /// Replaces the remote.
    pub fn save_remote(&self, remote: &Remote) -> Result<()> {
        write_json(&self.0.join("remote.json"), remote)
    }

    /// Returns the status after the last attempt.
    pub fn status(&self) -> Result<SyncStatus> {
        read_json(&self.0.join("status.json"))
    }

    /// Replaces the status.
    pub fn save_status(&self, status: &SyncStatus) -> Result<()> {
        write_json(&self.0.join("status.json"), status)
    }

    /// Returns the key, if this machine has one. Fails if its file holds something else.
    pub fn key(&self) -> Result<Option<Key>> {
        let path = self.0.join("key");
        let damaged = |_| {
            let hint = "Run `ctxmgr sync init URL --key-file FILE` with another machine's key.";
            Error::new(ErrorKind::Config, format!("{} is damaged", path.display()), hint)
        };
        read(&path)?.map(|text| Key::parse(&text).map_err(damaged)).transpose()
    }

    /// Replaces the key.
    pub fn save_key(&self, key: &Key) -> Result<()> {
        Home::write_file(&self.0.join("key"), key.text() + "\n")
    }

    /// Returns the folder of the git repository, which is only a cache of the remote.
    pub fn mirror(&self) -> PathBuf {
        self.0.join("mirror.git")
    }

    /// Deletes the git repository.
    pub fn discard_mirror(&self) -> Result<()> {
        match fs::remove_dir_all(self.mirror()) {
            Err(error) if error.kind() != NotFound => {
                Err(Error::io("remove", &self.mirror(), &error))
            }
            _ => Ok(()),
        }
    }
}
