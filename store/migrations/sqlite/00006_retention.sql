-- A blob with a parent is compressed with that blob's content as its dictionary.
ALTER TABLE blobs ADD COLUMN parent_id INTEGER;
ALTER TABLE blobs ADD COLUMN size INTEGER; -- of the content; null for a run's base, and in earlier rows
CREATE INDEX blobs_by_parent ON blobs (parent_id) WHERE parent_id IS NOT NULL;

-- The blobs that an endpoint may need. A blob goes with its last use.
CREATE TABLE blob_uses (
    endpoint_id INTEGER NOT NULL,
    blob_id     INTEGER NOT NULL,
    at          INTEGER NOT NULL, -- of the latest run that brought it; unchanged runs leave it
    term        INTEGER NOT NULL, -- 0 until it is replaced, 1 until it is pruned, 2 for good
    PRIMARY KEY (endpoint_id, blob_id)
) WITHOUT ROWID;
CREATE INDEX blob_uses_by_blob ON blob_uses (blob_id);

-- The uses of what is stored already are found before the first removal, from this endpoint on.
INSERT INTO settings (name, value) SELECT 'blob_uses_after', '0' WHERE EXISTS (SELECT 1 FROM runs);

-- Why a run lacks its observation and bodies: 'pruned' or 'over_budget'.
ALTER TABLE runs ADD COLUMN dropped TEXT;

CREATE TABLE retention (
    endpoint_id INTEGER PRIMARY KEY REFERENCES endpoints,
    refilled_at INTEGER NOT NULL DEFAULT 0, -- when its storage budget is whole again
    pruned_to   INTEGER NOT NULL DEFAULT 0 -- no prune need look at earlier runs
);
