//! Starting and ending the daemon of one world.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use ctxmgr_core::Client;

use super::{CTXMGRD, World, wait_until};

impl World {
    /// Starts `ctxmgrd`, waits until it listens and returns its pid.
    #[track_caller]
    pub fn start_daemon(&self) -> u32 {
        self.start_daemon_by(self.command(CTXMGRD))
    }

    /// The same, through a command that becomes the daemon.
    #[track_caller]
    pub fn start_daemon_by(&self, mut command: Command) -> u32 {
        let log = File::options().create(true).append(true).open(self.path("ctxmgrd.stderr"));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.unwrap());
        let mut daemons = self.daemons.lock().unwrap();
        daemons.push(command.spawn().unwrap());
        let child = daemons.last_mut().unwrap();
        wait_until("the daemon to listen", || {
            if let Some(status) = child.try_wait().unwrap() {
                panic!("the daemon ended with {status}:\n{}", self.daemon_stderr());
            }
            self.client().is_listening()
        });
        child.id()
    }

    /// What the daemons from [`World::start_daemon`] have logged.
    pub fn daemon_stderr(&self) -> String {
        fs::read_to_string(self.path("ctxmgrd.stderr")).unwrap_or_default()
    }

    /// For calling operations without going through a binary.
    pub fn client(&self) -> Client {
        Client::new(self.home())
    }

    /// Asks a daemon that a client has started to stop, as Windows keeps its locked pid unreadable.
    #[cfg(windows)]
    fn end_started_daemon(&self) {
        self.ctxmgr(&["stop"]).run();
    }

    pub(super) fn end_daemons(&mut self) {
        for child in self.daemons.get_mut().unwrap_or_else(PoisonError::into_inner) {
            let _ = child.kill();
            let _ = child.wait();
        }
        // A daemon that a client has just started holds the start lock before it writes its pid.
        let locks = [self.home().start_lock(), self.home().daemon_lock()];
        let give_up = Instant::now() + Duration::from_secs(10);
        while locks.iter().any(|path| is_locked(path)) && Instant::now() < give_up {
            self.end_started_daemon();
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

pub(super) fn is_locked(path: &std::path::Path) -> bool {
    // Unlocked by hand: a child that another test forks meanwhile would share the lock.
    File::open(path).is_ok_and(|file| file.try_lock_shared().map(|()| file.unlock()).is_err())
}
