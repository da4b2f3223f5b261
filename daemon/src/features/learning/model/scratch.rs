//! The folder in which an agent's program runs. The folder, the program's process tree and its
//! transcript all go when the call ends, however it ends.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use ctxmgr_core::hosts::HOSTS;
use ctxmgr_core::hosts::one_shot::{Call, OUTPUT_BYTES, read};
use ctxmgr_core::process::Finished;
use ctxmgr_core::{Error, Home, platform};

use super::{Failure, Limits, Outcome};
use crate::features::learning::error;

const POLL: Duration = Duration::from_millis(25);

/// The folder of one call. Dropping it deletes the folder.
pub struct Scratch<'a> {
    pub call: Call,
    home: &'a Home,
    limits: &'a Limits,
    deadline: Instant,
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

/// Returns the program's own folder, apart from the files that we give it.
fn work_folder(home: &Home) -> PathBuf {
    home.learning_scratch().join(Home::LEARNING_SCRATCH)
}

/// Deletes the folder and what hosts have kept of it, also if a daemon that was killed left them.
pub fn clear(home: &Home) {
    if !home.learning_scratch().exists() {
        return;
    }
    for steps in HOSTS.iter().filter_map(|host| host.one_shot) {
        (steps.clean_up)(&work_folder(home));
    }
    let _ = fs::remove_dir_all(home.learning_scratch());
}

impl<'a> Scratch<'a> {
    /// Makes an empty folder. One time-out covers everything that is run in it.
    pub fn new(home: &'a Home, limits: &'a Limits) -> Outcome<Self> {
        clear(home);
        let call = Call {
            folder: home.learning_scratch(),
            work_folder: work_folder(home),
            output_tokens: limits.output_tokens,
            retries: super::MAX_RETRIES,
        };
        let folder = &call.work_folder;
        platform::create_private_dirs(folder).map_err(|e| Error::io("create", folder, &e))?;
        Ok(Self { call, home, limits, deadline: Instant::now() + limits.timeout })
    }

    /// Runs a program to its end, and fails if it takes too long or prints too much. Output goes to
    /// files, because a program's own children would keep a pipe open.
    pub async fn run(&self, mut command: Command, input: &str) -> Outcome<Finished> {
        let stdin = self.call.write("stdin", input)?;
        let outputs = ["stdout", "stderr"].map(|name| self.call.folder.join(name));
        command.current_dir(&self.call.work_folder).env("CONTEXTMANAGER_DISABLE", "1");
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
        Ok(Finished { status, stdout, stderr })
    }
}
