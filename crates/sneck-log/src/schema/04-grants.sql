CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    -- Null unless it is for one session.
    session TEXT,
    -- Encrypted as sessions' state is. Null for an entry of the policy file, of which only the use is kept.
    definition BLOB,
    granted_ms INTEGER,
    uses INTEGER NOT NULL DEFAULT 0,
    used_ms INTEGER
) WITHOUT ROWID;
