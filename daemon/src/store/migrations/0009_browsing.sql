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

CREATE TRIGGER labels_of_new_memory AFTER INSERT ON memories BEGIN
    INSERT OR IGNORE INTO labels SELECT * FROM derived_labels WHERE memory = new.seq;
END;
CREATE TRIGGER labels_of_changed_memory AFTER UPDATE OF project_id, fields ON memories BEGIN
    DELETE FROM labels WHERE memory = new.seq;
    INSERT OR IGNORE INTO labels SELECT * FROM derived_labels WHERE memory = new.seq;
END;
INSERT OR IGNORE INTO labels SELECT * FROM derived_labels;

CREATE INDEX memories_by_kind ON memories (kind, updated, project_id, global, archived);
CREATE INDEX sessions_by_activity ON sessions (last_activity_at);
CREATE INDEX injections_by_time ON injections (at);
