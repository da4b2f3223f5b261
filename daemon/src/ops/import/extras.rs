//! Imports the records of an export that only make sense beside what they refer to.

use std::path::Path;

use ctxmgr_core::api::{Outcome, Receipt};
use ctxmgr_core::markdown::wording;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::features::instructions::Document;
use crate::ops::Scope;
use crate::policy::Provenance;
use crate::store::instructions::{self, Kept};
use crate::store::team::{self, Link};
use crate::store::{Tx, Visibility, injections, memories, sessions};

/// What became of a record.
pub enum RecordOutcome {
    Stored(Outcome),
    /// It was left out for this reason.
    Skipped(&'static str),
}

/// An exported record of what a session was told at one time.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InjectionRecord {
    pub session_id: String,
    pub at: i64,
    #[serde(flatten)]
    pub receipt: Receipt,
}

/// An exported record of an instructions file whose block is kept current.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstructionsRecord {
    pub path: String,
    /// The daemon created the file, so it may delete it with the block.
    #[serde(default)]
    pub made_by_us: bool,
}

/// An exported link between a memory and its team file.
#[derive(Serialize, Deserialize)]
pub struct SharedRecord {
    /// The id of the memory.
    pub id: String,
    /// The digest of the memory's text when it was exported.
    pub wording: String,
    #[serde(flatten)]
    pub link: Link,
}

/// Imports the record of an injection, or skips it if its session is not here. Fails if it has been
/// forgotten.
pub async fn injection(
    scope: &Scope<'_>,
    tx: &mut Tx,
    InjectionRecord { session_id, at, receipt }: InjectionRecord,
    dry_run: bool,
) -> Result<RecordOutcome> {
    let session = sessions::get(tx, &session_id).await?;
    let project = session.as_ref().and_then(|session| session.project_id.as_deref());
    let from = Provenance { session: Some(&session_id), project, ..Provenance::default() };
    let receipt = scope.services.gate().receipt(receipt, &from, at)?;
    let is_new = match session {
        Some(session) => injections::record(tx, session.seq, at, &receipt).await?,
        // A dry run has not kept the sessions of its earlier batches.
        None if dry_run => true,
        None => return Ok(RecordOutcome::Skipped("an injection whose session is not here")),
    };
    Ok(RecordOutcome::Stored(if is_new { Outcome::Created } else { Outcome::Unchanged }))
}

/// Resumes the upkeep of an instructions file that has a block. An import puts no block in a file.
pub async fn instructions_file(
    tx: &mut Tx,
    project: Option<String>,
    InstructionsRecord { path, made_by_us }: InstructionsRecord,
) -> Result<RecordOutcome> {
    if instructions::all(tx).await?.iter().any(|kept| kept.path == path) {
        return Ok(RecordOutcome::Stored(Outcome::Unchanged));
    }
    let file = Path::new(&path);
    let has_block = file.is_absolute()
        && file.is_file()
        && Document::read(file).is_ok_and(|document| document.has_block());
    let Some(project_id) = project.filter(|_| has_block) else {
        return Ok(RecordOutcome::Skipped(
            "an instructions file that is not here or has no block of ours",
        ));
    };
    instructions::save(tx, &Kept { path, project_id, created: made_by_us }).await?;
    Ok(RecordOutcome::Stored(Outcome::Created))
}

/// Links a memory to its team file again. Trust in the folder is not imported.
pub async fn shared(tx: &mut Tx, record: SharedRecord, dry_run: bool) -> Result<RecordOutcome> {
    let row = match memories::by_id(tx, &Visibility::Everything, &record.id).await? {
        Some(row) => row,
        // A dry run has not kept the memories of its earlier batches.
        None if dry_run => return Ok(RecordOutcome::Stored(Outcome::Created)),
        None => {
            return Ok(RecordOutcome::Skipped("a link to a team file whose memory is not here"));
        }
    };
    if team::link(tx, row.seq).await?.is_some() {
        return Ok(RecordOutcome::Stored(Outcome::Unchanged));
    }
    // Otherwise text that was never shared would be written to the repository.
    let Some(project_id) = row.project_id.filter(|_| wording(&row.memory) == record.wording) else {
        return Ok(RecordOutcome::Skipped(
            "a link to a team file whose memory has other text here",
        ));
    };
    team::save_link(tx, &Link { memory: row.seq, project_id, ..record.link }).await?;
    Ok(RecordOutcome::Stored(Outcome::Created))
}
