//! Looks for other tools' data where they usually keep it.

use std::env;
use std::path::{Path, PathBuf};

use ctxmgr_core::Home;
use ctxmgr_core::recovery::entries;
use ctxmgr_core::repository::{Repository, real_path};
use serde::Serialize;

use super::{auto_memory, claude_mem, contextmanager, session_copilot};
use crate::setup;

/// The name of claude-mem's variable, and of its setting.
const CLAUDE_MEM_FOLDER: &str = "CLAUDE_MEM_DATA_DIR";

/// Another tool's data that was found on this machine.
#[derive(Serialize)]
pub struct Source {
    pub tool: &'static str,
    pub path: String,
}

/// Returns the data that could be imported.
pub fn find(home: &Home) -> Vec<Source> {
    let variable = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let user = |path: &str| Home::user().map(|home| home.join(path));
    let mut found: Vec<Source> = Vec::new();
    let mut look = |tool, fits: fn(&Path) -> bool, places: Vec<Option<PathBuf>>| {
        for place in places.into_iter().flatten().filter(|place| place.exists() && fits(place)) {
            let path = real_path(&place).display().to_string();
            if found.iter().all(|source| source.path != path) {
                found.push(Source { tool, path });
            }
        }
    };

    // A remote window has `data/Machine` for its settings and `data/User` for this.
    let editors = setup::config_folders_of("vscode").into_iter();
    let stores = editors.flat_map(|own| entries(&own.with_file_name("User").join("globalStorage")));
    let stores =
        stores.filter(|store| store.extension().is_some_and(|end| end == "context-manager"));
    let mut places: Vec<_> = stores.map(Some).collect();
    places.push(variable("CONTEXTMANAGER_STORAGE_DIR"));
    places.push(Some(home.root().join(contextmanager::REGISTRY)));
    places.push(user(".contextmanager").map(|old| old.join(contextmanager::REGISTRY)));
    look("ContextManager 2", contextmanager::fits, places);

    let top =
        Repository::around(Path::new(".")).map(|top| top.worktree.join(session_copilot::STORE));
    let here = Some(PathBuf::from(session_copilot::STORE));
    let places = vec![variable("COPILOT_STORE_PATH"), here, top, user(session_copilot::STORE)];
    look("Session Copilot", session_copilot::fits, places);

    look(
        "claude-mem",
        claude_mem::fits,
        vec![variable(CLAUDE_MEM_FOLDER), claude_mem_setting(), user(".claude-mem")],
    );

    let homes = setup::config_folders_of("claude-code").into_iter();
    look(
        "Claude Code's auto memory",
        auto_memory::fits,
        homes.map(|home| Some(home.join("projects"))).collect(),
    );
    found
}

/// Returns the folder that claude-mem's settings name. Its older versions keep them under `env`.
fn claude_mem_setting() -> Option<PathBuf> {
    let home = Home::user()?;
    let bytes = std::fs::read(home.join(".claude-mem/settings.json")).ok()?;
    let settings = ctxmgr_core::text::parse_json(&bytes).ok()?;
    let folder = settings.get("env").unwrap_or(&settings)[CLAUDE_MEM_FOLDER].as_str()?;
    Some(home.join(Home::expand(folder)))
}
