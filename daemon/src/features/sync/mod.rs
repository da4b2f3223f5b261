//! Carries memory between a person's machines, encrypted, through a git remote of theirs.

mod files;
mod format;
mod incoming;
mod key;
mod outgoing;
mod peer;
mod problems;
mod projects;
mod round;
pub mod schedule;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ctxmgr_core::api::{GitEnvironment, StartSync, SyncStatus, Synced, is_for_git};
use ctxmgr_core::settings::LOCAL_PROJECTS;
use ctxmgr_core::{Error, ErrorKind, Home, ids, time};
use tokio_util::sync::CancellationToken;

use crate::error::{DaemonError, Result};
use crate::features::erase::synced;
use crate::policy::{Tombstone, is_named};
use crate::services::Services;
use crate::store::projects::ProjectRow;
use crate::store::{Db, memories};
use crate::system::git_mirror::Mirror;
use crate::system::lock;
use files::{Files, Remote};
use key::Key;
use projects::Projects;
use round::{Memo, Outcome, Round};

/// A sync waits this long for the events that were queued before it.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(2);

/// The state of sync. One round runs at a time.
pub struct Syncer {
    services: Arc<Services>,
    files: Files,
    memo: tokio::sync::Mutex<Memo>,
    /// Cancelling this ends the round that is running.
    interruption: Mutex<CancellationToken>,
    schedule: schedule::Schedule,
}

/// Returns the entries of the list of local projects that are neither one of these nor a folder.
pub fn unknown_local_names(services: &Services, projects: &[ProjectRow]) -> Vec<String> {
    let mut entries = services.settings().list(&LOCAL_PROJECTS);
    entries.retain(|entry| {
        let folder = Home::expand(entry.trim());
        let names = |it: &ProjectRow| is_named(entry, &it.name, &it.ids(), &it.root_paths);
        !(projects.iter().any(names) || (folder.is_absolute() && folder.is_dir()))
    });
    entries
}

fn is_off() -> Error {
    Error::not_found("sync is off", "Turn it on with `ctxmgr sync init URL`.")
}

fn for_git(mut environment: GitEnvironment) -> GitEnvironment {
    environment.retain(|name, _| is_for_git(name));
    environment
}

impl Syncer {
    /// Makes the state. Nothing is read or started.
    pub fn new(services: Arc<Services>) -> Self {
        let (files, memo) = (Files::of(&services.home), Default::default());
        Self { services, files, memo, interruption: Mutex::default(), schedule: Default::default() }
    }

    /// Returns whether sync has been turned on. Its settings may be damaged.
    pub fn is_on(&self) -> bool {
        !self.files.remote().is_ok_and(|remote| remote.url.is_none())
    }

    /// Says in which projects the other machines are to apply a new tombstone. While sync is off,
    /// clearing a project or old history is for this machine alone.
    pub async fn share(&self, db: &mut Db, tombstone: &mut Tombstone) -> Result<()> {
        let has_joined = !self.files.remote().is_ok_and(|remote| remote.machine.is_empty());
        if !tombstone.is_exact() && (self.is_on() || (has_joined && !tombstone.is_local(None))) {
            let Projects { synced, .. } = Projects::read(&self.services.gate(), db).await?;
            let is_selected = |it: &&ProjectRow| {
                tombstone.rules.iter().any(|rule| rule.project.is_none() || rule.names(&it.ids()))
            };
            tombstone.shared = synced::marks(synced.iter().filter(is_selected));
        }
        Ok(())
    }

    /// Fails if a project would be sent while a name that is to stay local may be misspelt.
    async fn check_local_names(&self) -> Result<()> {
        let projects =
            Projects::read(&self.services.gate(), &mut *self.services.store.read().await?).await?;
        let Some(name) = unknown_local_names(&self.services, &projects.local)
            .pop()
            .filter(|_| !projects.synced.is_empty())
        else {
            return Ok(());
        };
        let message = format!("`{}` has `{name}`, which is no project", LOCAL_PROJECTS.key);
        let hint = "What is sent cannot be taken back. Correct the name, or make that project with \
                    `ctxmgr project create NAME`.";
        Err(Error::new(ErrorKind::Config, message, hint).into())
    }

    /// Returns the key, and fails if this machine has none.
    pub fn key(&self) -> Result<String> {
        Ok(self.files.key()?.ok_or_else(is_off)?.text())
    }

    /// Returns the state as of the last attempt.
    pub async fn status(&self) -> Result<SyncStatus> {
        let mut status = SyncStatus::default();
        match self.files.remote().and_then(|remote| Ok((remote.url, self.files.status()?))) {
            Ok((None, _)) => return Ok(status),
            Ok((Some(url), last)) => {
                status = SyncStatus { url: Some(problems::without_credentials(&url)), ..last }
            }
            Err(error) => status.problems.push(error),
        }
        let mut db = self.services.store.read().await?;
        let local = Projects::read(&self.services.gate(), &mut db).await?.local;
        status.local_projects = local.into_iter().map(|project| project.name).collect();
        status.conflicts = memories::count_conflicts(&mut db).await? as u64;
        Ok(status)
    }

    /// Ends the round that is running, and waits for its place.
    async fn interrupt(&self) -> tokio::sync::MutexGuard<'_, Memo> {
        loop {
            lock(&self.interruption).cancel();
            // Another round may be waiting ahead of us.
            if let Ok(memo) =
                tokio::time::timeout(Duration::from_millis(100), self.memo.lock()).await
            {
                return memo;
            }
        }
    }

    /// Deletes the copy of the remote, which this machine's key opens, after something was forgotten.
    pub async fn discard_mirror(&self) -> Result<()> {
        self.interrupt().await.discard_mirror(&self.files)
    }

    fn round<'a>(
        &'a self,
        remote: &'a Remote,
        key: &'a Key,
        cancel: &'a CancellationToken,
    ) -> Round<'a> {
        *lock(&self.interruption) = cancel.clone();
        let (url, environment) = (remote.url.as_deref().unwrap_or_default(), &remote.environment);
        let mirror = Mirror { folder: self.files.mirror(), url, environment, cancel };
        Round {
            services: &self.services,
            mirror,
            key,
            machine: &remote.machine,
            earlier: &remote.earlier,
        }
    }

    /// Turns sync on, and syncs. Changes nothing if the remote cannot be read with the key.
    pub async fn start(&self, op: StartSync) -> Result<Synced> {
        self.check_local_names().await?;
        let mut memo = self.interrupt().await;
        let known = match &op.key {
            Some(text) => Some(Key::parse(text)?),
            None => self.files.key()?,
        };
        let (is_new_key, key) = (known.is_none(), known.unwrap_or_else(Key::generate));
        let Remote { machine, earlier, .. } = self.files.remote()?;
        let machine = Some(machine).filter(|machine| !machine.is_empty());
        // A key that is damaged is being replaced by the same one.
        let has_other_key = matches!(self.files.key(), Ok(Some(own)) if own.text() != key.text());
        let is_newcomer = machine.is_none() || has_other_key;
        let mut remote = Remote {
            earlier,
            url: Some(op.url.trim().to_owned()),
            machine: machine.unwrap_or_else(|| ids::random_hex(8)),
            environment: for_git(op.environment),
        };
        *memo = Memo::default();
        self.files.discard_mirror()?;
        let cancel = self.services.stopping.child_token();
        let round = self.round(&remote, &key, &cancel);
        let check = async {
            match round.list().await? {
                listed if is_new_key && !listed.is_empty() => Err(problems::wrong_key(true).into()),
                listed => round.fetch(&mut memo, &listed).await,
            }
        };
        if let Err(mut error) = check.await {
            error.0.hint = error.0.hint.replace(problems::KEPT, "Nothing has changed.");
            return memo.discard_mirror(&self.files).and(Err(error));
        }
        if is_newcomer {
            remote.earlier = memo.tombstone_ids();
        }
        self.files.save_key(&key)?;
        self.files.save_status(&SyncStatus::default())?;
        self.files.save_remote(&remote)?;
        Ok(Synced { is_new_key, ..self.run(&mut memo, None).await? })
    }

    /// Turns sync off. The key and the name of this machine's ref stay for a later start.
    pub async fn stop(&self) -> Result<SyncStatus> {
        let mut memo = self.interrupt().await;
        let remote = self.files.remote()?;
        if remote.url.is_some() {
            let environment = GitEnvironment::default();
            self.files.save_remote(&Remote { url: None, environment, ..remote })?;
        }
        memo.discard_mirror(&self.files)?;
        self.status().await
    }

    /// Syncs, after any round that is running. Fails if the remote could not be given all that is here.
    pub async fn now(&self, environment: Option<GitEnvironment>) -> Result<Synced> {
        self.run(&mut *self.memo.lock().await, environment).await
    }

    /// Prunes the mirror if a round has left that to do.
    async fn prune(&self) -> Result<()> {
        let mut memo = self.memo.lock().await;
        if memo.has_garbage
            && let Some(key) = self.files.key()?
        {
            let (remote, cancel) = (self.files.remote()?, self.services.stopping.child_token());
            self.round(&remote, &key, &cancel).prune(&mut memo).await?;
        }
        Ok(())
    }

    /// Runs a round, and records how it went.
    async fn run(&self, memo: &mut Memo, environment: Option<GitEnvironment>) -> Result<Synced> {
        let stored = self.files.remote().inspect_err(|_| self.schedule.note_end(false))?;
        stored.url.as_ref().ok_or_else(is_off)?;
        let environment = environment.map_or_else(|| stored.environment.clone(), for_git);
        let remote = Remote { environment, ..stored.clone() };
        let cancel = self.services.stopping.child_token();
        self.services.queue.catch_up(QUEUE_TIMEOUT).await;
        self.schedule.note_start();
        let outcome = self.attempt(memo, &remote, &cancel).await;
        if outcome.is_err() && cancel.is_cancelled() {
            self.schedule.note_change();
            return Err(Error::new(
                ErrorKind::Conflict,
                "the sync was interrupted",
                "Run it again.",
            )
            .into());
        }
        self.schedule.note_end(outcome.is_ok());
        let Outcome { received, sent, machines, problems } = match outcome {
            Ok(outcome) => outcome,
            Err(DaemonError(mut error)) => {
                error.message = self.services.settings().redactor.text(&error.message);
                self.files.save_status(&SyncStatus {
                    problems: vec![error.clone()],
                    ..self.files.status()?
                })?;
                return Err(error.into());
            }
        };
        if remote != stored {
            self.files.save_remote(&remote)?;
        }
        let last_sync_at = Some(time::now());
        self.files.save_status(&SyncStatus {
            last_sync_at,
            machines,
            problems,
            ..SyncStatus::default()
        })?;
        Ok(Synced { received, sent, is_new_key: false, status: self.status().await? })
    }

    async fn attempt(
        &self,
        memo: &mut Memo,
        remote: &Remote,
        cancel: &CancellationToken,
    ) -> Result<Outcome> {
        let key = self.files.key()?.ok_or_else(|| {
            let hint = "Run `ctxmgr sync init URL --key-file FILE` with another machine's key.";
            Error::new(ErrorKind::Config, "the sync key is missing", hint)
        })?;
        let round = self.round(remote, &key, cancel);
        // A crash may have left a lock or half an object in the mirror, which is then made anew.
        let mut may_retry = self.files.mirror().exists();
        loop {
            let listed = round.list().await?;
            let exchange = async {
                let has_fetched = round.fetch(memo, &listed).await?;
                round.exchange(memo, has_fetched).await
            };
            match exchange.await {
                Err(error)
                    if matches!(error.0.kind, ErrorKind::Io | ErrorKind::Remote)
                        && may_retry
                        && !cancel.is_cancelled() =>
                {
                    tracing::warn!("syncing again with a new mirror: {}", error.0.message);
                    memo.discard_mirror(&self.files)?;
                    may_retry = false;
                }
                outcome => return outcome,
            }
        }
    }
}
