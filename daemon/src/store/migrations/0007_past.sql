
-- Finds what hooks reported of a session without walking what its transcript gave.
CREATE INDEX events_hooked ON events (session, at)
    WHERE hook_source <> 'transcript' AND type IN ('prompt', 'tool-end', 'stop');
