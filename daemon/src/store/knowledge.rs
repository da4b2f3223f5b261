//! Copies saved knowledge from one database to another. That makes the automatic backups, and
//! recovers from them.

use std::path::Path;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::details;
use ctxmgr_core::kinds::Role;
use sqlx::types::Json;

use super::Db;
use super::sql::{Queries, params};
use crate::error::Result;

/// This `application_id` marks a file that holds knowledge alone.
const KNOWLEDGE_ONLY: i64 = 0x636d_6b6e;

/// Adds what the main database lacks of `temp.saved`, and of the projects. Where both have a
/// memory, the newer text holds and the other goes into its history. A queued save may be in
/// both under two ids, and is not added again.
const MERGE: &str = "
    INSERT OR IGNORE INTO main.projects (id, name, name_key, auto_named, root_paths, profile, lineage)
    SELECT id, name, name_key, auto_named, root_paths, profile, lineage FROM source.projects ORDER BY seq;
    CREATE TEMP TABLE project_ids AS
    SELECT o.id AS theirs, coalesce((SELECT id FROM main.projects WHERE id = o.id),
                                    (SELECT id FROM main.projects WHERE name_key = o.name_key)) AS ours
    FROM source.projects o;
    UPDATE main.projects AS p SET profile = o.profile, lineage = o.lineage
    FROM source.projects o JOIN project_ids ON theirs = o.id
    WHERE p.id = ours AND CASE
        WHEN p.profile ->> 'history' IS NOT NULL
        THEN o.profile ->> '$.history[#-1].replacedAt' > p.profile ->> '$.history[#-1].replacedAt'
        ELSE o.profile ->> 'history' IS NOT NULL
          OR concat(p.profile ->> 'description', p.profile ->> 'goals', p.profile ->> 'conventions',
                    p.profile ->> 'customInstruction') = '' END;
    INSERT OR IGNORE INTO main.repositories (project_id, common_dir, worktree, mark, remote, root_commit)
    SELECT ours, common_dir, worktree, mark, remote, root_commit
    FROM source.repositories JOIN project_ids ON theirs = project_id WHERE common_dir IS NOT NULL;
    INSERT OR IGNORE INTO main.instructions_files
    SELECT path, ours, created FROM source.instructions_files JOIN project_ids ON theirs = project_id;
    INSERT OR IGNORE INTO main.team_projects
    SELECT ours, mode, root FROM source.team_projects JOIN project_ids ON theirs = project_id;

    CREATE TEMP TABLE newer AS SELECT o.seq AS theirs, o.id FROM saved CROSS JOIN source.memories o USING (seq)
    LEFT JOIN main.memories m ON m.id = o.id
    WHERE o.updated > m.updated OR (m.id IS NULL AND NOT EXISTS (
        SELECT 1 FROM main.memories twin INDEXED BY memories_by_title JOIN project_ids ON ours = twin.project_id
        WHERE twin.title_key = o.title_key AND theirs = o.project_id AND twin.content = o.content));
    INSERT OR IGNORE INTO main.revisions
    SELECT seq, fields ->> 'revision', json_set(fields, '$.content', content) FROM newer JOIN main.memories USING (id);
    INSERT INTO main.memories (id, project_id, kind, title_key, fields, content)
    SELECT o.id, (SELECT ours FROM project_ids WHERE theirs = project_id), kind, title_key, fields, content
    FROM newer CROSS JOIN source.memories o ON o.seq = newer.theirs WHERE true ORDER BY o.seq
    ON CONFLICT (id) DO UPDATE SET kind = excluded.kind, title_key = excluded.title_key,
        fields = excluded.fields, content = excluded.content;
    INSERT OR IGNORE INTO main.revisions SELECT m.seq, r.revision, r.snapshot
    FROM newer JOIN main.memories m USING (id) CROSS JOIN source.revisions r ON r.memory = theirs;
    INSERT OR REPLACE INTO main.replicas SELECT digest, m.seq, NULL, lineage, stamp
    FROM newer JOIN main.memories m USING (id) CROSS JOIN source.replicas r ON r.memory = theirs;
    INSERT OR IGNORE INTO main.replicas SELECT digest, NULL, coalesce(ours, project_id), lineage, stamp
    FROM source.replicas LEFT JOIN project_ids ON theirs = project_id WHERE memory IS NULL;
    INSERT OR IGNORE INTO main.unreplicated SELECT seq FROM newer JOIN main.memories USING (id);
    INSERT OR REPLACE INTO main.embeddings SELECT seq, '', 1, NULL, 0 FROM newer JOIN main.memories USING (id);
    INSERT OR IGNORE INTO main.team_cards
    SELECT m.seq, m.project_id, file_id, path, base, '', own, unshared, absent, hidden, edited
    FROM newer JOIN main.memories m USING (id) CROSS JOIN source.team_cards t ON t.memory = theirs;
    DROP TABLE project_ids; DROP TABLE newer; DROP TABLE saved;";

fn is_saved_kind(kind: Kind) -> bool {
    kind.traits().role == Role::Knowledge || kind == Kind::Decision
}

/// Returns whether somebody chose to keep a memory, so that nothing could make it again. A question
/// about two that disagree counts too, since it decides which of them is told.
pub fn is_saved(memory: &Memory) -> bool {
    is_saved_kind(memory.kind) || memory.pinned || memory.has(details::DISAGREEING)
}

/// Merges a file of the present format into a database, and ends with `finish`. After a failure the
/// caller must close the connection, which rolls back.
async fn merge(db: &mut Db, source: &Path, finish: &'static str) -> Result<()> {
    db.run("ATTACH ? AS source", params![source.to_string_lossy()]).await?;
    db.script("BEGIN; CREATE TEMP TABLE saved (seq INTEGER PRIMARY KEY)").await?;
    let kinds: Vec<_> = Kind::ALL.iter().filter(|kind| is_saved_kind(**kind)).collect();
    let sql = "INSERT INTO saved SELECT seq FROM source.memories WHERE kind IN (SELECT value FROM json_each(?))
         UNION SELECT memory FROM source.labels WHERE facet = 'state' AND label = 'pinned'
         UNION SELECT seq FROM source.memories WHERE fields ->> '$.details.disagreeing' IS NOT NULL";
    db.run(sql, params![Json(kinds)]).await?;
    db.script(MERGE).await?;
    db.script(finish).await?;
    db.script("COMMIT; DETACH source").await
}

/// Fills an empty database with another one's knowledge, and marks it as a backup of that alone.
pub(super) async fn copy(db: &mut Db, source: &Path) -> Result<()> {
    let finish = "INSERT INTO main.applied_tombstones SELECT * FROM source.applied_tombstones;
                  PRAGMA main.application_id = 0x636d6b6e";
    merge(db, source, finish).await
}

/// Adds a backup's knowledge to a database. What has been forgotten since is erased from it at the
/// next start.
pub(super) async fn recover(db: &mut Db, backup: &Path) -> Result<()> {
    let finish = "DELETE FROM main.applied_tombstones WHERE id NOT IN source.applied_tombstones";
    merge(db, backup, finish).await
}

/// Returns whether a database is a backup of knowledge alone.
pub(super) async fn is_all(db: &mut Db) -> Result<bool> {
    Ok(db.value::<i64>("PRAGMA application_id", params![]).await? == KNOWLEDGE_ONLY)
}

/// Returns how many commits have changed saved knowledge since its last backup.
pub async fn unsaved_changes(db: &mut Db) -> Result<i64> {
    db.value("SELECT changes FROM unsaved_knowledge", params![]).await
}

/// Adds to the number of [unsaved changes](unsaved_changes), or takes from it.
pub async fn count_changes(db: &mut Db, changes: i64) -> Result<()> {
    db.run("UPDATE unsaved_knowledge SET changes = changes + ?", params![changes]).await.map(drop)
}
