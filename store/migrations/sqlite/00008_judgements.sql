-- The part of a state's summary that an unchanged run leaves as it is. A summary without one is whole.
CREATE TABLE judgements (
    endpoint_id INTEGER PRIMARY KEY REFERENCES endpoints,
    data        BLOB NOT NULL -- a hash of what was judged and of what follows, which is packed
);

-- One row, which changes whenever a search could find other listings.
CREATE TABLE search_version (version INTEGER NOT NULL);
INSERT INTO search_version (version) VALUES (0);
