//! The lineages of the memories that travel to other machines, and of those that were removed.

use std::collections::{BTreeMap, HashMap};

use ctxmgr_core::api::Memory;
use sqlx::FromRow;
use sqlx::types::Json;

use super::Db;
use super::memories::{self, MemoryRow};
use super::sql::{Queries, params};
use crate::analysis::lineage::{Lineage, Replica, travels};
use crate::error::Result;
use crate::policy::mark;

#[derive(FromRow)]
struct Row {
    digest: String,
    memory: Option<i64>,
    project_id: Option<String>,
    lineage: Option<Json<Lineage>>,
}

/// The copy of a memory that is stored here.
#[derive(Default)]
pub struct Stored {
    /// The digest of the memory's id.
    pub digest: String,
    pub project_id: Option<String>,
    /// This is `None` if the memory was removed, or was never here.
    pub row: Option<MemoryRow>,
    pub replica: Replica,
}

fn assemble(
    digest: String,
    row: MemoryRow,
    known: Option<Lineage>,
    history: Vec<Memory>,
) -> Stored {
    let mut lineage = known.unwrap_or_else(|| Lineage::implied(&history, &row.memory));
    // A memory may have been stored again under the id of one that was removed.
    lineage.include(&row.memory);
    let replica = Replica { lineage, current: Some(row.memory.clone()), history };
    Stored { digest, project_id: row.project_id.clone(), row: Some(row), replica }
}

async fn assemble_all(db: &mut Db, rows: Vec<Row>) -> Result<Vec<Stored>> {
    let seqs: Vec<i64> = rows.iter().filter_map(|row| row.memory).collect();
    let (mut present, mut histories) = (HashMap::new(), HashMap::<i64, Vec<Memory>>::new());
    if !seqs.is_empty() {
        present = memories::by_seqs(db, &seqs).await?;
        let sql = "SELECT memory, snapshot FROM revisions
             WHERE memory IN (SELECT value FROM json_each(?)) ORDER BY memory, revision";
        for (seq, Json(revision)) in db.all::<(i64, _)>(sql, params![Json(seqs)]).await? {
            histories.entry(seq).or_default().push(revision);
        }
    }
    let stored = |Row { digest, memory, project_id, lineage }| {
        let lineage = lineage.map(|Json(lineage)| lineage);
        match memory.and_then(|seq| present.remove(&seq)) {
            Some(row) => {
                let history = histories.remove(&row.seq).unwrap_or_default();
                assemble(digest, row, lineage, history)
            }
            None => {
                let replica =
                    Replica { lineage: lineage.unwrap_or_default(), ..Replica::default() };
                Stored { digest, project_id, row: None, replica }
            }
        }
    };
    Ok(rows.into_iter().map(stored).collect())
}

async fn row(db: &mut Db, digest: &str) -> Result<Option<Row>> {
    db.first("SELECT * FROM replicas WHERE digest = ?", params![digest]).await
}

/// Returns what is stored under the digest of an id, which may be nothing.
pub async fn by_digest(db: &mut Db, digest: &str) -> Result<Stored> {
    let found = row(db, digest).await?.into_iter().collect();
    let unknown = || Stored { digest: digest.to_owned(), ..Stored::default() };
    Ok(assemble_all(db, found).await?.pop().unwrap_or_else(unknown))
}

/// Returns a memory with its history and lineage, whether or not it travels.
pub async fn of(db: &mut Db, memory: &MemoryRow) -> Result<Stored> {
    let digest = mark(&memory.memory.id);
    let lineage = row(db, &digest).await?.and_then(|row| row.lineage).map(|it| it.0);
    let mut history = memories::revisions(db, memory.seq).await?;
    history.reverse();
    Ok(assemble(digest, memory.clone(), lineage, history))
}

/// Returns whether a memory travels. One that has done so goes on, even if it is no longer pinned.
pub async fn is_travelling(db: &mut Db, memory: &Memory) -> Result<bool> {
    Ok(travels(memory) || row(db, &mark(&memory.id)).await?.is_some())
}

/// Stores a lineage, with the memory's `seq` or else the project from which it was removed.
pub async fn save(
    db: &mut Db,
    digest: &str,
    (memory, project): (Option<i64>, Option<&str>),
    lineage: &Lineage,
) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO replicas (digest, memory, project_id, lineage)
         VALUES (?1, ?2, iif(?2 IS NULL, ?3), ?4)";
    db.run(sql, params![digest, memory, project, Json(lineage)]).await.map(drop)
}

/// Changes the lineage of a stored memory.
pub async fn change(db: &mut Db, row: &MemoryRow, edit: impl FnOnce(&mut Lineage)) -> Result<()> {
    let Stored { digest, replica: Replica { mut lineage, .. }, .. } = of(db, row).await?;
    edit(&mut lineage);
    save(db, &digest, (Some(row.seq), None), &lineage).await
}

pub(super) async fn note_insertion(db: &mut Db, seq: i64, memory: &Memory) -> Result<()> {
    if travels(memory) {
        let sql = "INSERT INTO replicas (digest, memory) VALUES (?, ?) ON CONFLICT (digest)
             DO UPDATE SET memory = excluded.memory, project_id = NULL, stamp = excluded.stamp";
        db.run(sql, params![mark(&memory.id), seq]).await?;
    }
    Ok(())
}

pub(super) async fn note_change(db: &mut Db, old: &MemoryRow, new: &Memory) -> Result<()> {
    if travels(new) || is_travelling(db, &old.memory).await? {
        change(db, old, |lineage| lineage.note(&old.memory, new)).await?;
    }
    Ok(())
}

pub(super) async fn note_removal(db: &mut Db, old: &MemoryRow) -> Result<()> {
    if is_travelling(db, &old.memory).await? {
        let Stored { digest, replica: Replica { mut lineage, .. }, .. } = of(db, old).await?;
        lineage.note_removal();
        save(db, &digest, (None, old.project_id.as_deref()), &lineage).await?;
    }
    Ok(())
}

/// Records that a memory which was just removed is forgotten, so that no copy of it counts.
pub async fn note_forgetting(db: &mut Db, id: &str) -> Result<()> {
    let Some(Row { digest, project_id, lineage: Some(Json(mut lineage)), .. }) =
        row(db, &mark(id)).await?
    else {
        return Ok(());
    };
    lineage.note_forgetting();
    save(db, &digest, (None, project_id.as_deref()), &lineage).await
}

/// Deletes the record of a memory's removal, so that other machines keep their copies.
pub async fn drop_removal(db: &mut Db, id: &str) -> Result<()> {
    db.run("DELETE FROM replicas WHERE digest = ?", params![mark(id)]).await.map(drop)
}

/// Works like [`drop_removal`] for all that was removed from a project.
pub async fn drop_removals(db: &mut Db, project: &str) -> Result<()> {
    db.run("DELETE FROM replicas WHERE project_id = ?", params![project]).await.map(drop)
}

/// Gives their rows to some of the memories that may lack one. Returns false once none is left.
pub async fn catch_up(db: &mut Db) -> Result<bool> {
    let sql = "DELETE FROM unreplicated WHERE memory IN (SELECT memory FROM unreplicated LIMIT 200)
         RETURNING memory";
    let seqs: Vec<i64> = db.column(sql, params![]).await?;
    for (seq, row) in memories::starts_by_seqs(db, &seqs).await? {
        note_insertion(db, seq, &row.memory).await?;
    }
    Ok(!seqs.is_empty())
}

/// Returns, for each part that has any row, a number that changes whenever one of its rows or their
/// team files do. It reads no memory, which keeps a sync of one change quick.
pub async fn part_stamps(db: &mut Db) -> Result<BTreeMap<String, i64>> {
    let sql = "SELECT substr(digest, 1, 2), sum(stamp) FROM (
           SELECT digest, stamp FROM replicas
           UNION ALL SELECT digest, stamp FROM team_cards CROSS JOIN replicas USING (memory)
           WHERE NOT unshared) GROUP BY 1";
    Ok(db.all(sql, params![]).await?.into_iter().collect())
}

/// Returns what there is to send in one part, ordered by digest, given the projects that leave. A
/// removal may be from a project that is gone. A memory with a team file travels with its repository.
pub async fn part(db: &mut Db, projects: &[&str], name: &str) -> Result<Vec<Stored>> {
    let sql = "SELECT r.* FROM replicas r LEFT JOIN memories m ON m.seq = r.memory
         WHERE (coalesce(m.project_id, r.project_id) IN (SELECT value FROM json_each(?1))
                OR (r.memory IS NULL AND NOT EXISTS (SELECT 1 FROM projects WHERE id = r.project_id)))
           AND NOT EXISTS (SELECT 1 FROM team_cards WHERE memory = r.memory AND NOT unshared)
           AND digest > ?2 AND digest < ?2 || 'g' ORDER BY digest";
    let rows = db.all(sql, params![Json(projects), name]).await?;
    assemble_all(db, rows).await
}

/// Returns the next removals after so many, from one project or from all.
pub async fn removals(db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<Stored>> {
    let sql = "SELECT * FROM replicas WHERE memory IS NULL AND (?1 IS NULL OR project_id = ?1)
           AND lineage ->> 'isDerived' IS NULL ORDER BY digest LIMIT 500 OFFSET ?2";
    let rows = db.all(sql, params![project, after]).await?;
    assemble_all(db, rows).await
}
