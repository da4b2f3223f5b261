-- What every hook needs to know is in the session's row, which it reads anyway.
-- active, idle, approval or stopped; NULL for a session that was never a running agent.
ALTER TABLE sessions ADD COLUMN phase TEXT;
ALTER TABLE sessions ADD COLUMN queued_mail INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_live ON sessions (project_id) WHERE phase <> 'stopped';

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

-- Each session's latest change to each file, which goes when its event is forgotten.
CREATE TABLE touches (
    session INTEGER NOT NULL,
    path TEXT NOT NULL,
    event INTEGER NOT NULL REFERENCES events (seq) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    PRIMARY KEY (session, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX touches_by_event ON touches (event);

CREATE TRIGGER file_touched AFTER INSERT ON timeline
WHEN new.type IN ('file_write', 'file_edit') BEGIN
    INSERT INTO touches SELECT new.session, value, new.event, new.at FROM json_each(new.files) WHERE true
    ON CONFLICT DO UPDATE SET event = excluded.event, at = excluded.at WHERE excluded.at >= at;
END;
