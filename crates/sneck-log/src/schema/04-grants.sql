CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    -- Null unless it is for one session.
    session TEXT,
    -- Null for an entry of the policy file, of which only the use is kept here.
    definition TEXT,
    granted_ms INTEGER,
    uses INTEGER NOT NULL DEFAULT 0,
    used_ms INTEGER
) WITHOUT ROWID;
