-- The host's process, until it is found to have died.
ALTER TABLE sessions ADD COLUMN process TEXT;
ALTER TABLE sessions ADD COLUMN died INTEGER NOT NULL DEFAULT 0;
-- It has compacted and has not been given its state back yet.
ALTER TABLE sessions ADD COLUMN owed_state INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN owed_alerts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN entries_since_snapshot INTEGER NOT NULL DEFAULT 0;
-- The activity up to this time is in its automatic snapshot.
ALTER TABLE sessions ADD COLUMN snapshot_at INTEGER NOT NULL DEFAULT 0;
-- Its turns were last kept out of capture at this time, so its transcript is ignored up to here.
ALTER TABLE sessions ADD COLUMN uncaptured_until INTEGER;
-- The session whose work it took over.
ALTER TABLE sessions ADD COLUMN continues TEXT;
CREATE INDEX sessions_open ON sessions (seq) WHERE ended_at IS NULL AND NOT died;

CREATE INDEX events_talk ON events (session, at) WHERE type IN ('prompt', 'stop');
CREATE INDEX memories_in_review ON memories (project_id) WHERE fields ->> 'draft' IS NOT NULL;

-- Derived from events, one entry at most from each.
CREATE TABLE timeline (
    event INTEGER PRIMARY KEY REFERENCES events (seq) ON DELETE CASCADE,
    session INTEGER NOT NULL,
    project_id TEXT,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    -- The same for every run of one command.
    key TEXT NOT NULL,
    summary TEXT NOT NULL,
    detail TEXT NOT NULL,
    files TEXT NOT NULL,
    todos TEXT NOT NULL
) STRICT;
CREATE INDEX timeline_by_session ON timeline (session, at);
CREATE INDEX timeline_by_project ON timeline (project_id, at);

CREATE TABLE alerts (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    event INTEGER NOT NULL REFERENCES events (seq) ON DELETE CASCADE,
    session INTEGER NOT NULL,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    key TEXT NOT NULL,
    message TEXT NOT NULL,
    told INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX alerts_by_event ON alerts (event);
CREATE INDEX alerts_by_session ON alerts (session);

-- Digests of the turns seen, so that a hook and a transcript give one observation.
CREATE TABLE turns (
    reply TEXT NOT NULL,
    prompt TEXT NOT NULL,
    session_id TEXT NOT NULL,
    project_id TEXT,
    at INTEGER NOT NULL,
    recovered INTEGER NOT NULL
) STRICT;
CREATE INDEX turns_by_reply ON turns (reply);

CREATE TABLE transcripts (
    session INTEGER NOT NULL REFERENCES sessions (seq) ON DELETE CASCADE,
    path TEXT NOT NULL,
    -- Above 0 while there may be lines to read; raised by every request.
    requests INTEGER NOT NULL,
    offset INTEGER NOT NULL DEFAULT 0,
    fingerprint TEXT NOT NULL DEFAULT '',
    -- The turn that was under way at `offset`.
    open_turn TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (session, path)
) STRICT;

-- Events from before this format, until their entries and observations have been derived.
CREATE TABLE underived (event INTEGER PRIMARY KEY REFERENCES events (seq) ON DELETE CASCADE) STRICT;
INSERT INTO underived SELECT seq FROM events WHERE type IN ('tool-end', 'stop');

-- A restored database lacks the later ones, which are then applied again.
CREATE TABLE applied_tombstones (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
