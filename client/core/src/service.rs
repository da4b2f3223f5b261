//! `service.json`: how a home's daemon is started once a user service is installed for it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Home, Result, platform};

/// The description of an installed user service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub home: PathBuf,
    pub name: String,
    /// The `ctxmgrd` that the service runs.
    pub program: PathBuf,
    /// The unit or property list; Windows has no file.
    pub file: Option<PathBuf>,
    /// The command that has the manager start it; empty where there is no manager to ask.
    pub start: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

impl Installed {
    /// Reads the home's service, if it has one. A home that was copied, moved or mounted in a
    /// container has no service, whatever its file says.
    pub fn load(home: &Home) -> Option<Self> {
        let installed: Self = serde_json::from_slice(&fs::read(home.service()).ok()?).ok()?;
        let key = |path: &std::path::Path| path.canonicalize().ok().map(|p| platform::path_key(&p));
        let is_in_place = key(&installed.home) == key(home.root());
        (is_in_place && !crate::container::is_inside(home)).then_some(installed)
    }

    /// Writes this as the home's service.
    pub fn save(&self, home: &Home) -> Result<()> {
        let text = serde_json::to_string_pretty(self).map_err(crate::Error::internal)?;
        Home::write_file(&home.service(), text)
    }
}
