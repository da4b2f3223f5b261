
-- Derived from the memories' text. `parts` is NULL until the text with this digest is embedded.
CREATE TABLE embeddings (
    memory INTEGER PRIMARY KEY REFERENCES memories (seq) ON DELETE CASCADE,
    digest TEXT NOT NULL,
    curated INTEGER NOT NULL,
    parts BLOB
) STRICT;
CREATE INDEX embeddings_due ON embeddings (curated, memory) WHERE parts IS NULL;
INSERT INTO embeddings SELECT seq, '', kind NOT IN ('observation', 'snapshot'), NULL FROM memories;

CREATE INDEX memories_in_reach ON memories (project_id, global, archived, kind);
