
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

-- The sessions whose turns since a time have yet to be read for conclusions.
CREATE TABLE unconcluded (
    session INTEGER PRIMARY KEY REFERENCES sessions (seq) ON DELETE CASCADE,
    since INTEGER NOT NULL,
    requests INTEGER NOT NULL DEFAULT 1
) STRICT;
INSERT INTO unconcluded (session, since) SELECT seq, 0 FROM sessions WHERE event_count > 0;

-- What people have asked for, as hashes of each sentence's subject, to notice a request that recurs.
CREATE TABLE requests (
    session INTEGER NOT NULL REFERENCES sessions (seq) ON DELETE CASCADE,
    terms TEXT NOT NULL,
    project_id TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (session, terms)
) STRICT, WITHOUT ROWID;
CREATE INDEX requests_by_project ON requests (project_id, at);

-- How far a project's commits have been read. `tips` lists commits whose ancestors all have been.
CREATE TABLE commit_readings (
    project_id TEXT PRIMARY KEY REFERENCES projects (id) ON DELETE CASCADE,
    tips TEXT NOT NULL,
    read INTEGER NOT NULL,
    is_bounded INTEGER NOT NULL
) STRICT;

-- `reverted` is a commit's id, or the digest of its subject where the message has no id.
CREATE TABLE reverts (
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    reverted TEXT NOT NULL,
    reverting TEXT NOT NULL,
    PRIMARY KEY (project_id, reverted, reverting)
) STRICT, WITHOUT ROWID;

CREATE INDEX memories_disagreeing ON memories (project_id)
    WHERE fields ->> '$.details.disagreeing' IS NOT NULL;

-- The vectors of another model cannot be compared with this one's.
UPDATE embeddings SET parts = NULL WHERE parts IS NOT NULL;

-- A text with accents, or in Greek or Cyrillic, is indexed again with the stems of its language.
INSERT OR REPLACE INTO unindexed
    SELECT seq, random() FROM memories WHERE content GLOB '*[À-ÖØ-öø-ɏͰ-ӿ]*';
