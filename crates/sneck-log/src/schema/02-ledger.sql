-- Version 1 made these with the first mandate. From this version on, envelopes are sealed by HPKE.
CREATE TABLE IF NOT EXISTS spend_ledger (
    -- From 1, without gaps.
    id INTEGER PRIMARY KEY,
    -- The action's record.
    seq INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    rail TEXT NOT NULL,
    currency TEXT NOT NULL,
    -- An exact decimal, in whole units of the currency.
    amount TEXT NOT NULL,
    payee TEXT NOT NULL,
    -- All but released ones count against the mandate.
    state TEXT NOT NULL CHECK (state IN ('reserved', 'committed', 'released')),
    reference TEXT,
    -- The authorization or invoice, as JSON.
    once TEXT,
    -- In Unix seconds: the payment cannot begin after this.
    expires INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS spend_by_time ON spend_ledger (time_ms);
CREATE INDEX IF NOT EXISTS spend_in_doubt ON spend_ledger (id) WHERE state = 'reserved';
