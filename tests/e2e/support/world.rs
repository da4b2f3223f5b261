//! The folders and environment of one test, and the programs run in them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Mutex;

use ctxmgr_core::Home;
use ctxmgr_core::repository::real_path;
use serde_json::Value;
use tempfile::TempDir;

use super::{CTXMGR, CTXMGRD, HOOK, McpClient, Run, json_lines, wait_until};

/// What the programs see of the real environment. Those of Windows need more to run at all.
const INHERITED: &[&str] =
    if cfg!(windows) { &["PATH", "PATHEXT", "SystemRoot", "TEMP", "TMP"] } else { &["PATH"] };

pub struct World {
    root: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    programs: Option<PathBuf>,
    pub(super) daemons: Mutex<Vec<Child>>,
    _folder: TempDir,
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl World {
    /// No daemon runs, and no client starts one.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("cm-").tempdir().unwrap();
        let root = real_path(folder.path());
        let world = Self {
            root: root.clone(),
            variables: INHERITED
                .iter()
                .filter_map(|name| Some((name.into(), std::env::var_os(name)?)))
                .collect(),
            programs: std::env::var_os("CONTEXTMANAGER_TEST_PROGRAMS")
                .map(|folder| std::path::absolute(folder).unwrap()),
            daemons: Mutex::default(),
            _folder: folder,
        };
        let user = world.folder("user");
        world
            .with_env("HOME", user)
            .with_env("GIT_CONFIG_NOSYSTEM", "1")
            .with_env("CONTEXTMANAGER_HOME", root.join("cm"))
            .with_env("CONTEXTMANAGER_HTTP", "127.0.0.1:0")
            .with_env("CONTEXTMANAGER_AUTOSTART", "0")
    }

    /// A world whose daemon already answers.
    pub fn running() -> Self {
        let world = Self::new();
        world.start_daemon();
        world
    }

    /// A running world whose daemon waits for git and the model, however busy the machine is.
    pub fn unhurried() -> Self {
        let world = Self::new().with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
        world.start_daemon();
        world
    }

    /// Sets a variable for every program run from now on.
    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.into(), value.as_ref().to_owned());
        self
    }

    pub fn with_autostart(mut self) -> Self {
        self.variables.remove(OsStr::new("CONTEXTMANAGER_AUTOSTART"));
        self
    }

    pub fn with_programs_in(mut self, folder: PathBuf) -> Self {
        self.programs = Some(folder);
        self
    }

    /// Our three programs are the built ones, unless this world or `CONTEXTMANAGER_TEST_PROGRAMS`
    /// names a folder.
    pub fn program(&self, name: impl AsRef<OsStr>) -> PathBuf {
        let path = Path::new(&name);
        let is_ours = [CTXMGR, CTXMGRD, HOOK].map(Path::new).contains(&path);
        match (&self.programs, path.file_name()) {
            (Some(folder), Some(file)) if is_ours => folder.join(file),
            _ => path.to_owned(),
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Creates a plain folder.
    pub fn folder(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(&path).unwrap();
        path
    }

    /// Creates a file and the folders above it.
    pub fn file(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// `HOME`, where programs run unless told otherwise.
    pub fn user_home(&self) -> PathBuf {
        self.path("user")
    }

    /// `CONTEXTMANAGER_HOME`, which does not exist until something creates it.
    pub fn home(&self) -> Home {
        Home::at(&self.variables[OsStr::new("CONTEXTMANAGER_HOME")])
    }

    pub fn write_config(&self, content: impl AsRef<[u8]>) {
        Home::write_file(&self.home().config(), content).unwrap();
    }

    /// For tests of how a tool's output is read, most of which would not be stored otherwise.
    pub fn keep_all_output(&self) {
        self.write_config("[capture]\ntoolOutput = 'all'");
    }

    /// A command that sees nothing of the real environment but [`INHERITED`].
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(self.program(program));
        command.env_clear().envs(&self.variables).current_dir(self.user_home());
        command
    }

    pub fn ctxmgr(&self, args: &[&str]) -> Run {
        Run::new(self.command(CTXMGR)).args(args)
    }

    pub fn hook(&self, host: &str, event: &str) -> Run {
        Run::new(self.command(HOOK)).args([host, event])
    }

    /// An initialised `ctxmgr mcp` that works in `folder`.
    pub fn mcp(&self, folder: &Path) -> McpClient {
        McpClient::connect(self.ctxmgr(&["mcp"]).dir(folder))
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.ctxmgr(&["status", "--json"]).json()
    }

    #[track_caller]
    pub fn wait_until_drained(&self) {
        wait_until("an empty backlog", || self.status()["backlog"] == 0);
    }

    #[track_caller]
    pub fn export(&self) -> Vec<Value> {
        json_lines(&self.ctxmgr(&["export"]).ok())
    }

    /// The exported records of one kind.
    #[track_caller]
    pub fn records(&self, kind: &str) -> Vec<Value> {
        self.export().into_iter().filter(|record| record["kind"] == kind).collect()
    }

    /// The files under `CONTEXTMANAGER_HOME` that hold these bytes, in any letter case.
    pub fn files_containing(&self, needle: impl AsRef<[u8]>) -> Vec<PathBuf> {
        let needle = needle.as_ref();
        let is_needle = |bytes: &[u8]| bytes.eq_ignore_ascii_case(needle);
        let mut found = Vec::new();
        let mut waiting = vec![self.home().root().to_owned()];
        while let Some(path) = waiting.pop() {
            if let Ok(entries) = fs::read_dir(&path) {
                waiting.extend(entries.flatten().map(|entry| entry.path()));
            } else if fs::read(&path).is_ok_and(|b| b.windows(needle.len()).any(is_needle)) {
                found.push(path);
            }
        }
        found
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.end_daemons();
    }
}
