//! Runs the readers that turn conversations, commits and hosts' notes into memories.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ctxmgr_core::api::CommitReading;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::settings::Settings;

use super::{commits, conclusions, disagreements, host_notes};
use crate::error::{Result, catch_panic};
use crate::search::SearchEngine;
use crate::store::{self, Changes, Db};
use crate::system::lock;
use crate::system::worklist::Worklist;

const RETRY: Duration = Duration::from_secs(5);

/// Work that takes moments, and that a prompt waits for.
#[derive(Clone, PartialEq)]
enum Job {
    Conclude,
    /// The memory with this `seq` has been saved.
    Compare(i64),
    Mirror(Checkout),
}

/// A project's id, and a folder of it.
type Checkout = (String, PathBuf);

/// What a project's last hook has found: the stamp of its notes, its commit, and the settings.
type Seen = (u64, Option<String>, Arc<Settings>);

/// The work that waits.
pub struct Background {
    search: Arc<SearchEngine>,
    jobs: Worklist<Job>,
    /// A first reading of commits may take a minute, so it has a task of its own.
    histories: Worklist<Checkout>,
    seen: Mutex<HashMap<String, Seen>>,
}

impl Background {
    /// Makes the lists. The caller starts [`run_jobs`] and [`read_histories`].
    pub fn new(search: Arc<SearchEngine>) -> Self {
        let (jobs, histories, seen): (Worklist<Job>, _, _) = Default::default();
        jobs.add(Job::Conclude);
        Self { search, jobs, histories, seen }
    }

    /// Takes note of what a commit has changed.
    pub fn committed(&self, changes: &Changes) {
        changes.saved.iter().for_each(|seq| self.jobs.add(Job::Compare(*seq)));
        if changes.conclusions {
            self.jobs.add(Job::Conclude);
        }
    }

    /// Has a folder's notes and commits read if they have changed, and waits up to `timeout` for
    /// all that is new.
    pub async fn catch_up(&self, project: &str, folder: &Path, timeout: Duration) {
        // The notes of a folder that cannot be seen would be taken for deleted.
        if folder.is_absolute() && folder.is_dir() {
            self.look_at(project, folder);
        }
        tokio::join!(self.jobs.settle(timeout), self.histories.settle(timeout));
    }

    fn look_at(&self, project: &str, folder: &Path) {
        let repository = Repository::around(folder);
        let (notes, head) =
            (host_notes::stamp(folder), repository.as_ref().and_then(Repository::commit));
        let settings = self.search.services.settings();
        let last =
            lock(&self.seen).insert(project.to_owned(), (notes, head.clone(), settings.clone()));
        let last = last.filter(|(.., under)| Arc::ptr_eq(under, &settings));
        if last.as_ref().is_none_or(|(stamp, ..)| *stamp != notes) {
            self.jobs.add(Job::Mirror((project.to_owned(), folder.to_owned())));
        }
        if let Some(repository) =
            repository.filter(|_| last.is_none_or(|(_, commit, _)| commit != head))
        {
            self.histories.add((project.to_owned(), repository.worktree));
        }
    }

    /// Waits up to `timeout` for the work that takes moments.
    pub async fn settle(&self, timeout: Duration) {
        self.jobs.settle(timeout).await;
    }

    /// Returns how many sessions, saves and checkouts wait to be read.
    pub async fn backlog(&self, db: &mut Db) -> Result<u64> {
        let jobs = self.jobs.unfinished().len() + self.histories.unfinished().len();
        Ok(store::conclusions::due_count(db).await?.max(jobs as u64))
    }

    /// Returns how far each project's commits have been read.
    pub async fn commit_readings(&self, db: &mut Db) -> Result<Vec<CommitReading>> {
        let unfinished = self.histories.unfinished();
        let described = |(id, project_name, read, kept, is_bounded): (String, _, _, _, _)| {
            let is_reading = unfinished.iter().any(|(project, _)| *project == id);
            CommitReading { project_name, read, kept, is_reading, is_bounded }
        };
        Ok(store::commits::progress(db).await?.into_iter().map(described).collect())
    }

    async fn run(&self, job: &Job) -> Result<()> {
        let services = &self.search.services;
        match job {
            Job::Conclude => {
                // One session is read at a time, so that other jobs come in between.
                if conclusions::step(services).await? {
                    self.jobs.add(Job::Conclude);
                }
                Ok(())
            }
            Job::Compare(seq) => disagreements::check(&self.search, *seq).await,
            Job::Mirror((project, folder)) => host_notes::mirror(services, project, folder).await,
        }
    }
}

/// Does the jobs that take moments. It reports errors and never returns.
pub async fn run_jobs(background: Arc<Background>) {
    loop {
        let job = background.jobs.next().await;
        if let Err(error) = catch_panic(background.run(&job)).await {
            background.search.services.report(&error);
            let background = background.clone();
            tokio::spawn(async move {
                tokio::time::sleep(RETRY).await;
                background.jobs.add(job);
            });
        }
    }
}

/// Reads the commits of the checkouts that have changed. It reports errors and never returns.
pub async fn read_histories(background: Arc<Background>) {
    let services = &background.search.services;
    loop {
        let (project, checkout) = background.histories.next().await;
        let outcome = catch_panic(commits::read(services, &project, &checkout)).await;
        if !outcome.inspect_err(|error| services.report(error)).unwrap_or(false) {
            // The project's next prompt tries again.
            lock(&background.seen).remove(&project);
        }
    }
}
