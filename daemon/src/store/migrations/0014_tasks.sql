
-- When a person or an agent said that the session's work is finished.
ALTER TABLE sessions ADD COLUMN done_at INTEGER;

-- What a host says of a session, which is read without walking the session's tool calls.
CREATE INDEX events_from_host ON events (session, at)
    WHERE type IN ('summary', 'rewind', 'post-compact');

-- The checks that a command ran and what it did to the checkout, as JSON.
ALTER TABLE timeline ADD COLUMN ran TEXT;
CREATE INDEX timeline_runs ON timeline (project_id, at) WHERE ran IS NOT NULL;
CREATE INDEX timeline_causes ON timeline (session, at) WHERE ran ->> 'hasCause';

-- The last week's commands are judged anew. Older ones have no checks, and so block nothing.
INSERT OR IGNORE INTO underived SELECT event FROM timeline
WHERE type IN ('bash_success', 'bash_failure', 'test_pass', 'test_fail', 'build_success', 'build_failure')
  AND at >= (SELECT max(at) FROM timeline) - 7 * 86400000;

-- Whether an alert is told to the agent, besides being shown in the pulse.
ALTER TABLE alerts ADD COLUMN interrupts INTEGER NOT NULL DEFAULT 0;
UPDATE sessions SET owed_alerts = 0 WHERE owed_alerts;
DROP INDEX alerts_of_failures;
CREATE INDEX alerts_of_failures ON alerts (at) WHERE type = 'repeated_failure';

-- A pass is found by its checks, and no longer by its key.
DROP INDEX timeline_passes;
