//! Hands a home from one daemon to another: to the service's, or to an upgraded program.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use ctxmgr_core::service::Installed;
use ctxmgr_core::{Client, Home, process};

const PROGRAM_POLL: Duration = Duration::from_secs(5);
const MANAGER_TIMEOUT: Duration = Duration::from_secs(15);

/// Has the service manager start the daemon. Returns false if that is left to this process.
pub fn delegate(home: &Home) -> bool {
    let Some(service) = Installed::load(home) else { return false };
    let Some((program, arguments)) = service.start.split_first() else { return false };
    let give_up = Instant::now() + MANAGER_TIMEOUT;
    // It is asked repeatedly, since a start does nothing while the last daemon is still draining.
    while Instant::now() < give_up {
        let asked = process::finish(Command::new(program).args(arguments), MANAGER_TIMEOUT);
        if Client::new(home.clone()).is_listening() {
            return true;
        }
        if !asked.is_ok_and(|asked| asked.status.success()) {
            break;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    false
}

/// When a file was made and changed, and its length. Packages keep the time of change.
type Stamp = (Option<SystemTime>, Option<SystemTime>, u64);

/// The file that this process was started from.
pub struct Program {
    path: PathBuf,
    stamp: Option<Stamp>,
}

impl Program {
    /// Notes the path and the present state of this process's program.
    pub fn own() -> Self {
        let mut program = Self { path: std::env::current_exe().unwrap_or_default(), stamp: None };
        program.stamp = program.read_stamp();
        program
    }

    fn read_stamp(&self) -> Option<Stamp> {
        let file = self.path.metadata().ok()?;
        Some((file.created().ok(), file.modified().ok(), file.len()))
    }

    /// Returns once another program that runs has been put in this one's place.
    pub async fn replaced(self) -> PathBuf {
        let mut refused = None;
        loop {
            tokio::time::sleep(PROGRAM_POLL).await;
            let stamp = self.read_stamp();
            if stamp.is_none() || stamp == self.stamp {
                continue;
            }
            let path = self.path.clone();
            match tokio::task::spawn_blocking(move || process::version_of(&path)).await {
                Ok(Ok(version)) if self.read_stamp() == stamp => {
                    tracing::info!(version, "handing over to the upgraded program");
                    return self.path;
                }
                Ok(Err(error)) if std::mem::replace(&mut refused, stamp) != stamp => {
                    tracing::warn!("the program was replaced by one that does not run: {error}");
                }
                _ => {}
            }
        }
    }
}
