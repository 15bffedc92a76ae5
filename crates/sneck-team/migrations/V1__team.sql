-- One row.
CREATE TABLE team (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    signing_seed bytea NOT NULL,
    witness_seed bytea NOT NULL,
    -- The latest start or end of a freeze, as it was signed.
    freeze_time timestamptz,
    freeze_json text,
    freeze_signature bytea,
    -- Records are kept for good without one.
    retention_seconds bigint
);

CREATE TABLE policies (
    version bigint PRIMARY KEY,
    time timestamptz NOT NULL,
    wants_payloads boolean NOT NULL,
    json text NOT NULL,
    signature bytea NOT NULL
);

CREATE TABLE machines (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL UNIQUE,
    key text NOT NULL UNIQUE,
    -- The first line of its checkpoints.
    origin text NOT NULL UNIQUE,
    joined timestamptz NOT NULL DEFAULT now(),
    left_at timestamptz,
    revoked_at timestamptz,
    -- What it last said of itself.
    last_contact timestamptz NOT NULL DEFAULT now(),
    sneck_version text,
    policy_version bigint,
    frozen boolean NOT NULL DEFAULT false,
    -- The latest checkpoint that was cosigned, with its cosignature.
    witnessed bigint NOT NULL DEFAULT 0,
    witnessed_note text,
    -- The tree of the records that have arrived, and the checkpoint that ends with them.
    stored bigint NOT NULL DEFAULT 0,
    frontier bytea NOT NULL DEFAULT '',
    stored_note text,
    agents text[] NOT NULL DEFAULT '{}',
    fault text CHECK (fault IN ('cut', 'rewritten', 'forked')),
    fault_time timestamptz,
    -- The first checkpoint that did not fit.
    fault_note text
) WITH (fillfactor = 50);

CREATE TABLE invitations (
    secret_hash bytea PRIMARY KEY,
    name text NOT NULL,
    reusable boolean NOT NULL,
    created timestamptz NOT NULL DEFAULT now(),
    expires timestamptz NOT NULL,
    used_by integer REFERENCES machines
);

-- No index keeps a record from being doubled: it is added under a lock on its machine's row,
-- in the transaction that moves `stored` past it.
CREATE TABLE records (
    received timestamptz NOT NULL,
    -- The leaf's, but never later than `received`.
    time timestamptz NOT NULL,
    seq bigint NOT NULL,
    -- The action that it is about, or else its own number.
    action bigint NOT NULL,
    machine integer NOT NULL,
    -- From here to `rule`, copies from the leaf of an action, and null for any other record.
    risk smallint,
    verdict text COLLATE "C",
    session text COLLATE "C",
    agent text COLLATE "C",
    tool text COLLATE "C",
    rule text COLLATE "C",
    leaf text NOT NULL,
    salt bytea,
    detail text,
    body text
) PARTITION BY RANGE (received);

CREATE INDEX ON records (machine, action);
CREATE INDEX ON records (time) WHERE verdict IS NOT NULL;
CREATE INDEX ON records (machine, time) WHERE verdict IS NOT NULL;
CREATE INDEX ON records (session) WHERE verdict IS NOT NULL;
CREATE INDEX ON records (agent, time) WHERE verdict IS NOT NULL;
CREATE INDEX ON records (tool, time) WHERE verdict IS NOT NULL;
CREATE INDEX ON records (rule, time) WHERE verdict IS NOT NULL;
CREATE INDEX ON records (verdict, time) WHERE verdict <> 'allow';
CREATE INDEX ON records (risk) WHERE risk > 0;

-- Makes the partitions of this week and the next four, and drops those past the retention.
-- Gives the number that it dropped.
CREATE FUNCTION keep_partitions() RETURNS integer LANGUAGE plpgsql
SET timezone = 'UTC' SET lock_timeout = '3s' AS $$
DECLARE
    week timestamptz;
    part text;
    dropped integer := 0;
BEGIN
    PERFORM pg_advisory_xact_lock('records'::regclass::oid::bigint);
    FOR ahead IN 0..4 LOOP
        week := date_trunc('week', now()) + ahead * interval '7 days';
        part := 'records_' || to_char(week, 'YYYYMMDD');
        IF to_regclass(part) IS NULL THEN
            EXECUTE format('CREATE TABLE %I PARTITION OF records FOR VALUES FROM (%L) TO (%L)',
                part, week, week + interval '7 days');
        END IF;
    END LOOP;
    FOR part IN
        SELECT relname FROM pg_inherits JOIN pg_class ON pg_class.oid = inhrelid, team
        WHERE inhparent = 'records'::regclass
            AND extract(epoch FROM now() - to_timestamp(
                substring(relname FROM '^records_(\d{8})$'), 'YYYYMMDD') - interval '7 days'
            ) > retention_seconds
    LOOP
        EXECUTE format('DROP TABLE %I', part);
        dropped := dropped + 1;
    END LOOP;
    RETURN dropped;
END $$;
