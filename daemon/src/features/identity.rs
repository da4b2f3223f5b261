//! Works out which project a folder belongs to.
//!
//! A folder is matched in this order.
//!
//! 1. A root that was set for a subfolder of the repository.
//! 2. The same `.git` folder, known by inode and birth time even after a move; or the same path
//!    with the same remote or first commit.
//! 3. The remote or first commit of a clone whose path is gone. A different remote means a fork,
//!    which is another project.
//! 4. A root that was set for the repository, or the plain folder that it was made in, unless that
//!    folder has been deleted and made again.
//! 5. The remote of any known clone. Remotes are compared after `insteadOf` and the aliases in
//!    `~/.ssh/config`.
//! 6. A project that has the name of its folder, and no folder yet.
//!
//! A repository in the home folder does not count. Git is asked only about a repository that is not
//! on record, and for a hook that happens before the write transaction.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctxmgr_core::api::Profile;
use ctxmgr_core::context_cache::nearest_root;
use ctxmgr_core::platform::{folder_mark, path_key};
use ctxmgr_core::repository::{Repository, contains, is_home_or_root, real_path};
use ctxmgr_core::{ids, text, time};

use crate::error::Result;
use crate::services::Services;
use crate::store::projects::{self, Checkout, ProjectRow};
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Durability, Tx, events};
use crate::system::{git, remote, surroundings};

/// What was found out about a folder. Finding it out changes nothing.
pub struct Place {
    /// The folder, with links resolved.
    pub folder: PathBuf,
    pub repository: Option<Repository>,
    pub project_id: Option<String>,
    /// The repository as it is now, and its stored record if it has one.
    sighting: Option<(Checkout, Option<Checkout>)>,
}

/// Finds a folder's repository and project, by the known roots and then by the clone's identity. It
/// may run git.
pub async fn locate(db: &mut Db, folder: &Path) -> Result<Place> {
    let folder = real_path(folder);
    let repository = surroundings::repository(&folder);
    let roots = projects::roots(db).await?;
    let roots: Vec<(String, &String)> = (roots.iter())
        .flat_map(|(id, paths)| paths.iter().map(move |path| (path_key(Path::new(path)), id)))
        .collect();
    let keyed = roots.iter().map(|(root, id)| (root.as_str(), *id));
    let mut project_id = nearest_root(keyed, &folder, repository.as_ref()).cloned();
    let mut sighting = None;
    if let (None, Some(repository)) = (&project_id, &repository) {
        let known = projects::checkouts(db).await?;
        let (seen, mut record) = recognise(repository, &known).await;
        // Only its path speaks for a repository that had neither a commit nor a remote.
        if let Some(old) = record.filter(|old| old.mark != seen.mark && is_blank(old))
            && is_newer_folder(db, repository.main_worktree(), &old.project_id).await?
        {
            record = None;
        }
        // A root that named an earlier repository at this path says nothing about this one.
        let path_was_taken = known.iter().any(|old| old.common_dir == seen.common_dir);
        let tops = [repository.main_worktree(), &repository.worktree].map(path_key);
        let mut by_root = roots.iter().find(|(root, _)| !path_was_taken && tops.contains(root));
        if let Some((_, id)) = by_root
            && is_newer_folder(db, repository.main_worktree(), id).await?
        {
            by_root = None;
        }
        let by_remote = known.iter().find(|old| old.remote.is_some() && old.remote == seen.remote);
        project_id = (record.map(|old| &old.project_id))
            .or(by_root.map(|(_, id)| *id))
            .or(by_remote.map(|old| &old.project_id))
            .cloned();
        if project_id.is_none() {
            // An import or `project create` may have made the project before it had a folder.
            let namesake = projects::by_name(db, &name_for(repository.main_worktree())).await?;
            let is_unplaced = |project: &ProjectRow| {
                project.root_paths.is_empty() && known.iter().all(|it| it.project_id != project.id)
            };
            project_id = namesake.filter(is_unplaced).map(|project| project.id);
        }
        sighting = Some((seen, record.cloned()));
    }
    Ok(Place { folder, repository, project_id, sighting })
}

/// Returns the project of the repository that has this folder's repository as a submodule.
pub async fn parent_project(db: &mut Db, folder: Option<&Path>) -> Result<Option<String>> {
    match folder.and_then(Repository::around).and_then(|own| own.superproject()) {
        Some(parent) => Ok(locate(db, &parent.worktree).await?.project_id),
        None => Ok(None),
    }
}

async fn record_of(services: &Services, repository: &Repository) -> Result<Option<Checkout>> {
    projects::checkout_by_mark(&mut *services.store.read().await?, repository.mark()).await
}

/// Has git describe a folder's repository unless that is on record, so that [`locate`] need not.
pub async fn describe_if_new(services: &Services, folder: &Path) -> Result<()> {
    if let Some(repository) =
        Some(folder).filter(|it| it.is_absolute()).and_then(Repository::around)
        && record_of(services, &repository).await?.is_none()
    {
        git::prefetch(&repository).await;
    }
    Ok(())
}

/// Updates the record of a folder's repository, which gains its first commit, and gains or changes
/// its remote, after we first see it. Errors are reported.
pub async fn refresh(services: Arc<Services>, folder: String) {
    let update = async {
        let Some(repository) = Repository::around(Path::new(&folder)) else { return Ok(()) };
        let Some(old) = record_of(&services, &repository).await? else { return Ok(()) };
        let remote = git::remote(&repository).await.or(old.remote.clone());
        let root_commit = match &old.root_commit {
            None => git::root_commit(&repository).await,
            known => known.clone(),
        };
        if (&remote, &root_commit) == (&old.remote, &old.root_commit) {
            return Ok(());
        }
        let mut tx = services.store.begin(Durability::Logged).await?;
        if let Some(now) = projects::checkout_by_mark(&mut tx, old.mark).await? {
            projects::save_checkout(&mut tx, &Checkout { remote, root_commit, ..now }).await?;
        }
        services.store.commit(tx).await
    };
    if let Err(error) = update.await {
        services.report(&error);
    }
}

/// Returns whether a folder was made after all work in the project that was named after its path,
/// and so is another folder than that project's.
async fn is_newer_folder(db: &mut Db, folder: &Path, project: &str) -> Result<bool> {
    let born = folder.metadata().and_then(|folder| folder.created()).ok().map(time::millis);
    let last_use = projects::last_use_if_auto_named(db, project).await?;
    Ok(born.zip(last_use).is_some_and(|(born, last_use)| born > last_use))
}

fn name_for(root: &Path) -> String {
    let folder_name = root.file_name().unwrap_or_default().to_string_lossy();
    text::one_line(folder_name.trim_end_matches(".git"), 60)
}

/// Describes a repository, and finds the record of this very clone, wherever it was then.
async fn recognise<'a>(
    repository: &Repository,
    known: &'a [Checkout],
) -> (Checkout, Option<&'a Checkout>) {
    let mut seen = Checkout {
        common_dir: Some(path_key(&repository.common_dir)),
        worktree: repository.main_worktree().to_string_lossy().into_owned(),
        mark: repository.mark(),
        ..Checkout::default()
    };
    if let Some(same) = known.iter().find(|old| old.mark.is_some() && old.mark == seen.mark) {
        (seen.remote, seen.root_commit) = (same.remote.clone(), same.root_commit.clone());
        return (seen, Some(same));
    }
    git::Identity { remote: seen.remote, root_commit: seen.root_commit } =
        identity(repository).await;
    let same_remote = |old: &Checkout| is_known(&old.remote) && old.remote == seen.remote;
    let same_history =
        |old: &Checkout| is_known(&old.root_commit) && old.root_commit == seen.root_commit;
    let forked =
        |old: &Checkout| is_known(&old.remote) && is_known(&seen.remote) && !same_remote(old);
    let in_place = known.iter().find(|old| {
        old.common_dir == seen.common_dir
            && (same_remote(old) || same_history(old) || is_blank(old))
    });
    let moved = || {
        let mut gone = known.iter().filter(|old| is_gone(old));
        gone.find(|old| same_remote(old) || (same_history(old) && !forked(old)))
    };
    let record = in_place.or_else(moved);
    (seen, record)
}

/// Asks git, unless the repository is known only by its description.
async fn identity(repository: &Repository) -> git::Identity {
    match repository.description.as_ref().map(|told| told.remote.as_deref()) {
        None => git::identity(repository).await,
        Some(None) => git::Identity::default(),
        Some(Some(url)) => {
            git::Identity { remote: Some(remote::canonical(url).await), root_commit: None }
        }
    }
}

fn is_known(fact: &Option<String>) -> bool {
    fact.as_ref().is_some_and(|fact| !fact.is_empty())
}

fn is_blank(checkout: &Checkout) -> bool {
    !is_known(&checkout.remote) && !is_known(&checkout.root_commit)
}

fn is_gone(checkout: &Checkout) -> bool {
    match checkout.common_dir.as_ref().map(std::fs::metadata) {
        Some(Ok(there)) => checkout.mark.is_some() && folder_mark(&there) != checkout.mark,
        None => true,
        // It may only be out of sight.
        Some(Err(_)) => {
            !surroundings::is_in_container()
                && surroundings::unseen_repository(Path::new(&checkout.worktree)).is_none()
        }
    }
}

impl Place {
    /// Returns the root that a project made here would have. The home and root folders make none.
    pub fn root(&self) -> Option<&Path> {
        match &self.repository {
            Some(repository) => Some(repository.main_worktree()),
            None => Some(self.folder.as_path()).filter(|folder| !is_home_or_root(folder)),
        }
    }

    /// Returns where a project that is not on record would be, or was. Any folder that is gone may
    /// have been its root.
    pub fn possible_roots(&self) -> Vec<&Path> {
        let gone = self.folder.ancestors().take_while(|folder| !folder.exists());
        gone.chain(self.root()).filter(|_| self.project_id.is_none()).collect()
    }

    /// Returns the id of the project here, which is created if need be. The home and root folders
    /// make none.
    pub async fn settle(mut self, tx: &mut Tx) -> Result<Option<String>> {
        let Some(root) = self.root().map(Path::to_owned) else { return Ok(self.project_id) };
        if let Some(id) = self.project_id.take() {
            self.assign(tx, &id).await?;
            return Ok(Some(id));
        }
        let project = ProjectRow {
            auto_named: true,
            root_paths: vec![root.to_string_lossy().into_owned()],
            ..new_project(free_name(tx, &name_for(&root)).await?)
        };
        projects::save(tx, &project).await?;
        self.assign(tx, &project.id).await?;
        bind_waiting_sessions(tx, &project).await?;
        Ok(Some(project.id))
    }

    /// Records that the repository here belongs to a project, and keeps roots in step with it.
    pub async fn assign(self, tx: &mut Tx, project_id: &str) -> Result<()> {
        let Some((mut seen, record)) = self.sighting else { return Ok(()) };
        seen.project_id = project_id.to_owned();
        seen.seq = record.as_ref().and_then(|old| old.seq);
        if record.as_ref() == Some(&seen) {
            return Ok(());
        }
        let known = projects::checkouts(tx).await?;
        let displaced =
            known.into_iter().find(|old| old.common_dir == seen.common_dir && old.seq != seen.seq);
        if let Some(old) = displaced {
            edit_roots(tx, &old.project_id, |roots| roots.retain(|root| *root != old.worktree))
                .await?;
            projects::save_checkout(tx, &Checkout { common_dir: None, ..old }).await?;
        }
        if let Some(old) = record {
            edit_roots(tx, &old.project_id, |roots| roots.retain(|root| *root != old.worktree))
                .await?;
        }
        edit_roots(tx, project_id, |roots| {
            if !roots.contains(&seen.worktree) {
                roots.push(seen.worktree.clone());
            }
        })
        .await?;
        projects::save_checkout(tx, &seen).await
    }
}

async fn edit_roots(tx: &mut Tx, id: &str, edit: impl FnOnce(&mut Vec<String>)) -> Result<()> {
    let Some(mut project) = projects::by_id(tx, Some(id)).await? else { return Ok(()) };
    edit(&mut project.root_paths);
    projects::save(tx, &project).await
}

/// Returns an unsaved project with a new id and no roots.
pub fn new_project(name: String) -> ProjectRow {
    let profile = Profile::default();
    ProjectRow { id: ids::short(), name, auto_named: false, root_paths: Vec::new(), profile }
}

/// Returns the wanted name, with a number added if a project has it already.
pub async fn free_name(db: &mut Db, wanted: &str) -> Result<String> {
    let wanted = if matches!(wanted, "" | "*") { "project" } else { wanted };
    let mut name = wanted.to_owned();
    for suffix in 2.. {
        if projects::by_name(db, &name).await?.is_none() {
            break;
        }
        name = format!("{wanted}-{suffix}");
    }
    Ok(name)
}

/// Binds the sessions that were pending in a folder to the project that it has become.
pub async fn bind_waiting_sessions(tx: &mut Tx, project: &ProjectRow) -> Result<()> {
    let roots: Vec<String> =
        project.root_paths.iter().map(|root| path_key(Path::new(root))).collect();
    for mut session in sessions::pending(tx).await? {
        let cwd = path_key(&real_path(Path::new(&session.cwd)));
        if roots.iter().any(|root| contains(root, &cwd)) {
            bind(tx, &mut session, &project.id).await?;
        }
    }
    Ok(())
}

/// Sends a session's later events to a project, and its held ones too. Returns how many were held.
pub async fn bind(tx: &mut Tx, session: &mut SessionRow, project: &str) -> Result<u64> {
    session.project_id = Some(project.to_owned());
    sessions::save(tx, session).await?;
    events::release_held(tx, session.seq, project).await
}
