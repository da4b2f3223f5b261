
-- Whether the session has worked in a repository besides the one that it started in.
ALTER TABLE sessions ADD COLUMN moved INTEGER NOT NULL DEFAULT 0;

-- The projects that a session has left, as it was when it last worked in each.
CREATE TABLE visits (
    session INTEGER NOT NULL REFERENCES sessions (seq) ON DELETE CASCADE,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    cwd TEXT NOT NULL,
    branch TEXT,
    until INTEGER NOT NULL,
    PRIMARY KEY (session, project_id)
) STRICT, WITHOUT ROWID;

-- Each session once for every project that it has worked in.
CREATE VIEW placements (session, placed_in, placed_cwd, placed_branch, active_at) AS
    SELECT seq, project_id, cwd, branch, last_activity_at FROM sessions
    UNION ALL
    SELECT session, project_id, cwd, branch, until FROM visits
    WHERE project_id IS NOT (SELECT project_id FROM sessions WHERE seq = session);

-- An embedding that stays in use until it has been made again.
ALTER TABLE embeddings ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
DROP INDEX embeddings_due;
CREATE INDEX embeddings_due ON embeddings (curated, memory) WHERE parts IS NULL OR outdated;

-- Counts the changes to saved knowledge that are in no backup yet.
CREATE TABLE unsaved_knowledge (changes INTEGER NOT NULL) STRICT;
INSERT INTO unsaved_knowledge SELECT EXISTS (SELECT 1 FROM projects);
