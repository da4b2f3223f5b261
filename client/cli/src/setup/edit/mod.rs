//! Changes to files that belong to the user, and taking them back.

mod file;
pub mod hooks;
mod json;
pub mod ledger;
pub mod plugins;
mod toml;

use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::install::Mechanism;
use ctxmgr_core::{Error, ErrorKind, Home, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::folder;
use ledger::Record;

const BOM: &str = "\u{feff}";

/// The error completes "The file …".
pub type Parsed<T> = std::result::Result<T, String>;

/// What in a file is ours.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    ProjectHooks,
    PluginKeys,
    PluginTables,
    PluginLocations,
}

impl Part {
    /// In the host's settings file.
    pub fn of(host: &Host) -> Self {
        match host.install.mechanism {
            Mechanism::Setting => Self::PluginLocations,
            _ if host.install.settings.ends_with(".toml") => Self::PluginTables,
            _ => Self::PluginKeys,
        }
    }

    fn strip(self, text: &str) -> Parsed<String> {
        match self {
            Self::ProjectHooks => hooks::strip(text),
            Self::PluginKeys => plugins::graft(text, "{}"),
            Self::PluginTables => toml::strip(text),
            Self::PluginLocations => plugins::set_locations(text, &[]),
        }
    }
}

/// A file as it was when it was opened, known to parse.
pub struct UserFile {
    host: &'static Host,
    part: Part,
    pub path: PathBuf,
    text: Option<String>,
    permissions: Option<Permissions>,
    existing_folder: PathBuf,
    pub value: Value,
}

impl UserFile {
    pub fn open(host: &'static Host, part: Part, path: &Path) -> Result<Self> {
        let path = file::target(path);
        let text = file::read(&path)?.map(String::from_utf8).transpose();
        let text = text.map_err(|_| left_alone(&path, "is not saved as UTF-8"))?;
        let parse = if part == Part::PluginTables { toml::value } else { json::value };
        let value = parse(text.as_deref().unwrap_or_default());
        Ok(Self {
            value: value.map_err(|why| left_alone(&path, &why))?,
            permissions: fs::metadata(&path).ok().map(|file| file.permissions()),
            existing_folder: path.ancestors().find(|up| up.is_dir()).unwrap_or(&path).into(),
            host,
            part,
            path,
            text,
        })
    }

    pub fn reopened(&self) -> Result<Self> {
        Self::open(self.host, self.part, &self.path)
    }

    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    /// The text after `change`, if that differs.
    pub fn changed(&self, change: impl FnOnce(&str) -> Parsed<String>) -> Result<Option<String>> {
        let text = self.text.as_deref().unwrap_or_default();
        let changed = change(text).map_err(|why| left_alone(&self.path, &why))?;
        if changed == text {
            return Ok(None);
        }
        self.check_writable().map(|()| Some(changed))
    }

    pub fn check_writable(&self) -> Result<()> {
        match &self.permissions {
            Some(mode) if mode.readonly() => Err(left_alone(&self.path, "is read-only")),
            _ => Ok(()),
        }
    }

    fn stripped(&self, text: &str) -> Result<String> {
        self.part.strip(text).map_err(|why| left_alone(&self.path, &why))
    }

    pub fn has_our_part(&self) -> bool {
        self.text.as_ref().is_some_and(|text| self.stripped(text).is_ok_and(|rest| rest != *text))
    }

    /// What uninstalling would leave.
    fn original(&self, record: Option<&Record>) -> Result<Option<String>> {
        let Some(text) = &self.text else { return Ok(None) };
        Ok(match record {
            Some(record) => record.original(self.stripped(text)?),
            // Hooks that came with the repository are the team's.
            None if self.part == Part::ProjectHooks => Some(text.clone()),
            None => Some(self.stripped(text)?),
        })
    }

    /// Replaces the file, having noted how to give it back.
    pub fn save(&self, home: &Home, text: &str) -> Result<()> {
        let mut records = ledger::read(home)?;
        let record = records.remove(&self.path);
        let original = self.original(record.as_ref())?;
        // A folder that was made for another file of ours goes with the last of them.
        let neighbours = records.iter().filter(|(path, _)| path.starts_with(&self.existing_folder));
        let folders = neighbours.map(|(_, neighbour)| &neighbour.existing_folder);
        let folder = folders.fold(&self.existing_folder, Ord::min);
        let record =
            record.unwrap_or_else(|| Record::new(self.host.name, self.part, folder.clone()));
        let record = record.leading_back(&self.stripped(text)?, original.as_deref());
        ledger::set(home, self.path.clone(), Some(record))?;
        self.put(Some(text))
    }

    /// The original if the user has not edited it since; otherwise theirs without our part.
    pub fn give_back(&self, home: &Home) -> Result<()> {
        let record = ledger::read(home)?.remove(&self.path);
        let original = self.original(record.as_ref())?;
        if original != self.text {
            self.check_writable()?;
        }
        self.put(original.as_deref())?;
        if let (Some(record), Some(folder)) = (record, self.path.parent()) {
            folder::prune(folder, &record.existing_folder);
        }
        ledger::set(home, self.path.clone(), None)
    }

    /// Runs commands of the host, which rewrite the file in their own style and drop its comments.
    /// Afterwards it is the user's text again, with the host's entries for our plugins.
    pub fn while_host_runs(&self, home: &Home, run: impl FnOnce() -> Result<()>) -> Result<()> {
        // It stays only if setup is interrupted, and may then be all that has the user's comments.
        let copy =
            Some(self.path.with_added_extension("before-ctxmgr")).filter(|copy| !copy.exists());
        if let (Some(text), Some(copy)) = (&self.text, &copy) {
            file::write(copy, text, self.permissions.as_ref())?;
        }
        let outcome = run();
        let rewritten = self.reopened()?.text;
        if let Some(rewritten) = rewritten.filter(|now| Some(now) != self.text.as_ref()) {
            let text = match (&self.text, self.part) {
                (None, _) => Ok(rewritten),
                (Some(text), Part::PluginTables) => Ok(toml::restyle(text, &rewritten)),
                (Some(text), _) => plugins::graft(text, &rewritten),
            };
            self.save(home, &text.map_err(|why| left_alone(&self.path, &why))?)?;
        }
        let _ = copy.map(fs::remove_file);
        outcome
    }

    fn put(&self, text: Option<&str>) -> Result<()> {
        let path = &self.path;
        match text {
            _ if file::read(path)?.as_deref() == text.map(str::as_bytes) => {
                let current = fs::metadata(path).ok().map(|file| file.permissions());
                let changed = self.permissions.clone().filter(|had| Some(had) != current.as_ref());
                let restored = changed.map_or(Ok(()), |had| fs::set_permissions(path, had));
                restored.map_err(|error| Error::io("set the permissions of", path, &error))
            }
            Some(text) => file::write(path, text, self.permissions.as_ref()),
            None => fs::remove_file(path).map_err(|error| Error::io("remove", path, &error)),
        }
    }
}

fn left_alone(path: &Path, why: &str) -> Error {
    let message = format!("{} {why}, so it was left alone", path.display());
    Error::new(ErrorKind::Config, message, "Put that right, then run this again.")
}
