//! Waits for what ends a demo: Enter, the end of its input, or a signal.

use std::future::poll_fn;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::Poll;
use std::{io, thread};

use ctxmgr_core::{Error, ErrorKind, Result};

/// A listener for the end of the demo.
pub struct Ending {
    announce: Sender<()>,
    heard: Receiver<()>,
}

impl Ending {
    /// Starts listening. A signal then no longer ends the process, which must clean up first.
    pub fn watch() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Error::internal)?;
        let signalled = runtime.block_on(async { signals() }).map_err(Error::internal)?;
        let (announce, heard) = mpsc::channel();
        let on_signal = announce.clone();
        thread::spawn(move || {
            runtime.block_on(signalled);
            on_signal.send(())
        });
        Ok(Self { announce, heard })
    }

    /// Fails once a signal has come.
    pub fn check(&self) -> Result<()> {
        if self.heard.try_recv().is_err() {
            return Ok(());
        }
        let hint = "Run `ctxmgr demo` to start over.";
        Err(Error::new(ErrorKind::Conflict, "the demo was interrupted", hint))
    }

    /// Blocks until the demo should end.
    pub fn wait(&self) {
        let on_enter = self.announce.clone();
        thread::spawn(move || {
            let _ = io::stdin().read_line(&mut String::new());
            on_enter.send(())
        });
        let _ = self.heard.recv();
    }
}

fn signals() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate, mut hang_up) = {
        use tokio::signal::unix::{SignalKind as Kind, signal};
        (signal(Kind::interrupt())?, signal(Kind::terminate())?, signal(Kind::hangup())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate, mut hang_up) = {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        (ctrl_c()?, ctrl_break()?, ctrl_close()?)
    };
    Ok(poll_fn(move |task| {
        let polls = [interrupt.poll_recv(task), terminate.poll_recv(task), hang_up.poll_recv(task)];
        if polls.iter().any(Poll::is_ready) { Poll::Ready(()) } else { Poll::Pending }
    }))
}
