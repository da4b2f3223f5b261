-- The one `hook_source` of the session's events: NULL before the first, and empty once there may be
-- several. Only then can an event have a twin.
ALTER TABLE sessions ADD COLUMN sole_source TEXT;
UPDATE sessions SET sole_source = '';
