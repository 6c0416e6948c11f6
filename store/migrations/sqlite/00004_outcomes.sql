-- What it takes to compute a past day's score again, and to hold scores to what happened next.

-- When the day's score was computed. It is null in rows from before this migration.
ALTER TABLE score_days ADD COLUMN at INTEGER;

-- Each state of a score's input that the other tables overwrite.
CREATE TABLE score_history (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    at   INTEGER NOT NULL,
    data BLOB, -- JSON; null where a lookup gave the same answer as the one before
    PRIMARY KEY (kind, name, at)
) WITHOUT ROWID;
INSERT INTO score_history (kind, name, at, data)
    SELECT kind, name, 1000 * unixepoch(), data FROM score_records WHERE kind <> 'service';

CREATE TABLE backtests (
    quarter   TEXT PRIMARY KEY,
    action_id INTEGER NOT NULL REFERENCES actions
);

-- The wallets that a payee sent USDC to. Like transfers, it keeps only the window.
CREATE TABLE outflows (
    payee     TEXT NOT NULL,
    recipient TEXT NOT NULL,
    block     INTEGER NOT NULL,
    PRIMARY KEY (payee, recipient, block)
) WITHOUT ROWID;

-- Blocks before this one may have been scanned for inflow alone.
ALTER TABLE scans ADD COLUMN outflows_from INTEGER NOT NULL DEFAULT 0;
UPDATE scans SET outflows_from = to_block + 1;
