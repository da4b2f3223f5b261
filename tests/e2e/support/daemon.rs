//! Starting, signalling and ending the daemon of one world.

use std::fs::{self, File};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use ctxmgr_core::Client;
use rustix::process::{Pid, kill_process};

use super::{CTXMGRD, Signal, World, wait_for, wait_until};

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

    /// The process that holds this home's daemon lock, whoever started it.
    pub fn daemon_pid(&self) -> Option<u32> {
        let path = self.home().daemon_lock();
        is_locked(&path).then(|| fs::read_to_string(&path).ok()?.trim().parse().ok())?
    }

    #[track_caller]
    pub fn signal_daemon(&self, signal: Signal) -> u32 {
        let pid = self.daemon_pid().expect("a daemon runs");
        send(pid, signal);
        pid
    }

    /// Sends SIGTERM and waits. The status is known for a daemon from [`World::start_daemon`].
    #[track_caller]
    pub fn stop_daemon(&self) -> Option<ExitStatus> {
        self.wait_for_exit(self.signal_daemon(Signal::TERM))
    }

    /// Sends SIGKILL and waits.
    #[track_caller]
    pub fn kill_daemon(&self) {
        self.wait_for_exit(self.signal_daemon(Signal::KILL));
    }

    #[track_caller]
    fn wait_for_exit(&self, pid: u32) -> Option<ExitStatus> {
        let mut daemons = self.daemons.lock().unwrap();
        let Some(child) = daemons.iter_mut().rfind(|child| child.id() == pid) else {
            wait_until("the daemon to exit", || self.daemon_pid() != Some(pid));
            return None;
        };
        Some(wait_for("the daemon to exit", || child.try_wait().unwrap()))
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
            if let Some(pid) = self.daemon_pid() {
                send(pid, Signal::KILL);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn is_locked(path: &std::path::Path) -> bool {
    // Unlocked by hand: a child that another test forks meanwhile would share the lock.
    File::open(path).is_ok_and(|file| file.try_lock_shared().map(|()| file.unlock()).is_err())
}

fn send(pid: u32, signal: Signal) {
    if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        let _ = kill_process(pid, signal);
    }
}
