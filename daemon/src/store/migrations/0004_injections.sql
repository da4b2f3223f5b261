-- What hooks have printed, without the text. A reason may quote the event, so it goes with that.
CREATE TABLE injections (
    seq INTEGER PRIMARY KEY,
    event_id TEXT NOT NULL UNIQUE,
    -- NULL when the event was not stored.
    event INTEGER REFERENCES events (seq) ON DELETE CASCADE,
    session INTEGER NOT NULL REFERENCES sessions (seq) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    moment TEXT NOT NULL,
    cached INTEGER NOT NULL,
    tokens INTEGER NOT NULL
) STRICT;
CREATE INDEX injections_by_event ON injections (event);
CREATE INDEX injections_by_session ON injections (session, at);

CREATE TABLE injected_items (
    injection INTEGER NOT NULL REFERENCES injections (seq) ON DELETE CASCADE,
    place INTEGER NOT NULL,
    id TEXT NOT NULL,
    -- NULL for text of our own making.
    memory INTEGER REFERENCES memories (seq) ON DELETE CASCADE,
    tier INTEGER NOT NULL,
    reason TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (injection, place)
) STRICT, WITHOUT ROWID;
CREATE INDEX injected_items_by_memory ON injected_items (memory);

CREATE INDEX memories_proposed_rules ON memories (project_id)
    WHERE fields ->> '$.details.proposedRule' IS NOT NULL;

-- A row outlives its project until the block has been taken out of the file.
CREATE TABLE instructions_files (
    path TEXT PRIMARY KEY,
    project_id TEXT NOT NULL,
    -- We made the file, so it goes with its block if it holds nothing else.
    created INTEGER NOT NULL
) STRICT;
