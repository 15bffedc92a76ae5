-- Older records, compressed together. Rows of `records` below a pack's end are left over, and unread.
CREATE TABLE packs (
    first INTEGER PRIMARY KEY,
    count INTEGER NOT NULL,
    -- Before compression, with the payloads that it was made with.
    bytes INTEGER NOT NULL,
    links TEXT NOT NULL,
    leaves BLOB NOT NULL
);

CREATE TABLE packed_payloads (
    first INTEGER PRIMARY KEY,
    count INTEGER NOT NULL,
    oldest_ms INTEGER NOT NULL,
    newest_ms INTEGER NOT NULL,
    -- Null unless they are encrypted.
    mac BLOB,
    details BLOB NOT NULL,
    bodies BLOB NOT NULL
);

-- One row, if set: the size past which the oldest payloads are pruned, and how many have been.
CREATE TABLE size_cap (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    bytes INTEGER NOT NULL,
    pruned INTEGER NOT NULL
);

-- A session's chunks of memory that come before those in `session_memory`, compressed together.
CREATE TABLE packed_memory (session TEXT PRIMARY KEY, chunks BLOB NOT NULL);

-- SQL cannot read packs, and a view that left them out would mislead. A bad path is its one way to
-- fail with words of ours.
CREATE VIEW unless_packed AS
SELECT coalesce((
    SELECT json_extract('{}', 'records from ' || first
        || ' on are compressed; query the copy that `sneck export --sqlite --out FILE` writes')
    FROM packs ORDER BY first LIMIT 1
), -1) AS no_limit;

DROP VIEW actions;
DROP VIEW events;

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
WHERE json_extract(began.leaf, '$.type') = 'action'
LIMIT (SELECT no_limit FROM unless_packed);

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
WHERE json_extract(leaf, '$.type') NOT IN ('action', 'outcome')
LIMIT (SELECT no_limit FROM unless_packed);
