CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    -- A hash of the host's id for the conversation.
    conversation TEXT UNIQUE,
    halted INTEGER NOT NULL,
    -- This, and each chunk of memory, is encrypted under a key that the gate holds.
    state BLOB NOT NULL
);

CREATE TABLE session_memory (id INTEGER PRIMARY KEY, session TEXT NOT NULL, chunk BLOB NOT NULL);
CREATE INDEX session_memory_by_session ON session_memory (session);

CREATE TABLE agent_processes (
    pid INTEGER NOT NULL,
    started TEXT NOT NULL,
    session TEXT NOT NULL,
    -- How its hook events arrive; null until one has.
    route TEXT,
    -- A door that stands alone is no agent, but keeps its session across a restart of the gate.
    is_agent INTEGER NOT NULL,
    PRIMARY KEY (pid, started)
) WITHOUT ROWID;

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('pending', 'approved', 'denied', 'closed')),
    from_ms INTEGER NOT NULL,
    expires_ms INTEGER NOT NULL,
    request TEXT NOT NULL
);
CREATE INDEX approvals_by_digest ON approvals (digest);

-- Picodollars: a model call's reservation or, with a seq of -1, all that a minute's calls cost.
CREATE TABLE model_spend (
    minute INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    door_pid INTEGER,
    amount INTEGER NOT NULL,
    PRIMARY KEY (minute, seq)
) WITHOUT ROWID;

CREATE TABLE pin_sets (
    id INTEGER PRIMARY KEY,
    server TEXT NOT NULL,
    label TEXT NOT NULL,
    -- A whole list has been seen, so any further tool is new.
    complete INTEGER NOT NULL
);

-- The commands and places under which a set's server has been seen, both as hashes.
CREATE TABLE pin_sightings (
    server TEXT NOT NULL,
    identity TEXT NOT NULL,
    place TEXT NOT NULL,
    pin_set INTEGER NOT NULL,
    PRIMARY KEY (server, identity, place)
) WITHOUT ROWID;

CREATE TABLE pins (
    pin_set INTEGER NOT NULL,
    tool TEXT NOT NULL,
    pin TEXT NOT NULL,
    PRIMARY KEY (pin_set, tool)
);

-- One file's fingerprints, shared by every session whose index has them.
CREATE TABLE code_prints (key TEXT PRIMARY KEY, prints BLOB NOT NULL);

-- Changes to sessions' indexes and bindings. A session's state lists its own.
CREATE TABLE code_changes (
    id INTEGER PRIMARY KEY,
    -- The process of the door that made it at its launch, if one did.
    pinned_by TEXT,
    change BLOB NOT NULL
);
CREATE INDEX code_changes_by_door ON code_changes (pinned_by) WHERE pinned_by IS NOT NULL;
