//! Deletes the team files of several memories, all or none, and puts them back.

use ctxmgr_core::{Error, ErrorKind};

use super::{Scope, team};
use crate::error::Result;
use crate::features::team::CardFolder;
use crate::store::memories::{self, MemoryRow};
use crate::store::team::{self as links, Link};
use crate::store::{Tx, Visibility};

/// A memory's link to its team file, with all that it takes to put both back.
pub struct Linked {
    id: String,
    link: Link,
    /// This is `None` if the checkout has no such file, or the memory is no longer shared.
    file: Option<File>,
}

impl Linked {
    /// Returns the id of the memory's project.
    pub fn project(&self) -> String {
        self.link.project_id.clone()
    }
}

struct File {
    root: String,
    path: String,
    bytes: Vec<u8>,
}

impl File {
    fn refusal(&self, reason: &str) -> Error {
        let path = CardFolder::of(&self.root).top().join(&self.path);
        let message = format!("{}: {reason}", path.display());
        Error::new(ErrorKind::Conflict, message, "Put that right and try again.")
    }

    fn set_present(&self, is_present: bool) -> Result<()> {
        let folder = CardFolder::of(&self.root);
        let outcome = match is_present {
            true if folder.read(&self.path).is_ok_and(|bytes| bytes == self.bytes) => Ok(()),
            true => folder.write(&self.path, None, &self.bytes),
            false => folder.remove(&self.path),
        };
        Ok(outcome.map_err(|reason| self.refusal(&reason))?)
    }
}

/// Returns a memory's link and file, if it has ever been shared. Fails if the file has other text.
pub async fn of(scope: &Scope<'_>, tx: &mut Tx, row: &MemoryRow) -> Result<Option<Linked>> {
    let Some(link) = links::link(tx, row.seq).await? else { return Ok(None) };
    let found = match link.unshared || link.absent {
        true => None,
        false => team::agreeing_file(scope, tx, row, &link).await?,
    };
    let file =
        found.map(|(team, card)| File { root: team.root, path: card.path, bytes: card.bytes });
    Ok(Some(Linked { id: row.memory.id.clone(), link, file }))
}

/// Writes or deletes the files. If one is refused, those before it are as they were.
fn set_all_present(linked: &[Linked], is_present: bool) -> Result<()> {
    let files: Vec<&File> = linked.iter().filter_map(|it| it.file.as_ref()).collect();
    for (done, file) in files.iter().enumerate() {
        if let Err(refusal) = file.set_present(is_present) {
            files[..done].iter().try_for_each(|file| file.set_present(!is_present))?;
            return Err(refusal);
        }
    }
    Ok(())
}

/// Deletes the files, or the next comparison would bring their memories back.
pub fn remove_all(linked: &[Linked]) -> Result<()> {
    set_all_present(linked, false)
}

/// Puts back the links of memories that are stored, and then their files.
pub async fn restore_all(scope: &Scope<'_>, tx: &mut Tx, linked: &[Linked]) -> Result<()> {
    for Linked { id, link, .. } in linked {
        if let Some(row) = memories::by_id(tx, &Visibility::Everything, id).await? {
            links::save_link(tx, &Link { memory: row.seq, ..link.clone() }).await?;
            scope.ops.team.outdate(&link.project_id);
        }
    }
    set_all_present(linked, true)
}

/// Stops sharing memories, all or none, and returns what they were linked to. Those that are not
/// shared stay as they are.
pub async fn unshare_all(
    scope: &Scope<'_>,
    tx: &mut Tx,
    rows: &[MemoryRow],
) -> Result<Vec<Linked>> {
    let mut all = Vec::new();
    for row in rows {
        let Some(linked) = of(scope, tx, row).await?.filter(|it| !it.link.unshared) else {
            continue;
        };
        let mut link = linked.link.clone();
        crate::features::team::hide(tx, &mut link, false).await?;
        links::save_link(tx, &Link { unshared: true, own: true, ..link }).await?;
        all.push(linked);
    }
    remove_all(&all).map(|()| all)
}
