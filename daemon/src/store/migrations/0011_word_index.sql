DROP TABLE memory_terms;
DROP TABLE memory_index;
DROP INDEX memories_in_reach;

-- The search index; `store::index` describes both tables.
CREATE TABLE postings (key INTEGER PRIMARY KEY, list BLOB NOT NULL) STRICT;
CREATE TABLE unindexed (memory INTEGER PRIMARY KEY, stamp INTEGER NOT NULL) STRICT;
INSERT INTO unindexed SELECT seq, random() FROM memories;

-- A row inserted here outdates a memory's terms, and those of the turns next to it.
CREATE VIEW changed_memories (seq, session_id, kind) AS SELECT NULL, NULL, NULL WHERE false;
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
