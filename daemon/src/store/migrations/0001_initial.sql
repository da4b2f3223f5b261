-- Times are milliseconds since the epoch. A `_key` column is the form in which text is compared.

CREATE TABLE projects (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL UNIQUE,
    auto_named INTEGER NOT NULL,
    root_paths TEXT NOT NULL,
    profile TEXT NOT NULL
) STRICT;

-- One row for each clone. `common_dir` is NULL once another repository has taken its place.
CREATE TABLE repositories (
    seq INTEGER PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    common_dir TEXT UNIQUE,
    worktree TEXT NOT NULL,
    mark TEXT,
    remote TEXT,
    root_commit TEXT
) STRICT;

CREATE TABLE sessions (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    project_id TEXT REFERENCES projects (id),
    origin TEXT NOT NULL,
    label TEXT NOT NULL,
    cwd TEXT NOT NULL,
    branch TEXT,
    started_at INTEGER NOT NULL,
    last_activity_at INTEGER NOT NULL,
    ended_at INTEGER,
    dismissed_at INTEGER,
    compacted_at INTEGER,
    event_count INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_project ON sessions (project_id);

-- An event without a project is held until its session is bound.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    session INTEGER NOT NULL REFERENCES sessions (seq),
    project_id TEXT,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    hook_source TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    own_call_id TEXT,
    event TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_session ON events (session, at);
CREATE INDEX events_by_own_call ON events (own_call_id) WHERE own_call_id IS NOT NULL;

-- Copies of an event that came through a second hook file.
CREATE TABLE merged_events (
    id TEXT NOT NULL UNIQUE,
    event INTEGER NOT NULL REFERENCES events (seq) ON DELETE CASCADE,
    hook_source TEXT NOT NULL,
    PRIMARY KEY (event, hook_source)
) STRICT, WITHOUT ROWID;

CREATE TABLE applied_calls (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE memories (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    project_id TEXT REFERENCES projects (id),
    kind TEXT NOT NULL,
    title_key TEXT NOT NULL,
    -- The memory as JSON, without its content. The generated columns below read from it.
    fields TEXT NOT NULL,
    session_id TEXT AS (fields ->> 'sessionId') STORED,
    created INTEGER AS (fields ->> 'created') STORED,
    updated INTEGER AS (fields ->> 'updated') STORED,
    archived INTEGER AS (fields ->> 'archived') STORED,
    global INTEGER AS (fields ->> 'isGlobal') STORED,
    -- Rank in what every session is told; NULL for the rest.
    standing INTEGER AS (CASE
        WHEN fields ->> 'archived' THEN NULL
        WHEN fields ->> 'selected' THEN 1
        WHEN fields ->> 'pinned' THEN 2
        WHEN kind = 'convention' AND fields ->> 'confidence' = 'confirmed' THEN 3
        WHEN kind = 'tool-hint' THEN 4
    END) STORED,
    content TEXT NOT NULL
) STRICT;
CREATE INDEX memories_by_title ON memories (title_key, project_id);
CREATE INDEX memories_by_project ON memories (project_id, kind, updated);
CREATE INDEX memories_by_session ON memories (session_id, kind) WHERE session_id IS NOT NULL;
CREATE INDEX memories_standing ON memories (standing) WHERE standing IS NOT NULL;

CREATE TABLE revisions (
    memory INTEGER NOT NULL REFERENCES memories (seq) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    snapshot TEXT NOT NULL,
    PRIMARY KEY (memory, revision)
) STRICT;

-- Holds terms that are already split and stemmed, under the memory's `seq`.
CREATE VIRTUAL TABLE memory_index USING fts5 (title, body, neighbours, tokenize = 'ascii');
CREATE VIRTUAL TABLE memory_terms USING fts5vocab (memory_index, 'row');

-- What a session has been given since it last compacted.
CREATE TABLE deliveries (
    session INTEGER NOT NULL REFERENCES sessions (seq) ON DELETE CASCADE,
    item TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (session, item)
) STRICT, WITHOUT ROWID;

CREATE TABLE queue_positions (
    file TEXT PRIMARY KEY,
    offset INTEGER NOT NULL,
    fingerprint TEXT NOT NULL
) STRICT;

CREATE TABLE set_aside (
    id TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    reason TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
