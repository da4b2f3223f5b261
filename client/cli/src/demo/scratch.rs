//! Keeps a demo's folder, environment and processes apart from the user's own.

use std::env;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Client, Error, ErrorKind, Home, Result, autostart, platform};

use super::sweep;

/// The time zone, and what Windows needs to start a program.
const KEPT_VARIABLES: [&str; 2] = ["TZ", "SYSTEMROOT"];

/// The temporary folder and the daemon of one demo.
pub struct Scratch {
    root: PathBuf,
    serves_http: bool,
    daemon: Option<Child>,
    sweeper: Option<Child>,
    /// `None` once the folder is removed.
    claim: Option<File>,
}

impl Scratch {
    /// Creates the folder. With `serves_http`, its daemon will serve the dashboard.
    pub fn create(serves_http: bool) -> Result<Self> {
        let parent = env::temp_dir();
        let unusable = |error| Error::io("make a folder in", &parent, &error);
        let folder = tempfile::Builder::new().prefix(sweep::PREFIX).tempdir().map_err(unusable)?;
        let root = real_path(folder.path());
        if root.to_str().is_none() {
            let message = format!("the path {} is not Unicode, as hooks need", root.display());
            return Err(Error::invalid(message, "Set TMPDIR to another folder."));
        }
        platform::ensure_private_dir(&root).map_err(unusable)?;
        let claim = Some(sweep::claim(&root).map_err(unusable)?);
        let _ = folder.keep();
        let mut scratch = Self { root, serves_http, daemon: None, sweeper: None, claim };
        platform::create_private_dirs(&scratch.user()).map_err(unusable)?;

        let mut sweeper = scratch.command("ctxmgr");
        sweeper.args(["demo", "--sweep-after"]).arg(&scratch.root);
        // Windows removes no folder that a process works in.
        sweeper.current_dir(real_path(&parent));
        scratch.sweeper = Some(in_background(sweeper)?);
        Ok(scratch)
    }

    /// Returns the demo's ContextManager home.
    pub fn home(&self) -> Home {
        sweep::home_in(&self.root)
    }

    /// Returns the made-up user's own folder.
    pub fn user(&self) -> PathBuf {
        self.root.join("dev")
    }

    /// Returns a client of the demo's daemon.
    pub fn client(&self) -> Client {
        Client::new(self.home())
    }

    /// Prepares one of our programs so that it finds no real home, terminal, agent, tmux or git.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(autostart::sibling(program));
        let kept = KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(kept).current_dir(self.user());
        command.envs(["HOME", "USERPROFILE", "TMPDIR", "TEMP"].map(|name| (name, self.user())));
        // Without any PATH, the system's default would be searched.
        command.env("PATH", self.root.join("no-programs"));
        command.env("CONTEXTMANAGER_HOME", self.home().root());
        command.env("CONTEXTMANAGER_MODEL_DIR", self.root.join("model"));
        command.env("CONTEXTMANAGER_HTTP", if self.serves_http { "127.0.0.1:0" } else { "off" });
        command.env("CONTEXTMANAGER_AUTOSTART", "0");
        // A busy machine must show the same day.
        command.env("CONTEXTMANAGER_HOOK_WAIT_MS", "30000");
        // Ctrl-C is for the demo alone, which ends the others in order.
        platform::detach(&mut command);
        command
    }

    /// Starts the demo's daemon.
    pub fn start_daemon(&mut self) -> Result<()> {
        self.daemon = Some(in_background(self.command("ctxmgrd"))?);
        Ok(())
    }

    /// Fails if the daemon has exited.
    pub fn check_daemon(&mut self) -> Result<()> {
        let Some(Ok(Some(status))) = self.daemon.as_mut().map(Child::try_wait) else {
            return Ok(());
        };
        Err(autostart::last_failure(&self.home()).unwrap_or_else(|| {
            let message = format!("the demo's daemon ended ({status})");
            Error::new(ErrorKind::DaemonDown, message, "Run `ctxmgr doctor`.")
        }))
    }

    /// Stops the demo's processes and deletes its folder.
    pub fn remove(&mut self) -> Result<()> {
        let Some(_claim) = self.claim.take() else { return Ok(()) };
        // Its data is about to go, so there is nothing to drain.
        end(self.daemon.take());
        let removed = sweep::stop_and_remove(&self.root);
        end(self.sweeper.take());
        removed
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.remove();
    }
}

fn in_background(mut command: Command) -> Result<Child> {
    let started = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    started.map_err(|error| cannot_run(&command, &error))
}

/// Makes the error for a program that could not be run.
pub fn cannot_run(command: &Command, error: &std::io::Error) -> Error {
    let message = format!("cannot run {}: {error}", command.get_program().display());
    Error::new(ErrorKind::Config, message, "Install all three programs in one folder.")
}

fn end(process: Option<Child>) {
    if let Some(mut process) = process {
        let _ = process.kill();
        let _ = process.wait();
    }
}
