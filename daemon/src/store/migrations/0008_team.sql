-- A project that has used team memory, and the checkout that its shared memories now mirror.
CREATE TABLE team_projects (
    project_id TEXT PRIMARY KEY REFERENCES projects (id) ON DELETE CASCADE,
    mode TEXT NOT NULL,
    root TEXT NOT NULL
) STRICT;

-- Links a memory to its file. The fields are described with `store::team::Link`.
CREATE TABLE team_cards (
    memory INTEGER PRIMARY KEY REFERENCES memories (seq) ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    file_id TEXT NOT NULL,
    path TEXT NOT NULL,
    base TEXT NOT NULL,
    seen TEXT NOT NULL,
    own INTEGER NOT NULL,
    unshared INTEGER NOT NULL,
    absent INTEGER NOT NULL,
    hidden INTEGER NOT NULL,
    edited INTEGER NOT NULL
) STRICT;
CREATE INDEX team_cards_by_project ON team_cards (project_id, edited);

CREATE TRIGGER team_card_edited AFTER UPDATE OF fields, content ON memories BEGIN
    UPDATE team_cards SET edited = 1, seen = '' WHERE memory = new.seq;
END;
