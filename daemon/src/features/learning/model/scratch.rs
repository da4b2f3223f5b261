//! The folder in which an agent's program runs. The folder, the program's process tree and its
//! transcript all go when the call ends, however it ends.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Error, Home, platform, text};

use super::{Failure, Limits, Outcome};
use crate::features::learning::error;

/// An agent prints its statistics and warnings too, and Codex its whole list of models.
const OUTPUT_BYTES: u64 = 16 << 20;
const POLL: Duration = Duration::from_millis(25);

pub struct Scratch<'a> {
    home: &'a Home,
    limits: &'a Limits,
    deadline: Instant,
}

pub struct Ran {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        platform::kill_tree(&mut self.0);
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        clear(self.home);
    }
}

/// The program's own folder, apart from the files that we give it.
fn work_folder(home: &Home) -> PathBuf {
    home.learning_scratch().join(Home::LEARNING_SCRATCH)
}

/// A folder of an agent's, which a variable may have moved.
pub fn agent_folder(variable: &str, usual: &str) -> PathBuf {
    let moved = std::env::var_os(variable).filter(|path: &OsString| !path.is_empty());
    moved.map_or_else(|| Home::user().unwrap_or_default().join(usual), PathBuf::from)
}

/// Also removes what a daemon that was killed has left.
pub fn clear(home: &Home) {
    if !home.learning_scratch().exists() {
        return;
    }
    // Gemini CLI cannot run without a transcript, and needs its own home for the user's login.
    let gemini = agent_folder("GEMINI_CLI_HOME", "").join(".gemini");
    let own = platform::path_key(&real_path(&work_folder(home)));
    for kind in ["tmp", "history"] {
        for project in fs::read_dir(gemini.join(kind)).into_iter().flatten().flatten() {
            let root = fs::read_to_string(project.path().join(".project_root"));
            if root.is_ok_and(|root| platform::path_key(Path::new(root.trim())) == own) {
                let _ = fs::remove_dir_all(project.path());
            }
        }
    }
    let _ = fs::remove_dir_all(home.learning_scratch());
}

impl<'a> Scratch<'a> {
    /// The time-out covers everything that is run in it.
    pub fn new(home: &'a Home, limits: &'a Limits) -> Outcome<Self> {
        clear(home);
        let folder = work_folder(home);
        platform::create_private_dirs(&folder).map_err(|e| Error::io("create", &folder, &e))?;
        Ok(Self { home, limits, deadline: Instant::now() + limits.timeout })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.learning_scratch().join(name)
    }

    pub fn work_folder(&self) -> PathBuf {
        work_folder(self.home)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Outcome<PathBuf> {
        let path = self.home.learning_scratch().join(name);
        let folder = path.parent().map_or(Ok(()), platform::create_private_dirs);
        folder
            .and_then(|()| fs::write(&path, content))
            .map_err(|e| Error::io("write", &path, &e))?;
        Ok(path)
    }

    /// Output goes to files, because a program's own children would keep a pipe open.
    pub async fn run(&self, mut command: Command, input: &str) -> Outcome<Ran> {
        let stdin = self.write("stdin", input)?;
        let outputs = [self.path("stdout"), self.path("stderr")];
        command.current_dir(self.work_folder()).env("CONTEXTMANAGER_DISABLE", "1");
        platform::detach(&mut command);
        let mut start = || {
            command.stdin(File::open(&stdin)?).stdout(File::create(&outputs[0])?);
            command.stderr(File::create(&outputs[1])?).spawn()
        };
        let started = start();
        let unusable = |cause: io::Error| {
            let message = format!("cannot run {}: {cause}", command.get_program().display());
            error(message, "Check that it runs in a terminal.")
        };
        let mut child = Running(started.map_err(unusable)?);
        let status = loop {
            if outputs
                .iter()
                .any(|path| path.metadata().is_ok_and(|file| file.len() > OUTPUT_BYTES))
            {
                return Err(Failure::too_large());
            }
            match child.0.try_wait() {
                Ok(Some(status)) => break status,
                _ if Instant::now() > self.deadline => return Err(Failure::timed_out(self.limits)),
                _ => tokio::time::sleep(POLL).await,
            }
        };
        drop(child);
        let [stdout, stderr] = outputs.map(|path| read(&path));
        Ok(Ran { status, stdout, stderr })
    }
}

/// Empty if it is missing.
pub fn read(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(OUTPUT_BYTES).read_to_end(&mut bytes));
    text::decode(&bytes).into_owned()
}
