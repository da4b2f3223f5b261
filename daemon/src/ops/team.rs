//! Shares memories through the repository, and turns that on and off.

use ctxmgr_core::api::*;
use ctxmgr_core::markdown::wording;
use ctxmgr_core::{Error, ErrorKind};

use super::scope::no_folder;
use super::{Scope, memory};
use crate::error::Result;
use crate::features::staleness::Checkout;
use crate::features::team::{self, Approval, Card, CardFolder};
use crate::services::Services;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::ProjectRow;
use crate::store::replicas;
use crate::store::team::{self as links, Link, TeamRow};
use crate::store::{Db, Tx};

async fn checkout(scope: &Scope<'_>, db: &mut Db, project: &ProjectRow) -> Result<TeamRow> {
    team::locate(db, project, scope.folder.as_deref())
        .await?
        .ok_or_else(|| no_folder(project).into())
}

async fn report(
    scope: &Scope<'_>,
    tx: &mut Tx,
    row: TeamRow,
    approval: Approval,
) -> Result<TeamReport> {
    let changes = team::compare(scope.services, tx, &row, approval).await?;
    if row.mode != TeamMode::Announcing || links::project(tx, &row.project_id).await?.is_some() {
        links::save_project(tx, &row).await?;
        scope.ops.team.outdate(&row.project_id);
    }
    let cards = links::cards(tx, &row.project_id).await?;
    let folder = CardFolder::of(&row.root).top().display().to_string();
    Ok(TeamReport { folder, mode: row.mode, changes, cards })
}

/// Approves and starts following the checkout's team cards, and reports what that changed.
pub async fn sync(scope: &Scope<'_>, tx: &mut Tx, op: SyncTeam) -> Result<TeamReport> {
    let project = scope.project_to_write(tx, op.project.as_deref()).await?;
    let row = TeamRow { mode: TeamMode::Following, ..checkout(scope, tx, &project).await? };
    report(scope, tx, row, Approval::Given).await
}

/// Compares the checkout's team cards without changing the mode, and reports the result.
pub async fn status(scope: &Scope<'_>, tx: &mut Tx, op: GetTeamStatus) -> Result<TeamReport> {
    let project = scope.project(tx, op.project.as_deref()).await?;
    // A fresh clone is no project yet, and looking at it does not make it one.
    let row = match (project, &op.project, &scope.folder) {
        (Some(project), ..) => checkout(scope, tx, &project).await?,
        (None, None, Some(folder)) => TeamRow {
            project_id: String::new(),
            mode: TeamMode::Announcing,
            root: Checkout::around(folder).root.to_string_lossy().into_owned(),
        },
        (None, given, _) => {
            let project = scope.existing_project(tx, given.as_deref()).await?;
            checkout(scope, tx, &project).await?
        }
    };
    report(scope, tx, row, Approval::AsBefore).await
}

/// Turns team memory off, and archives the memories that came from other people's files.
pub async fn stop(scope: &Scope<'_>, tx: &mut Tx, op: StopTeam) -> Result<TeamReport> {
    let project = scope.project_to_write(tx, op.project.as_deref()).await?;
    let row = TeamRow { mode: TeamMode::Off, ..checkout(scope, tx, &project).await? };
    let mut removed = 0;
    for mut link in links::links(tx, &project.id).await?.into_iter().filter(|link| !link.unshared) {
        let is_foreign = !link.own;
        removed += u64::from(is_foreign && !link.absent);
        team::hide(tx, &mut link, is_foreign).await?;
    }
    let mut report = report(scope, tx, row, Approval::AsBefore).await?;
    report.changes.removed = removed;
    Ok(report)
}

/// A memory that a command names, in the checkout that the command is about.
struct Target {
    row: MemoryRow,
    team: TeamRow,
    folder: CardFolder,
    link: Option<Link>,
}

impl Target {
    async fn find(scope: &Scope<'_>, tx: &mut Tx, project: Option<&str>, id: &str) -> Result<Self> {
        let row = memory::by_id_or_title(scope, tx, project, id).await?;
        if !row.memory.kind.traits().is_shareable {
            let message = format!(
                "{} is of the kind {}, which is not shared",
                memory::quoted(&row.memory),
                row.memory.kind
            );
            let hint =
                "Share a card, convention or decision; `ctxmgr review` makes cards of captures.";
            return Err(Error::invalid(message, hint).into());
        }
        let owner = scope.existing_project(tx, row.project_id.as_deref()).await?;
        if scope.project(tx, project).await?.is_some_and(|asked| asked.id != owner.id) {
            let message = format!("`{id}` belongs to {}", owner.name);
            return Err(Error::invalid(message, "Share it in that project.").into());
        }
        let team = checkout(scope, tx, &owner).await?;
        let link = links::link(tx, row.seq).await?;
        Ok(Self { folder: CardFolder::of(&team.root), row, team, link })
    }

    fn refusal(&self, path: &str, reason: &str) -> Error {
        let message = format!("{}: {reason}", self.folder.top().join(path).display());
        Error::new(ErrorKind::Conflict, message, "Put that right and try again.")
    }

    /// Returns the memory's file in this checkout, whether it is linked or not.
    fn card(&self, services: &Services) -> Result<Option<Card>> {
        let id = self.link.as_ref().map_or(&self.row.memory.id, |link| &link.file_id);
        if let Some(link) = self.link.as_ref().filter(|link| self.folder.has(&link.path)) {
            let card = Card::read(services, &self.folder, &link.path);
            let card = card.map_err(|reason| self.refusal(&link.path, &reason))?;
            if id.is_empty() || card.said.id == *id {
                return Ok(Some(card));
            }
        }
        let files = self.folder.list().map_err(|reason| self.refusal("", &reason))?.files;
        let mut cards =
            files.iter().flat_map(|file| Card::read(services, &self.folder, &file.path));
        Ok(cards.find(|card| !id.is_empty() && card.said.id == *id))
    }

    /// Like [`Self::card`], but refuses a file that says something which the memory has never held.
    fn agreeing_card(&self, services: &Services) -> Result<Option<Card>> {
        let is_known = |card: &Card| {
            card.wording == wording(&self.row.memory)
                || self.link.as_ref().is_some_and(|link| link.base == card.wording)
        };
        match self.card(services)? {
            Some(card) if !is_known(&card) => {
                let id = &self.row.memory.id;
                let hint = format!("Run `ctxmgr team resolve {id} --keep mine` or `--keep file`.");
                Err(Error { hint, ..self.refusal(&card.path, "it differs from the memory") }.into())
            }
            card => Ok(card),
        }
    }

    /// Writes the memory to its file. Returns the file, and whether it has changed.
    fn write(&self, services: &Services, card: Option<Card>) -> Result<(Card, bool)> {
        let memory = &self.row.memory;
        let (path, written) = match card {
            Some(card) if card.wording == wording(memory) => return Ok((card, false)),
            Some(card) => (card.path.clone(), card.rewrite(services, &self.folder, memory)),
            None => {
                let path = self.folder.free_name(memory).map_err(|why| self.refusal("", &why))?;
                let id = self.link.as_ref().map(|link| &link.file_id).filter(|id| !id.is_empty());
                let memory = Memory { id: id.unwrap_or(&memory.id).clone(), ..memory.clone() };
                (path.clone(), Card::create(services, &self.folder, &path, &memory))
            }
        };
        Ok((written.map_err(|reason| self.refusal(&path, &reason))?, true))
    }

    async fn link_to(
        mut self,
        scope: &Scope<'_>,
        tx: &mut Tx,
        card: &Card,
        changed: bool,
    ) -> Result<TeamFile> {
        team::take(scope.services, tx, &self.row, card).await?;
        let (memory, project_id) = (self.row.seq, self.team.project_id.clone());
        let fresh = Link { memory, project_id, own: true, ..Link::default() };
        let mut link = card.agreed(Link { unshared: false, ..self.link.take().unwrap_or(fresh) });
        team::hide(tx, &mut link, false).await?;
        links::save_link(tx, &link).await?;
        if self.team.mode == TeamMode::Off {
            self.team.mode = TeamMode::Announcing;
        }
        links::save_project(tx, &self.team).await?;
        scope.ops.team.outdate(&self.team.project_id);
        Ok(self.answer(&card.path, changed))
    }

    fn answer(self, path: &str, changed: bool) -> TeamFile {
        let path = self.folder.top().join(path).display().to_string();
        TeamFile { id: self.row.memory.id, path, changed, mode: self.team.mode, team_problem: None }
    }

    /// Deletes the memory's file. Returns false if this checkout has none.
    fn remove_file(&self, services: &Services) -> Result<bool> {
        let Some(card) = self.agreeing_card(services)? else { return Ok(false) };
        self.folder.remove(&card.path).map_err(|reason| self.refusal(&card.path, &reason))?;
        Ok(true)
    }
}

/// Writes a memory to a team file and links the two. Fails if its kind is not shared, or if its
/// file has other text or cannot be written.
pub async fn share(scope: &Scope<'_>, tx: &mut Tx, op: ShareMemory) -> Result<TeamFile> {
    let target = Target::find(scope, tx, op.project.as_deref(), &op.id).await?;
    let (card, changed) = target.write(scope.services, target.agreeing_card(scope.services)?)?;
    target.link_to(scope, tx, &card, changed).await
}

/// Deletes a memory's team file and keeps the memory. Fails if it is not shared, or if its file has
/// other text.
pub async fn unshare(scope: &Scope<'_>, tx: &mut Tx, op: UnshareMemory) -> Result<TeamFile> {
    let target = Target::find(scope, tx, op.project.as_deref(), &op.id).await?;
    let hint = "`ctxmgr team status` lists those that are.";
    let not_shared = || Error::not_found(format!("`{}` is not shared", op.id), hint);
    let link = target.link.clone().ok_or_else(not_shared)?;
    let changed = target.remove_file(scope.services)?;
    team::unlink(tx, link.clone()).await?;
    replicas::change(tx, &target.row, |lineage| lineage.unshared += 1).await?;
    Ok(target.answer(&link.path, changed))
}

/// Settles a conflict by keeping the memory's text or the file's. Fails if there is no file, or if
/// the text to keep was forgotten.
pub async fn resolve(scope: &Scope<'_>, tx: &mut Tx, op: ResolveShared) -> Result<TeamFile> {
    let mut target = Target::find(scope, tx, op.project.as_deref(), &op.id).await?;
    let hint = "`ctxmgr team status` shows what needs settling.";
    let no_file = || Error::not_found(format!("`{}` has no file in this checkout", op.id), hint);
    let card = target.card(scope.services)?.ok_or_else(no_file)?;
    let is_forgotten =
        card.is_forgotten(scope.services, &target.team.project_id, &target.row.memory.id);
    if op.keep == Side::File {
        if is_forgotten {
            return Err(target.refusal(&card.path, "it holds text that was forgotten here").into());
        }
        return target.link_to(scope, tx, &card, false).await;
    }
    // The file's text may be in no commit, so it passes through the memory into the history.
    let mine = target.row.clone();
    if !is_forgotten {
        team::take(scope.services, tx, &mine, &card).await?;
    }
    let (card, changed) = target.write(scope.services, Some(card))?;
    target.row = memories::by_seq(tx, mine.seq).await?.unwrap_or(mine);
    target.link_to(scope, tx, &card, changed).await
}

/// Returns a shared memory's file in the caller's checkout, if it has one. Fails if that says
/// something which the memory has never held.
pub async fn agreeing_file(
    scope: &Scope<'_>,
    tx: &mut Tx,
    row: &MemoryRow,
    link: &Link,
) -> Result<Option<(TeamRow, Card)>> {
    let owner = scope.existing_project(tx, Some(&link.project_id)).await?;
    let team = team::locate(tx, &owner, scope.folder.as_deref()).await?;
    let Some(team) = team.filter(|team| team.mode != TeamMode::Off) else { return Ok(None) };
    let folder = CardFolder::of(&team.root);
    let target = Target { row: row.clone(), team, folder, link: Some(link.clone()) };
    Ok(target.agreeing_card(scope.services)?.map(|card| (target.team, card)))
}
