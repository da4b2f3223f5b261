//! Works out who is calling, and so which project an operation is about.

use std::path::{Path, PathBuf};

use ctxmgr_core::api::{ALL_PROJECTS, Call, Memory, Outcome};
use ctxmgr_core::hosts::mcp;
use ctxmgr_core::repository::{Repository, real_path};
use ctxmgr_core::{Error, Home, ids, text, time};

use super::Operations;
use crate::error::Result;
use crate::features::identity::{self, Place};
use crate::features::{knowledge, staleness};
use crate::policy::rules::{self, Author};
use crate::policy::{Admitted, Dating, Provenance};
use crate::services::Services;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::{self, ProjectRow};
use crate::store::sessions::{self, SessionRow};
use crate::store::{Db, Tx, Visibility};
use crate::system::surroundings;

/// The caller of an operation: its session, its folder, and from those its project.
pub struct Scope<'a> {
    pub ops: &'a Operations,
    pub services: &'a Services,
    /// How what it saves is dated against tombstones.
    pub dating: Dating,
    /// When the caller asked, which for a queued call may be long ago.
    pub at: i64,
    pub session: Option<SessionRow>,
    /// The caller's working directory, if it is known and absolute.
    pub folder: Option<PathBuf>,
    /// The host or program that has made the call.
    pub origin: String,
    /// The session's id, which may be known before any hook has reported that session.
    pub session_id: Option<String>,
    /// An agent's shell counts as the agent, although the command line is its origin.
    pub author: Author,
}

/// What `project`, or its absence, points to.
enum Target {
    Project(Box<ProjectRow>),
    /// A folder that is no project yet.
    Unclaimed(Box<Place>),
    Nowhere,
}

/// Callers without a session share one in each project, whose id starts with this.
pub const MANUAL_SESSION: &str = "manual-";

fn no_project() -> Error {
    let hint = "Give a project by name, id or path; `ctxmgr project list` shows them.";
    Error::not_found("the working directory is not part of a project", hint)
}

/// Returns the error for a project that has no root folder on this machine.
pub fn no_folder(project: &ProjectRow) -> Error {
    let hint = "Give it one with `ctxmgr project update --root`.";
    Error::not_found(format!("{} has no folder here", project.name), hint)
}

impl<'a> Scope<'a> {
    /// Works out who has made a call.
    pub async fn of(ops: &'a Operations, db: &mut Db, call: &Call) -> Result<Self> {
        let caller = &call.caller;
        let mut session = None;
        if let Some(call_id) = &caller.call_id {
            session = sessions::by_own_call(db, call_id).await?;
        }
        if let (None, Some(id)) = (&session, &caller.session_id) {
            session = sessions::get(db, id).await?;
        }
        if let (None, Some(mark)) = (&session, &caller.call_mark) {
            session = likeliest_caller(db, call, mark).await?;
        }
        // An editor may start its servers in the home folder.
        let given = caller.cwd.as_ref().filter(|cwd| caller.call_mark.is_none() || !is_home(cwd));
        let folder = given.or(session.as_ref().map(|session| &session.cwd)).or(caller.cwd.as_ref());
        Ok(Self {
            ops,
            services: &ops.services,
            dating: Dating::Now,
            at: call.at.min(time::now()),
            folder: folder.map(PathBuf::from).filter(|folder| folder.is_absolute()),
            origin: text::truncate(&caller.origin, 60),
            session_id: session
                .as_ref()
                .map(|s| s.id.clone())
                .or_else(|| caller.session_id.clone()),
            session,
            author: match caller.in_agent_shell || mcp::is_agent(&caller.origin) {
                true => Author::Other,
                false => Author::Person,
            },
        })
    }

    /// Returns the same caller under a session id that it has given itself.
    pub fn named(&self, id: String) -> Self {
        let (folder, origin) = (self.folder.clone(), self.origin.clone());
        Self { session: None, folder, origin, session_id: Some(id), ..*self }
    }

    /// Returns the daemon's home folder as text.
    pub fn storage_dir(&self) -> String {
        self.services.home.root().display().to_string()
    }

    /// Resolves a path against the caller's folder or `~`. Fails if it stays relative.
    pub fn path(&self, given: &str) -> Result<PathBuf> {
        let path = self.folder.clone().unwrap_or_default().join(Home::expand(given));
        if !path.is_absolute() {
            return Err(
                Error::invalid(format!("`{given}` is relative"), "Give the full path.").into()
            );
        }
        Ok(real_path(&path))
    }

    async fn target(&self, db: &mut Db, project: Option<&str>) -> Result<Target> {
        let folder = match project.map(str::trim).filter(|given| !given.is_empty()) {
            Some(given) => {
                if let Some(project) = by_id_or_name(db, given).await? {
                    return Ok(Target::Project(project.into()));
                }
                if !given.contains(['/', '\\']) && !matches!(given, "." | "..") {
                    return Err(unknown_project(given).into());
                }
                self.path(given)?
            }
            None => {
                let bound = self.session.as_ref().and_then(|session| session.project_id.as_deref());
                match (projects::by_id(db, bound).await?, &self.folder) {
                    (Some(project), _) => return Ok(Target::Project(project.into())),
                    (None, Some(folder)) => folder.clone(),
                    (None, None) => return Ok(Target::Nowhere),
                }
            }
        };
        let place = identity::locate(db, &folder).await?;
        match (projects::by_id(db, place.project_id.as_deref()).await?, project) {
            (Some(project), _) => Ok(Target::Project(project.into())),
            (None, Some(given))
                if !folder.is_dir() && surroundings::unseen_repository(&folder).is_none() =>
            {
                Err(unknown_project(given).into())
            }
            (None, _) => Ok(Target::Unclaimed(Box::new(place))),
        }
    }

    /// Returns the named project or the caller's, and creates nothing. Fails if the name is
    /// unknown.
    pub async fn project(&self, db: &mut Db, project: Option<&str>) -> Result<Option<ProjectRow>> {
        Ok(match self.target(db, project).await? {
            Target::Project(project) => Some(*project),
            _ => None,
        })
    }

    /// Like [`Self::project`], but also fails if the folder is in no project.
    pub async fn existing_project(&self, db: &mut Db, project: Option<&str>) -> Result<ProjectRow> {
        let missing = || project.map_or_else(no_project, unknown_project).into();
        self.project(db, project).await?.ok_or_else(missing)
    }

    /// Returns the project that a save goes to, and makes one of the folder if need be. Fails if
    /// there is no folder that can be one.
    pub async fn project_to_write(&self, tx: &mut Tx, project: Option<&str>) -> Result<ProjectRow> {
        let id = match self.target(tx, project).await? {
            Target::Project(found) => {
                self.record_checkout(tx, &found).await?;
                return Ok(*found);
            }
            Target::Unclaimed(place) => place.settle(tx).await?,
            Target::Nowhere => None,
        };
        let created = projects::by_id(tx, id.as_deref()).await?.ok_or_else(no_project)?;
        if let (None, Some(id)) = (project, &self.session_id)
            && let Some(mut session) =
                sessions::get(tx, id).await?.filter(|s| s.project_id.is_none())
        {
            identity::bind(tx, &mut session, &created.id).await?;
        }
        Ok(created)
    }

    /// Records the caller's repository, since the cached context of a moved one is not found
    /// otherwise.
    async fn record_checkout(&self, tx: &mut Tx, project: &ProjectRow) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let is_listed = |repository: Repository| {
            project.root_paths.iter().any(|root| Path::new(root) == repository.main_worktree())
        };
        if surroundings::repository(folder).is_none_or(is_listed) {
            return Ok(());
        }
        match identity::locate(tx, folder).await? {
            place if place.project_id.as_ref() == Some(&project.id) => {
                place.assign(tx, &project.id).await
            }
            _ => Ok(()),
        }
    }

    /// Returns the project whose knowledge a caller in a submodule is also told, unless the caller
    /// has named a project.
    pub async fn parent_project(
        &self,
        db: &mut Db,
        project: Option<&str>,
    ) -> Result<Option<String>> {
        identity::parent_project(db, self.folder.as_deref().filter(|_| project.is_none())).await
    }

    /// Returns whether the call comes from an agent's tool.
    pub fn is_agent(&self) -> bool {
        mcp::is_agent(&self.origin)
    }

    /// Returns what a read may see: one project, or all if asked for or if a person is in none.
    pub async fn visibility(&self, db: &mut Db, project: Option<&str>) -> Result<Visibility> {
        if project.is_some_and(|given| given.trim() == ALL_PROJECTS) {
            return Ok(Visibility::Everything);
        }
        Ok(match self.target(db, project).await? {
            Target::Project(project) => Visibility::Project(Some(project.id)),
            _ if self.is_agent() => Visibility::Project(None),
            Target::Unclaimed(place) if place.repository.is_none() && project.is_none() => {
                Visibility::Everything
            }
            Target::Nowhere if self.session_id.is_none() => Visibility::Everything,
            // A repository with no memory yet, or a session that we know nothing about.
            _ => Visibility::Project(None),
        })
    }

    /// Returns the caller's session, and puts it on record if no hook has done so. Callers that
    /// have none, such as the command line, share one in each project.
    pub async fn session_to_write(&self, tx: &mut Tx, project: &ProjectRow) -> Result<SessionRow> {
        let mut id = format!("{MANUAL_SESSION}{}", project.id);
        if let Some(own) = &self.session_id {
            let bound = sessions::get(tx, own).await?.and_then(|session| session.project_id);
            if bound.is_none_or(|bound| bound == project.id) {
                id = own.clone();
            }
        }
        let mut session = sessions::get(tx, &id).await?.unwrap_or_else(|| SessionRow {
            id,
            origin: self.origin.clone(),
            cwd: self
                .folder
                .as_ref()
                .map(|folder| folder.to_string_lossy().into_owned())
                .unwrap_or_default(),
            started_at: self.at,
            ..SessionRow::default()
        });
        session.last_activity_at = session.last_activity_at.max(self.at);
        session.branch = self.new_memory(project).branch.or(session.branch);
        identity::bind(tx, &mut session, &project.id).await?;
        Ok(session)
    }

    /// Stores a new memory of the caller's, and returns it. Fails if it has been forgotten.
    pub async fn insert(
        &self,
        tx: &mut Tx,
        project: &ProjectRow,
        memory: Memory,
    ) -> Result<Admitted<Memory>> {
        let memory = rules::decided(None, memory, self.author);
        let memory = self.services.gate().memory(Some(&project.id), memory, self.dating)?;
        let seq = memories::insert(tx, Some(&project.id), &memory).await?;
        tx.changes.saved.push(seq);
        Ok(memory)
    }

    /// Stores the caller's new state of a memory; see [`knowledge::revise`].
    pub async fn revise(&self, tx: &mut Tx, old: &MemoryRow, memory: Memory) -> Result<Outcome> {
        tx.changes.saved.push(old.seq);
        let mut memory = rules::decided(Some(&old.memory), memory, self.author);
        // An agent that has revised a person's rule must not become its owner.
        if self.author == Author::Other && rules::is_guarded(&old.memory) {
            memory.origin.clone_from(&old.memory.origin);
        }
        knowledge::revise(&self.services.gate(), tx, old, memory, self.dating).await
    }

    /// Returns what the privacy gate needs to know of the caller, who is in this project.
    pub fn provenance<'b>(&'b self, project: Option<&'b ProjectRow>) -> Provenance<'b> {
        Provenance {
            folder: self.folder.as_deref(),
            project: project.map(|project| project.id.as_str()),
            project_name: project.map(|project| project.name.as_str()),
            ..self.session.as_ref().map(SessionRow::provenance).unwrap_or_default()
        }
    }

    /// Ties a memory to the caller's checkout as it is now.
    pub async fn tie(&self, project: &ProjectRow, memory: &mut Memory) {
        staleness::tie(&self.services.gate(), project, self.folder.as_deref(), memory).await;
    }

    /// Returns an empty memory that says where, when and by whom it was made.
    pub fn new_memory(&self, project: &ProjectRow) -> Memory {
        let is_own = |repository: &Repository| {
            let top = repository.main_worktree();
            project.root_paths.iter().any(|root| Path::new(root).starts_with(top))
        };
        let repository = self.folder.as_deref().and_then(surroundings::repository).filter(is_own);
        Memory {
            id: ids::short(),
            created: self.at,
            updated: self.at,
            origin: self.origin.clone(),
            session_id: self.session_id.clone(),
            branch: repository.as_ref().and_then(Repository::branch),
            commit: repository.as_ref().and_then(Repository::commit),
            ..Memory::default()
        }
    }
}

fn is_home(folder: &str) -> bool {
    let folder = real_path(Path::new(folder));
    Home::user().is_some_and(|home| real_path(&home).starts_with(folder))
}

/// Guesses the session for a host that does not tell its servers: the one whose hook announced this
/// call, or else the only one that is at work. It must be in the server's folder, if that has one.
async fn likeliest_caller(db: &mut Db, call: &Call, mark: &str) -> Result<Option<SessionRow>> {
    // The call may have waited for the user's approval.
    let since = call.at.saturating_sub(30 * time::MINUTE);
    let folder = call.caller.cwd.as_deref().filter(|cwd| !is_home(cwd));
    let folder = folder.map(|folder| real_path(Path::new(folder)));
    let is_here = |session: &SessionRow| {
        let own = real_path(Path::new(&session.cwd));
        folder.as_ref().is_none_or(|folder| {
            own.starts_with(folder) || (folder.starts_with(&own) && !is_home(&session.cwd))
        })
    };
    let announced = sessions::by_call_mark(db, mark, (since, call.at)).await?;
    if let Some(session) = announced.into_iter().find(is_here) {
        return Ok(Some(session));
    }
    let mut working = sessions::in_a_turn(db, &call.caller.origin, since).await?;
    working.retain(is_here);
    Ok(working.pop().filter(|_| working.is_empty()))
}

/// Finds a project by a present or former id, or else by name.
pub async fn by_id_or_name(db: &mut Db, given: &str) -> Result<Option<ProjectRow>> {
    match projects::by_any_id(db, given).await? {
        None => projects::by_name(db, given).await,
        found => Ok(found),
    }
}

fn unknown_project(given: &str) -> Error {
    let message = format!("there is no project `{}`", text::truncate(given, 200));
    Error::not_found(message, "`ctxmgr project list` and contextmanager_list_projects show them.")
}
