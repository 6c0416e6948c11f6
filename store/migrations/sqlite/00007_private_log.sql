-- The log of what only the operator sees, so that the public one owes nothing to it. The row of
-- log_head is the lock of both.
CREATE TABLE private_log_leaves (
    position INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL,
    kind     INTEGER NOT NULL,
    leaf     BLOB NOT NULL,
    hashes   BLOB NOT NULL,
    UNIQUE (kind, entry_id)
);
CREATE TABLE private_log_head (
    size       INTEGER NOT NULL,
    checkpoint BLOB
);
INSERT INTO private_log_head (size) VALUES (0);

-- The endpoint that the operator's listing named when the row was written, once it names another.
ALTER TABLE score_days ADD COLUMN former_endpoint_id INTEGER;
ALTER TABLE score_history ADD COLUMN former_endpoint_id INTEGER;
ALTER TABLE corrections ADD COLUMN former_endpoint_id INTEGER;

-- The type of the alert that credential_fault has had.
ALTER TABLE endpoints ADD COLUMN credential_alert TEXT;
UPDATE endpoints SET credential_alert = 'endpoint.login_needed' WHERE credential_fault IS NOT NULL;

-- Browsers that have signed in.
CREATE TABLE sessions (
    hash       BLOB PRIMARY KEY, -- SHA-256 of the cookie
    token_hash BLOB NOT NULL,
    expires_at INTEGER NOT NULL
);
