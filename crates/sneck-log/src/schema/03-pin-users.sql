-- The agents that have had a set's server, with the patterns of --allow-tool that each last gave.
CREATE TABLE pin_users (
    pin_set INTEGER NOT NULL,
    place TEXT NOT NULL,
    agent TEXT NOT NULL,
    allowed_tools TEXT NOT NULL,
    PRIMARY KEY (pin_set, place)
) WITHOUT ROWID;
