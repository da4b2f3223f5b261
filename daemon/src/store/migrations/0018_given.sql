
-- The revision of the memory that was given. Where it is NULL, the injection's time tells.
ALTER TABLE injected_items ADD COLUMN revision INTEGER;

-- The words of an item that is no memory. They may quote any record of the session's projects.
ALTER TABLE injected_items ADD COLUMN text TEXT;
CREATE INDEX injected_texts ON injected_items (id) WHERE text IS NOT NULL;

-- The knowledge index names cards, and a card that is deleted leaves no title behind.
CREATE TRIGGER index_of_erased_card AFTER DELETE ON memories WHEN old.kind = 'card' BEGIN
    UPDATE injected_items SET text = NULL
    WHERE id = 'knowledge-index' AND text IS NOT NULL AND instr(text, old.id);
END;

-- What a session has said and is no longer told, which is looked up with each of its prompts.
CREATE INDEX memories_withheld ON memories (session_id) WHERE fields ->> 'withheld' IS NOT NULL;

-- A person has corrected something that the session's snapshot may quote.
ALTER TABLE unconcluded ADD COLUMN is_corrected INTEGER NOT NULL DEFAULT 0;
