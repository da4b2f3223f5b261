//! Reads one team file, and moves text between it and its memory.

use ctxmgr_core::api::{Memory, check_memory_size, check_name, from_json};
use ctxmgr_core::limits::MEMORY_BYTES;
use ctxmgr_core::markdown::{self, Document};
use ctxmgr_core::{ids, time};

use super::{CardFolder, ORIGIN};
use crate::error::Result;
use crate::policy::Dating;
use crate::policy::rules::{self, Author};
use crate::services::Services;
use crate::store::memories::{self, MemoryRow};
use crate::store::team::{self, Link};
use crate::store::{Tx, erase};

/// A team file as it was read or written.
pub struct Card {
    /// The path below the cards folder.
    pub path: String,
    pub bytes: Vec<u8>,
    document: Document,
    /// The memory that the file states, after redaction.
    pub said: Memory,
    /// The digest of that memory's text.
    pub wording: String,
}

fn redacted(services: &Services, memory: &Memory) -> ctxmgr_core::Result<Memory> {
    let mut fields = serde_json::json!(memory);
    services.settings().redactor.json(&mut fields);
    // These pick things out, and a user's pattern may happen to match them.
    (fields["id"], fields["kind"]) = (memory.id.clone().into(), memory.kind.as_str().into());
    from_json(&fields)
}

impl Card {
    /// Parses and redacts a file's bytes, and drops an id that is not safe to print. Fails with the
    /// reason if the file is malformed, empty or too large.
    pub fn parse(
        services: &Services,
        path: &str,
        bytes: Vec<u8>,
    ) -> std::result::Result<Self, String> {
        if bytes.len() > MEMORY_BYTES {
            return Err(format!("it would be larger than {} MiB", MEMORY_BYTES >> 20));
        }
        let document = Document::parse(&bytes)?;
        let mut said = redacted(services, &document.memory(path)).map_err(|error| error.message)?;
        if said.content.trim().is_empty() {
            return Err("it has no text below its title".to_owned());
        }
        check_memory_size(&said).map_err(|error| error.message)?;
        said.check()
            .iter()
            .try_for_each(ctxmgr_calls::rules::validate)
            .map_err(|error| error.message)?;
        // An id is printed beside recalled text and typed into shells.
        let is_plain = said.id.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
            && services.settings().redactor.text(&said.id) == said.id;
        if !is_plain || check_name("id", &said.id).is_err() {
            said.id.clear();
        }
        let wording = markdown::wording(&said);
        Ok(Self { path: path.to_owned(), bytes, document, said, wording })
    }

    /// Reads and parses a file, or fails with the reason.
    pub fn read(
        services: &Services,
        folder: &CardFolder,
        path: &str,
    ) -> std::result::Result<Self, String> {
        Self::parse(services, path, folder.read(path)?)
    }

    /// Writes a new file for a memory. Fails if the file exists, or its text could not be read
    /// back.
    pub fn create(
        services: &Services,
        folder: &CardFolder,
        path: &str,
        memory: &Memory,
    ) -> std::result::Result<Self, String> {
        let memory = redacted(services, memory).map_err(|error| error.message)?;
        let card = Self::written(services, path, &Document::of(&memory))?;
        folder.write(path, None, &card.bytes).map(|()| card)
    }

    /// Edits the file to say what the memory does. Fails if it has changed since it was read.
    pub fn rewrite(
        &self,
        services: &Services,
        folder: &CardFolder,
        memory: &Memory,
    ) -> std::result::Result<Self, String> {
        let mut document = self.document.clone();
        document.edit(&self.said, &redacted(services, memory).map_err(|error| error.message)?);
        let card = Self::written(services, &self.path, &document)?;
        folder.write(&self.path, Some(&self.bytes), &card.bytes).map(|()| card)
    }

    fn written(
        services: &Services,
        path: &str,
        document: &Document,
    ) -> std::result::Result<Self, String> {
        Self::parse(services, path, document.bytes())
            .map_err(|why| format!("the memory's text would not be read back ({why})"))
    }

    /// Returns whether a tombstone covers its text, taken as the memory with this id.
    pub fn is_forgotten(&self, services: &Services, project: &str, id: &str) -> bool {
        let memory = Memory { id: id.to_owned(), ..self.said.clone() };
        services.gate().memory(Some(project), memory, Dating::Foreign).is_err()
    }

    /// Says what is wrong with a date in the file, which is then taken from the file's own time.
    pub fn date_problem(&self) -> Option<String> {
        let key = self.document.unclear_date()?;
        Some(format!("its `{key}` date is unclear and is not used; write it like 2026-03-14"))
    }

    /// Returns the link that records that the memory and this file agree.
    pub fn agreed(&self, link: Link) -> Link {
        let (file_id, path) = (self.said.id.clone(), self.path.clone());
        // A file with a problem is read at every comparison, so that it goes on being reported.
        let seen = self.date_problem().is_none().then(|| ids::digest(&self.bytes));
        Link { file_id, path, base: self.wording.clone(), seen: seen.unwrap_or_default(), ..link }
    }

    /// Returns the memory of a file that is new here. `modified` stands in for times that it does
    /// not state.
    pub fn new_memory(&self, id: String, modified: i64) -> Memory {
        let time = |stated: i64| if stated > 0 { stated } else { modified }.min(time::now());
        let (created, updated) = (time(self.said.created), time(self.said.updated));
        let memory =
            Memory { id, created, updated, origin: ORIGIN.to_owned(), ..self.said.clone() };
        rules::decided(None, memory, Author::Other)
    }
}

/// Gives a memory the file's text, and keeps its own in the history. Going back to an earlier text
/// takes that out of the history, so changing branches does not lengthen it.
pub async fn take(services: &Services, tx: &mut Tx, row: &MemoryRow, card: &Card) -> Result<()> {
    if markdown::wording(&row.memory) == card.wording {
        return Ok(());
    }
    let revisions = memories::revisions(tx, row.seq).await?;
    let earlier = revisions.into_iter().find(|old| markdown::wording(old) == card.wording);
    let earlier_number = earlier.as_ref().map(|earlier| earlier.revision);
    let same_content = row.memory.content == card.said.content;
    let Memory { wrong, ties, branch, commit, .. } = match earlier {
        _ if same_content => row.memory.clone(),
        earlier => earlier.unwrap_or_else(|| card.said.clone()),
    };
    let memory = Memory {
        wrong,
        ties,
        branch,
        commit,
        session_id: None,
        origin: ORIGIN.to_owned(),
        updated: time::now().max(row.memory.updated),
        revision: row.memory.revision + 1,
        ..markdown::adopt(row.memory.clone(), &card.said)
    };
    let memory = rules::decided(Some(&row.memory), memory, Author::Other);
    // The caller has refused a file whose own text was forgotten.
    let memory = services.gate().memory(row.project_id.as_deref(), memory, Dating::Now)?;
    if let Some(number) = earlier_number {
        erase::revision(tx, row.seq, number).await?;
    }
    memories::keep_revision(tx, row).await?;
    memories::replace(tx, row, &memory).await
}

/// Archives a memory whose file is gone, or brings it back. The user's own archiving stays, and
/// so does a rule that they have set to block.
pub async fn hide(tx: &mut Tx, link: &mut Link, absent: bool) -> Result<()> {
    if link.absent == absent {
        return Ok(());
    }
    let Some(row) = memories::by_seq(tx, link.memory).await? else { return Ok(()) };
    let hides = absent && row.memory.blocking.is_none();
    let archived = hides || (row.memory.archived && !link.hidden);
    (link.absent, link.hidden) = (absent, hides && !row.memory.archived);
    if archived != row.memory.archived {
        memories::amend(tx, &row, |memory| memory.archived = archived).await?;
    }
    team::save_link(tx, link).await
}

/// Makes a memory its owner's alone, so that no file affects it any more.
pub async fn unlink(tx: &mut Tx, mut link: Link) -> Result<()> {
    hide(tx, &mut link, false).await?;
    team::save_link(tx, &Link { unshared: true, own: true, ..link }).await
}
