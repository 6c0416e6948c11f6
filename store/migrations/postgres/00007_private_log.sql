-- The log of what only the operator sees, so that the public one owes nothing to it. The row of
-- log_head is the lock of both.
CREATE TABLE private_log_leaves (
    position BIGINT PRIMARY KEY,
    entry_id BIGINT NOT NULL,
    kind     BIGINT NOT NULL,
    leaf     BYTEA NOT NULL,
    hashes   BYTEA NOT NULL,
    UNIQUE (kind, entry_id)
);
CREATE TABLE private_log_head (
    size       BIGINT NOT NULL,
    checkpoint BYTEA
);
INSERT INTO private_log_head (size) VALUES (0);

-- The endpoint that the operator's listing named when the row was written, once it names another.
ALTER TABLE score_days ADD COLUMN former_endpoint_id BIGINT;
ALTER TABLE score_history ADD COLUMN former_endpoint_id BIGINT;
ALTER TABLE corrections ADD COLUMN former_endpoint_id BIGINT;

-- The type of the alert that credential_fault has had.
ALTER TABLE endpoints ADD COLUMN credential_alert TEXT;
UPDATE endpoints SET credential_alert = 'endpoint.login_needed' WHERE credential_fault IS NOT NULL;

-- Browsers that have signed in.
CREATE TABLE sessions (
    hash       BYTEA PRIMARY KEY, -- SHA-256 of the cookie
    token_hash BYTEA NOT NULL,
    expires_at BIGINT NOT NULL
);
