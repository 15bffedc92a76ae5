CREATE TABLE records (
    seq INTEGER PRIMARY KEY,
    leaf TEXT NOT NULL,
    -- The leaf's own "action", repeated so that it can be indexed.
    action INTEGER,
    mac BLOB NOT NULL
);

CREATE INDEX records_by_action ON records (action) WHERE action IS NOT NULL;

-- A recovery record, and no other, names itself as its action.
CREATE INDEX recoveries ON records (seq) WHERE action = seq;

CREATE TABLE payloads (
    seq INTEGER PRIMARY KEY,
    salt BLOB NOT NULL,
    detail TEXT NOT NULL,
    body TEXT NOT NULL
);

-- In place of a row in `payloads`, while the log is encrypted.
CREATE TABLE encrypted_payloads (seq INTEGER PRIMARY KEY, envelope BLOB NOT NULL, mac BLOB NOT NULL);

-- One row each, if set: the key that payloads are sealed to, and how long they are kept.
CREATE TABLE encryption (id INTEGER PRIMARY KEY CHECK (id = 1), key TEXT NOT NULL);
CREATE TABLE retention (id INTEGER PRIMARY KEY CHECK (id = 1), seconds INTEGER NOT NULL);

-- One row: the latest checkpoint, and the subtree hashes from which the tree grows on.
CREATE TABLE head (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    checkpoint TEXT NOT NULL,
    frontier BLOB NOT NULL
);

CREATE VIEW actions AS
SELECT
    began.seq AS seq,
    json_extract(began.leaf, '$.time') AS time,
    json_extract(began.leaf, '$.session') AS session,
    json_extract(began.leaf, '$.agent') AS agent,
    json_extract(began.leaf, '$.door') AS door,
    json_extract(began.leaf, '$.tool') AS tool,
    json_extract(asked.detail, '$.effects') AS effects,
    json_extract(began.leaf, '$.verdict') AS verdict,
    json_extract(began.leaf, '$.rule') AS rule,
    json_extract(asked.detail, '$.reason') AS reason,
    json_extract(began.leaf, '$.risk') AS risk,
    coalesce(json_extract(asked.detail, '$.findings'), '[]') AS findings,
    json_extract(began.leaf, '$.intent') AS intent,
    coalesce(json_extract(coalesce(ended.leaf, began.leaf), '$.outcome'), 'unknown') AS outcome,
    json_extract(ended.leaf, '$.duration_us') / 1000.0 AS duration_ms,
    asked.body AS arguments,
    answered.body AS result
FROM records AS began
LEFT JOIN payloads AS asked ON asked.seq = began.seq
LEFT JOIN records AS ended ON ended.seq = (SELECT max(seq) FROM records WHERE action = began.seq)
LEFT JOIN payloads AS answered ON answered.seq = ended.seq
WHERE json_extract(began.leaf, '$.type') = 'action';

CREATE VIEW events AS
SELECT
    seq,
    json_extract(leaf, '$.time') AS time,
    json_extract(leaf, '$.type') AS type,
    json_extract(leaf, '$.session') AS session,
    action,
    json_extract(detail, '$.reason') AS reason,
    body
FROM records LEFT JOIN payloads USING (seq)
WHERE json_extract(leaf, '$.type') NOT IN ('action', 'outcome');
