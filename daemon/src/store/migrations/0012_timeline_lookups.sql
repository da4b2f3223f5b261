-- What each tool call asks of the timeline, so that a long session or history makes it no slower.
CREATE INDEX timeline_passes ON timeline (key, project_id, at)
    WHERE type IN ('bash_success', 'test_pass', 'build_success');
CREATE INDEX timeline_failures ON timeline (session, key, at)
    WHERE type IN ('bash_failure', 'test_fail', 'build_failure');
CREATE INDEX alerts_of_failures ON alerts (key) WHERE type = 'repeated_failure';

ALTER TABLE touches ADD COLUMN changes INTEGER NOT NULL DEFAULT 1;
UPDATE touches SET changes = counted.changes FROM (
    SELECT session, file.value AS path, count(*) AS changes FROM timeline t, json_each(t.files) file
    WHERE t.type IN ('file_write', 'file_edit') GROUP BY 1, 2) counted
WHERE (touches.session, touches.path) = (counted.session, counted.path);

DROP TRIGGER file_touched;
CREATE TRIGGER file_touched AFTER INSERT ON timeline
WHEN new.type IN ('file_write', 'file_edit') BEGIN
    INSERT INTO touches SELECT new.session, value, new.event, new.at, 1 FROM json_each(new.files) WHERE true
    ON CONFLICT DO UPDATE SET changes = changes + 1, at = max(at, excluded.at),
        event = iif(excluded.at >= at, excluded.event, event);
END;
