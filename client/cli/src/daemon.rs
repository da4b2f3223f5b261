//! Starts and stops the daemon, and asks it questions without starting it.

use std::fs::File;
use std::time::{Duration, Instant};

use ctxmgr_core::api::{Caller, GetStatus, Operation, Shutdown};
use ctxmgr_core::holder::Holder;
use ctxmgr_core::{Client, Error, ErrorKind, Home, Result, autostart};

use crate::link::{self, Timeouts};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const EXIT_TIMEOUT: Duration = Duration::from_secs(30);

/// Runs an operation if the daemon is up, and never starts it.
pub fn ask<O: Operation>(home: &Home, operation: &O) -> Result<O::Output> {
    let client = Client::new(home.clone()).with_timeout(ANSWER_TIMEOUT);
    client.run(&Caller::default(), operation).map_err(|error| link::explained(home, error))
}

/// A daemon that answers.
pub struct Running {
    /// This is false if it was running already.
    pub started: bool,
    pub daemon: Holder,
}

/// Starts the daemon unless it is running, and waits until it answers. One that runs in a container
/// is replaced if it gives way.
pub fn start(home: &Home) -> Result<Running> {
    match ask(home, &GetStatus {}).map(|status| Holder::answering(home, status.pid)) {
        Ok(daemon) if daemon.gives_way(home) => drop(stop(home)?),
        Err(error) if error.kind == ErrorKind::DaemonDown => {}
        answer => return Ok(Running { started: false, daemon: answer? }),
    }
    autostart::start(home, Timeouts::LONG.start)?;
    Ok(Running { started: true, daemon: Holder::answering(home, ask(home, &GetStatus {})?.pid) })
}

/// Stops the daemon and waits until it has exited. Returns it, or `None` if none was running.
pub fn stop(home: &Home) -> Result<Option<Holder>> {
    let give_up = Instant::now() + EXIT_TIMEOUT;
    let mut stopping = None;
    // A daemon that holds the lock without listening is starting or draining, so keep asking.
    loop {
        if stopping.is_none() {
            match ask(home, &Shutdown {}) {
                Ok(answer) => stopping = Some(Holder::answering(home, answer.pid)),
                Err(error) if error.kind == ErrorKind::DaemonDown || !holds_lock(home) => {}
                Err(error) => return Err(error),
            }
        }
        let holder = Holder::last(home);
        // A hook may start the next daemon the moment this one exits.
        let replaced =
            stopping.as_ref().zip(holder).is_some_and(|(asked, holder)| *asked != holder);
        if replaced || !holds_lock(home) {
            break;
        }
        if Instant::now() > give_up {
            let message = format!("the daemon did not exit within {} s", EXIT_TIMEOUT.as_secs());
            let error = Error::new(ErrorKind::NoAnswer, message, "End the `ctxmgrd` process.");
            return Err(link::explained(home, error));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(stopping)
}

/// Tells whether a daemon is alive, even one that is not listening.
pub fn holds_lock(home: &Home) -> bool {
    File::open(home.daemon_lock()).is_ok_and(|file| file.try_lock_shared().is_err())
}
