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

CREATE INDEX memories_proposals ON memories (project_id)
    WHERE fields ->> '$.details.proposedKind' IS NOT NULL;
