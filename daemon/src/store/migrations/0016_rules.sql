
-- What a rule did, where an item was given because its rule was broken.
ALTER TABLE injected_items ADD COLUMN hit TEXT;
CREATE INDEX injected_hits ON injected_items (memory, injection) WHERE hit IS NOT NULL;

CREATE INDEX memories_with_checks ON memories (project_id)
    WHERE coalesce(fields -> 'blocking', fields -> '$.details.check') IS NOT NULL;
