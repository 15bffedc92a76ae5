-- Who may use the dashboard: minted tokens, and the sessions of those who signed in by OIDC.
CREATE TABLE tokens (
    hash bytea PRIMARY KEY,
    name text NOT NULL,
    is_administrator boolean NOT NULL,
    is_session boolean NOT NULL,
    expires timestamptz NOT NULL
);

ALTER TABLE machines
    ADD policy_unreadable boolean NOT NULL DEFAULT false,
    -- As JSON.
    ADD installed_agents text NOT NULL DEFAULT '{}';

-- Counting questions reads this alone.
CREATE INDEX ON records (time) INCLUDE (received, rule, tool, machine) WHERE verdict = 'ask';
