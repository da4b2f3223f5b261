//! Edits files that belong to the user, in a way that can be undone.

mod file;
pub mod hooks;
mod json;
pub mod permissions;
pub mod plugins;
mod toml;
pub mod undo;

use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::install::Mechanism;
use ctxmgr_core::{Error, ErrorKind, Home, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{folder, script};
use undo::Record;

const BOM: &str = "\u{feff}";

/// The result of reading or editing a file's text. The error completes "The file …".
pub type Parsed<T> = std::result::Result<T, String>;

/// Which entries of a file are ours.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    ProjectHooks,
    PluginKeys,
    PluginTables,
    PluginLocations,
    /// The whole file, in the host's folder.
    Script,
    /// The whole file, in a project.
    ProjectScript,
}

impl Part {
    /// Returns the part that is ours in the host's settings file.
    pub fn of(host: &Host) -> Self {
        match host.install.mechanism {
            Mechanism::Setting => Self::PluginLocations,
            Mechanism::Script(_) => Self::Script,
            _ if host.install.settings.ends_with(".toml") => Self::PluginTables,
            _ => Self::PluginKeys,
        }
    }

    /// Returns the part that is ours in the file that `--hooks-only` writes.
    pub fn of_project(host: &Host) -> Self {
        if Self::of(host) == Self::Script { Self::ProjectScript } else { Self::ProjectHooks }
    }

    fn strip(self, text: &str) -> Parsed<String> {
        match self {
            Self::ProjectHooks => hooks::strip(text),
            Self::PluginKeys => plugins::copy_our_keys(text, "{}"),
            Self::Script | Self::ProjectScript => Ok(script::strip(text)),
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
    /// Reads a file, which may be missing. Fails if it cannot be read or parsed.
    pub fn open(host: &'static Host, part: Part, path: &Path) -> Result<Self> {
        let path = file::target(path);
        let text = file::read(&path)?.map(String::from_utf8).transpose();
        let text = text.map_err(|_| not_editable(&path, "is not saved as UTF-8"))?;
        let parse = match part {
            Part::PluginTables => toml::value,
            Part::Script | Part::ProjectScript => |_: &str| Ok(Value::Null),
            _ => json::value,
        };
        let value = parse(text.as_deref().unwrap_or_default());
        Ok(Self {
            value: value.map_err(|why| not_editable(&path, &why))?,
            permissions: fs::metadata(&path).ok().map(|file| file.permissions()),
            existing_folder: path.ancestors().find(|up| up.is_dir()).unwrap_or(&path).into(),
            host,
            part,
            path,
            text,
        })
    }

    /// Reads the file again.
    pub fn reopened(&self) -> Result<Self> {
        Self::open(self.host, self.part, &self.path)
    }

    /// Whether the file was there when it was opened.
    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    /// Returns the text after `change`, if that differs. Fails if it differs and the file is
    /// read-only.
    pub fn changed(&self, change: impl FnOnce(&str) -> Parsed<String>) -> Result<Option<String>> {
        let text = self.text.as_deref().unwrap_or_default();
        let changed = change(text).map_err(|why| not_editable(&self.path, &why))?;
        if changed == text {
            return Ok(None);
        }
        self.check_writable().map(|()| Some(changed))
    }

    /// Fails if the file is read-only.
    pub fn check_writable(&self) -> Result<()> {
        match &self.permissions {
            Some(mode) if mode.readonly() => Err(not_editable(&self.path, "is read-only")),
            _ => Ok(()),
        }
    }

    fn without_part(&self, text: &str) -> Result<String> {
        self.part.strip(text).map_err(|why| not_editable(&self.path, &why))
    }

    /// Also removes the permissions that setup gives. The user may have written the same, so only a
    /// record can tell whose they are.
    fn stripped(&self, text: &str) -> Result<String> {
        let rest = self.without_part(text)?;
        if self.part != Part::PluginKeys {
            return Ok(rest);
        }
        permissions::strip(self.host, &rest).map_err(|why| not_editable(&self.path, &why))
    }

    /// Whether the file has any entry of ours.
    pub fn has_our_part(&self) -> bool {
        self.text
            .as_ref()
            .is_some_and(|text| self.without_part(text).is_ok_and(|rest| rest != *text))
    }

    /// Returns what uninstalling would leave.
    fn original(&self, record: Option<&Record>) -> Result<Option<String>> {
        let Some(text) = &self.text else { return Ok(None) };
        Ok(match record {
            Some(record) => record.original(self.stripped(text)?),
            // Hooks that came with the repository are the team's.
            None if self.part == Part::of_project(self.host) => Some(text.clone()),
            None if self.part == Part::Script && self.has_our_part() => None,
            None => Some(self.without_part(text)?),
        })
    }

    /// Replaces the file, having recorded how to restore it.
    pub fn save(&self, home: &Home, text: &str) -> Result<()> {
        let mut records = undo::read(home)?;
        let record = records.remove(&self.path);
        let original = self.original(record.as_ref())?;
        let folder = undo::folder_before_setup(&records, &self.existing_folder);
        let record = record.unwrap_or_else(|| {
            let mut record = Record::new(self.host.name, Some(self.part), folder);
            record.chosen_folder = self.chosen_folder();
            record
        });
        let record = record.with_original(&self.stripped(text)?, original.as_deref());
        undo::set(home, self.path.clone(), Some(record))?;
        self.put(Some(text))
    }

    /// Returns what the host's commands have to be given to find this file, if it is their settings.
    fn chosen_folder(&self) -> Option<String> {
        let Mechanism::Marketplace(commands) = &self.host.install.mechanism else { return None };
        let value = std::env::var_os(commands.folder_variable).unwrap_or_default();
        value.into_string().ok().filter(|_| self.part == Part::of(self.host))
    }

    /// Restores the original if the user has not edited the file since. Otherwise it only removes
    /// our part.
    pub fn restore(&self, home: &Home) -> Result<()> {
        let record = undo::read(home)?.remove(&self.path);
        let original = self.original(record.as_ref())?;
        if original != self.text {
            self.check_writable()?;
        }
        self.put(original.as_deref())?;
        if let (Some(record), Some(folder)) = (record, self.path.parent()) {
            folder::prune(folder, &record.existing_folder);
        }
        undo::set(home, self.path.clone(), None)
    }

    /// Runs commands of the host, which rewrite the file in their own style and drop its comments.
    /// Afterwards it is the user's text again, with the host's entries for our plugins.
    pub fn keep_layout_during(&self, home: &Home, run: impl FnOnce() -> Result<()>) -> Result<()> {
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
                (Some(text), _) => plugins::copy_our_keys(text, &rewritten),
            };
            self.save(home, &text.map_err(|why| not_editable(&self.path, &why))?)?;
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

fn not_editable(path: &Path, why: &str) -> Error {
    let message = format!("{} {why}, so it was left alone", path.display());
    Error::new(ErrorKind::Config, message, "Put that right, then run this again.")
}
