//! Starts the daemon from a client.

use std::io::ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::service::Installed;
use crate::{Client, Error, ErrorKind, Home, Result, platform, queue};

/// How long hooks leave a daemon alone that has just failed to start.
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// The daemon outlives the session that starts it, so it is given none of that session's keys.
const KEPT_VARIABLES: [&str; 14] = [
    "HOME",
    // An agent finds its login in the macOS Keychain by the user's name.
    "USER",
    "LOGNAME",
    "PATH",
    // Sync logs in to its remote through the user's SSH agent.
    "SSH_AUTH_SOCK",
    "LANG",
    "TZ",
    "TMPDIR",
    "TEMP",
    "TMP",
    "SYSTEMROOT",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
];

/// Tells whether clients may start the daemon, which `CONTEXTMANAGER_AUTOSTART` can forbid.
pub fn enabled() -> bool {
    env::var_os("CONTEXTMANAGER_AUTOSTART").is_none_or(|value| value != "0")
}

/// Returns the path of one of our programs, which are installed side by side.
pub fn sibling(name: &str) -> PathBuf {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::current_exe().map_or_else(|_| file.clone().into(), |own| own.with_file_name(&file))
}

/// Returns why the last daemon could not start. On a full or read-only disk it could not note that
/// either.
pub fn last_failure(home: &Home) -> Option<Error> {
    let noted = || serde_json::from_slice(&fs::read(home.start_failure()).ok()?).ok();
    unwritable(home).or_else(noted)
}

fn unwritable(home: &Home) -> Option<Error> {
    let error =
        tempfile::tempfile_in(home.root()).and_then(|mut file| file.write_all(b"\n")).err()?;
    matches!(error.kind(), StorageFull | QuotaExceeded | ReadOnlyFilesystem)
        .then(|| Error::io("write in", home.root(), &error))
}

/// Starts the daemon without waiting for it, unless another client is doing so.
pub fn in_background(home: &Home) -> Result<()> {
    let failed_at = fs::metadata(home.start_failure()).and_then(|file| file.modified());
    if failed_at.is_ok_and(|at| at.elapsed().is_ok_and(|since| since < RETRY_AFTER)) {
        return Ok(());
    }
    spawn(home).map(drop)
}

/// Returns once a daemon listens, starting one if needed, or says why none could start.
pub fn start(home: &Home, timeout: Duration) -> Result<()> {
    let give_up = Instant::now() + timeout;
    let mut child: Option<Child> = None;
    let outcome = loop {
        if Client::new(home.clone()).is_listening() {
            break Ok(());
        }
        let exited = child.as_mut().map(|child| !matches!(child.try_wait(), Ok(None)));
        if let Some(failure) = (exited == Some(true)).then(|| last_failure(home)).flatten() {
            break Err(failure);
        }
        if Instant::now() > give_up {
            let message = format!("the daemon did not start within {} s", timeout.as_secs());
            break Err(Error::new(ErrorKind::DaemonDown, message, "Run `ctxmgrd` to see why."));
        }
        // A daemon that is still draining makes ours exit without a failure.
        if exited != Some(false) {
            child = spawn(home)?;
        }
        thread::sleep(Duration::from_millis(5));
    };
    if let Some(mut child) = child {
        // A long-lived proxy would otherwise collect zombies.
        thread::spawn(move || child.wait());
    }
    outcome
}

fn spawn(home: &Home) -> Result<Option<Child>> {
    home.ensure()?;
    let lock = queue::open_lock_file(&home.start_lock())
        .map_err(|error| Error::io("open", &home.start_lock(), &error))?;
    if lock.try_lock().is_err() {
        return Ok(None);
    }
    let kept = env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_uppercase();
        KEPT_VARIABLES.contains(&&*name)
            || ["CONTEXTMANAGER_", "XDG_"].iter().any(|prefix| name.starts_with(prefix))
    });
    let program = sibling("ctxmgrd");
    let mut command = Command::new(&program);
    command.env_clear().envs(kept).env("CONTEXTMANAGER_HOME", home.root());
    if let Some(service) = Installed::load(home) {
        // That process asks the manager and stands in if it fails, so a hook waits for neither.
        command.arg("--on-demand").envs(service.environment);
    }
    // As its standard input the lock passes to the daemon, which holds it until it exits.
    command.current_dir(home.root()).stdin(lock).stdout(Stdio::null()).stderr(Stdio::null());
    platform::detach(&mut command);
    command.spawn().map(Some).map_err(|error| {
        let message = format!("cannot run {}: {error}", program.display());
        Error::new(ErrorKind::DaemonDown, message, "Install all three programs in one folder.")
    })
}
