
-- One row for each memory that travels to other machines, which stays when the memory is removed.
CREATE TABLE replicas (
    -- The digest of the memory's id. Its first two digits name the part in which it travels.
    digest TEXT PRIMARY KEY,
    memory INTEGER UNIQUE REFERENCES memories (seq) ON DELETE SET NULL,
    -- The project that a removed memory was in.
    project_id TEXT,
    -- NULL while the memory's revisions imply it.
    lineage TEXT,
    -- A new random number at every change, so that a sum shows which parts have changed.
    stamp INTEGER NOT NULL DEFAULT (random() >> 24)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER replica_of_changed_memory AFTER UPDATE ON memories BEGIN
    UPDATE replicas SET stamp = random() >> 24 WHERE memory = new.seq;
END;

CREATE TRIGGER replica_of_new_revision AFTER INSERT ON revisions BEGIN
    UPDATE replicas SET stamp = random() >> 24 WHERE memory = new.memory;
END;

-- The memories that were stored by SQL alone, which cannot make a digest, and may lack that row.
CREATE TABLE unreplicated (memory INTEGER PRIMARY KEY REFERENCES memories (seq) ON DELETE CASCADE) STRICT;
INSERT INTO unreplicated SELECT seq FROM memories;

-- NULL while the profile's history implies it.
ALTER TABLE projects ADD COLUMN lineage TEXT;
