-- The schema of format 13, the first that was released.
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
    event_count INTEGER NOT NULL,
    -- The host's process, until it is found to have died.
    process TEXT,
    died INTEGER NOT NULL DEFAULT 0,
    -- It has compacted and has not been given its state back yet.
    owed_state INTEGER NOT NULL DEFAULT 0,
    owed_alerts INTEGER NOT NULL DEFAULT 0,
    entries_since_snapshot INTEGER NOT NULL DEFAULT 0,
    -- The activity up to this time is in its automatic snapshot.
    snapshot_at INTEGER NOT NULL DEFAULT 0,
    -- Its turns were last kept out of capture at this time, so its transcript is ignored up to here.
    uncaptured_until INTEGER,
    -- The session whose work it took over.
    continues TEXT,
    -- active, idle, approval or stopped; NULL for a session that was never a running agent.
    phase TEXT,
    queued_mail INTEGER NOT NULL DEFAULT 0,
    -- The one `hook_source` of the session's events: NULL before the first, and empty once there may be
    -- several. Only then can an event have a twin.
    sole_source TEXT
) STRICT;
CREATE INDEX sessions_by_project ON sessions (project_id);
CREATE INDEX sessions_open ON sessions (seq) WHERE ended_at IS NULL AND NOT died;
CREATE INDEX sessions_live ON sessions (project_id) WHERE phase <> 'stopped';
CREATE INDEX sessions_by_activity ON sessions (last_activity_at);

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
CREATE INDEX events_talk ON events (session, at) WHERE type IN ('prompt', 'stop');
-- Finds what hooks reported of a session without walking what its transcript gave.
CREATE INDEX events_hooked ON events (session, at)
    WHERE hook_source <> 'transcript' AND type IN ('prompt', 'tool-end', 'stop');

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
CREATE INDEX memories_in_review ON memories (project_id) WHERE fields ->> 'draft' IS NOT NULL;
CREATE INDEX memories_proposed_rules ON memories (project_id)
    WHERE fields ->> '$.details.proposedRule' IS NOT NULL;
CREATE INDEX memories_by_kind ON memories (kind, updated, project_id, global, archived);
CREATE INDEX memories_proposals ON memories (project_id)
    WHERE fields ->> '$.details.proposedKind' IS NOT NULL;

CREATE TABLE revisions (
    memory INTEGER NOT NULL REFERENCES memories (seq) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    snapshot TEXT NOT NULL,
    PRIMARY KEY (memory, revision)
) STRICT;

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
-- What each tool call asks of the timeline, so that a long session or history makes it no slower.
CREATE INDEX timeline_passes ON timeline (key, project_id, at)
    WHERE type IN ('bash_success', 'test_pass', 'build_success');
CREATE INDEX timeline_failures ON timeline (session, key, at)
    WHERE type IN ('bash_failure', 'test_fail', 'build_failure');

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
CREATE INDEX alerts_of_failures ON alerts (key) WHERE type = 'repeated_failure';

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

-- Events whose timeline entries a migration has asked to be derived again.
CREATE TABLE underived (event INTEGER PRIMARY KEY REFERENCES events (seq) ON DELETE CASCADE) STRICT;

-- A restored database lacks the later ones, which are then applied again.
CREATE TABLE applied_tombstones (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- What a memory is looked up by at a tool call: a file's path, a hash from its sketch (which finds
-- the file after a rename), or the hash of an error. Triggers keep it in step with `memories`.
CREATE TABLE cues (
    cue TEXT NOT NULL,
    memory INTEGER NOT NULL REFERENCES memories (seq) ON DELETE CASCADE,
    PRIMARY KEY (cue, memory)
) STRICT, WITHOUT ROWID;
CREATE INDEX cues_by_memory ON cues (memory);

CREATE VIEW derived_cues (cue, memory) AS
    SELECT 'file:' || file.value, m.seq FROM memories m, json_each(m.fields, '$.files') file
    WHERE m.kind NOT IN ('observation', 'snapshot', 'fix')
    UNION ALL
    SELECT 'file:' || (tie.value ->> 'path'), m.seq FROM memories m, json_each(m.fields, '$.ties') tie
    WHERE m.kind NOT IN ('observation', 'snapshot', 'fix')
    UNION ALL
    SELECT 'line:' || line.value, m.seq
    FROM memories m, json_each(m.fields, '$.ties') tie, json_each(tie.value, '$.sketch') line
    WHERE m.kind NOT IN ('observation', 'snapshot', 'fix') AND line.key < 3
    UNION ALL
    SELECT 'error:' || (m.fields ->> '$.details.errorHash'), m.seq FROM memories m WHERE m.kind = 'fix';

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
CREATE INDEX injections_by_time ON injections (at);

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

-- A row outlives its project until the block has been taken out of the file.
CREATE TABLE instructions_files (
    path TEXT PRIMARY KEY,
    project_id TEXT NOT NULL,
    -- We made the file, so it goes with its block if it holds nothing else.
    created INTEGER NOT NULL
) STRICT;

-- Derived from the memories' text. `parts` is NULL until the text with this digest is embedded.
CREATE TABLE embeddings (
    memory INTEGER PRIMARY KEY REFERENCES memories (seq) ON DELETE CASCADE,
    digest TEXT NOT NULL,
    curated INTEGER NOT NULL,
    parts BLOB
) STRICT;
CREATE INDEX embeddings_due ON embeddings (curated, memory) WHERE parts IS NULL;

CREATE TABLE agents (
    session INTEGER PRIMARY KEY REFERENCES sessions (seq) ON DELETE CASCADE,
    registered_at INTEGER NOT NULL,
    phase_at INTEGER NOT NULL,
    worktree TEXT NOT NULL,
    task TEXT NOT NULL,
    task_at INTEGER NOT NULL,
    seat TEXT NOT NULL,
    meta TEXT NOT NULL,
    meta_at INTEGER NOT NULL,
    declared_terminal TEXT NOT NULL,
    hops INTEGER NOT NULL,
    continuations INTEGER NOT NULL,
    nudges INTEGER NOT NULL,
    nudged_at INTEGER NOT NULL
) STRICT;

CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    recipient INTEGER NOT NULL REFERENCES sessions (seq) ON DELETE CASCADE,
    sender_id TEXT,
    sender_origin TEXT NOT NULL,
    sender_project TEXT,
    -- How many messages in a row led to this one since a person last spoke.
    hops INTEGER NOT NULL,
    sent_at INTEGER NOT NULL,
    delivered_at INTEGER,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_recipient ON messages (recipient, delivered_at);

-- Each session's latest change to each file, which goes when its event is forgotten.
CREATE TABLE touches (
    session INTEGER NOT NULL,
    path TEXT NOT NULL,
    event INTEGER NOT NULL REFERENCES events (seq) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    changes INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (session, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX touches_by_event ON touches (event);

-- A project that has used team memory, and the checkout that its shared memories now mirror.
CREATE TABLE team_projects (
    project_id TEXT PRIMARY KEY REFERENCES projects (id) ON DELETE CASCADE,
    mode TEXT NOT NULL,
    root TEXT NOT NULL
) STRICT;

-- Links a memory to its file. The fields are described with `store::team::Link`.
CREATE TABLE team_cards (
    memory INTEGER PRIMARY KEY REFERENCES memories (seq) ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    file_id TEXT NOT NULL,
    path TEXT NOT NULL,
    base TEXT NOT NULL,
    seen TEXT NOT NULL,
    own INTEGER NOT NULL,
    unshared INTEGER NOT NULL,
    absent INTEGER NOT NULL,
    hidden INTEGER NOT NULL,
    edited INTEGER NOT NULL
) STRICT;
CREATE INDEX team_cards_by_project ON team_cards (project_id, edited);

-- What a memory is filtered by, so that no filter has to read every memory's JSON.
CREATE TABLE labels (
    facet TEXT NOT NULL,
    label TEXT NOT NULL COLLATE NOCASE,
    memory INTEGER NOT NULL REFERENCES memories (seq) ON DELETE CASCADE,
    project_id TEXT,
    global INTEGER NOT NULL,
    archived INTEGER NOT NULL,
    PRIMARY KEY (facet, label, memory)
) STRICT, WITHOUT ROWID;
CREATE INDEX labels_by_memory ON labels (memory);

CREATE VIEW derived_labels (facet, label, memory, project_id, global, archived) AS
    SELECT 'tag', tag.value, m.seq, m.project_id, m.global, m.archived
    FROM memories m, json_each(m.fields, '$.tags') tag
    UNION ALL
    SELECT iif(field.key IN ('folder', 'origin'), field.key, 'state'),
           iif(field.key IN ('folder', 'origin'), field.value, field.key),
           m.seq, m.project_id, m.global, m.archived
    FROM memories m, json_each(m.fields) field
    WHERE field.key IN ('folder', 'origin', 'pinned', 'selected', 'isGlobal', 'muted', 'wrong', 'ties')
      AND field.value NOT IN (0, '');

-- The observations that have yet to go to a model.
CREATE TABLE learning_turns (
    memory INTEGER PRIMARY KEY REFERENCES memories (seq) ON DELETE CASCADE,
    -- When it was captured, or last tried.
    since INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0
) STRICT;

-- `day` counts UTC days since the epoch. `tokens` includes what running calls have reserved.
CREATE TABLE learning_usage (
    day INTEGER PRIMARY KEY,
    tokens INTEGER NOT NULL,
    calls INTEGER NOT NULL
) STRICT;

-- The search index; `search::index` describes both tables.
CREATE TABLE postings (key INTEGER PRIMARY KEY, list BLOB NOT NULL) STRICT;

CREATE TABLE unindexed (memory INTEGER PRIMARY KEY, stamp INTEGER NOT NULL) STRICT;

-- A row inserted here outdates a memory's terms, and those of the turns next to it.
CREATE VIEW changed_memories (seq, session_id, kind) AS SELECT NULL, NULL, NULL WHERE false;

CREATE TRIGGER cues_of_new_memory AFTER INSERT ON memories BEGIN
    INSERT OR IGNORE INTO cues SELECT cue, memory FROM derived_cues WHERE memory = new.seq;
END;

CREATE TRIGGER cues_of_changed_memory AFTER UPDATE OF kind, fields ON memories BEGIN
    DELETE FROM cues WHERE memory = new.seq;
    INSERT OR IGNORE INTO cues SELECT cue, memory FROM derived_cues WHERE memory = new.seq;
END;

CREATE TRIGGER message_queued AFTER INSERT ON messages WHEN new.delivered_at IS NULL BEGIN
    UPDATE sessions SET queued_mail = queued_mail + 1 WHERE seq = new.recipient;
END;

CREATE TRIGGER message_delivered AFTER UPDATE OF delivered_at ON messages
WHEN old.delivered_at IS NULL AND new.delivered_at IS NOT NULL BEGIN
    UPDATE sessions SET queued_mail = queued_mail - 1 WHERE seq = new.recipient;
END;

CREATE TRIGGER message_erased AFTER DELETE ON messages WHEN old.delivered_at IS NULL BEGIN
    UPDATE sessions SET queued_mail = queued_mail - 1 WHERE seq = old.recipient;
END;

CREATE TRIGGER team_card_edited AFTER UPDATE OF fields, content ON memories BEGIN
    UPDATE team_cards SET edited = 1, seen = '' WHERE memory = new.seq;
END;

CREATE TRIGGER labels_of_new_memory AFTER INSERT ON memories BEGIN
    INSERT OR IGNORE INTO labels SELECT * FROM derived_labels WHERE memory = new.seq;
END;

CREATE TRIGGER labels_of_changed_memory AFTER UPDATE OF project_id, fields ON memories BEGIN
    DELETE FROM labels WHERE memory = new.seq;
    INSERT OR IGNORE INTO labels SELECT * FROM derived_labels WHERE memory = new.seq;
END;

CREATE TRIGGER terms_outdated INSTEAD OF INSERT ON changed_memories BEGIN
    INSERT INTO unindexed SELECT seq, random() FROM (
        SELECT new.seq AS seq
        UNION ALL SELECT max(seq) FROM memories
        WHERE new.kind = 'observation' AND session_id = new.session_id AND kind = 'observation' AND seq < new.seq
        UNION ALL SELECT min(seq) FROM memories
        WHERE new.kind = 'observation' AND session_id = new.session_id AND kind = 'observation' AND seq > new.seq)
    WHERE seq IS NOT NULL ON CONFLICT DO UPDATE SET stamp = excluded.stamp;
END;

CREATE TRIGGER terms_of_new_memory AFTER INSERT ON memories BEGIN
    INSERT INTO changed_memories VALUES (new.seq, new.session_id, new.kind);
END;

CREATE TRIGGER terms_of_changed_memory AFTER UPDATE ON memories BEGIN
    INSERT INTO changed_memories VALUES (old.seq, old.session_id, old.kind), (new.seq, new.session_id, new.kind);
END;

CREATE TRIGGER terms_of_erased_memory AFTER DELETE ON memories BEGIN
    INSERT INTO changed_memories VALUES (old.seq, old.session_id, old.kind);
END;

CREATE TRIGGER file_touched AFTER INSERT ON timeline
WHEN new.type IN ('file_write', 'file_edit') BEGIN
    INSERT INTO touches SELECT new.session, value, new.event, new.at, 1 FROM json_each(new.files) WHERE true
    ON CONFLICT DO UPDATE SET changes = changes + 1, at = max(at, excluded.at),
        event = iif(excluded.at >= at, excluded.event, event);
END;
