
-- When a person or an agent said that the session's work is finished.
ALTER TABLE sessions ADD COLUMN done_at INTEGER;

-- What a host says of a session, which is read without walking the session's tool calls.
CREATE INDEX events_from_host ON events (session, at)
    WHERE type IN ('summary', 'rewind', 'post-compact');
