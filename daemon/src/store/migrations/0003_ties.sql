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

CREATE TRIGGER cues_of_new_memory AFTER INSERT ON memories BEGIN
    INSERT OR IGNORE INTO cues SELECT cue, memory FROM derived_cues WHERE memory = new.seq;
END;
CREATE TRIGGER cues_of_changed_memory AFTER UPDATE OF kind, fields ON memories BEGIN
    DELETE FROM cues WHERE memory = new.seq;
    INSERT OR IGNORE INTO cues SELECT cue, memory FROM derived_cues WHERE memory = new.seq;
END;
INSERT OR IGNORE INTO cues SELECT cue, memory FROM derived_cues;
