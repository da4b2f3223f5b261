//! Signalling the daemon of one world, which only Unix can do.

use std::process::ExitStatus;

use ctxmgr_core::holder::Holder;
use rustix::process::{Pid, kill_process};

use super::daemon::is_locked;
use super::{Signal, World, wait_for, wait_until};

impl World {
    /// The process that holds this home's daemon lock, whoever started it, if it is in this namespace.
    pub fn daemon_pid(&self) -> Option<u32> {
        is_locked(&self.home().daemon_lock()).then(|| Holder::last(&self.home())?.local_pid())?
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

    /// Kills a daemon that a client has started, without waiting.
    pub(super) fn end_started_daemon(&self) {
        if let Some(pid) = self.daemon_pid() {
            send(pid, Signal::KILL);
        }
    }
}

fn send(pid: u32, signal: Signal) {
    if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        let _ = kill_process(pid, signal);
    }
}
