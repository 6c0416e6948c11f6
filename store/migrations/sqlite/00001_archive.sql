-- The archive. A released migration never changes: add the next one, for both databases.
--
-- Times are Unix milliseconds, and a day is the number of UTC days since 1970.
-- Strangers' text is stored as bytes, because PostgreSQL refuses NUL and invalid UTF-8 in text.
-- "Packed" is JSON compressed as raw DEFLATE. A run is named by its 16-byte UUID.

---- What processes share

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- Periodic work that one process does at a time.
CREATE TABLE duties (
    name       TEXT PRIMARY KEY,
    holder     INTEGER,
    held_until INTEGER NOT NULL DEFAULT 0,
    tried_at   INTEGER,
    done_at    INTEGER
);

---- What is watched

-- A catalogue's entry, or a name that the operator gave.
CREATE TABLE listings (
    id            INTEGER PRIMARY KEY,
    ref           TEXT NOT NULL UNIQUE,
    ref_key       TEXT NOT NULL, -- the ref in lower case
    name_key      TEXT NOT NULL, -- its last segment
    kind          TEXT NOT NULL,
    source        TEXT NOT NULL,
    status        TEXT NOT NULL,
    first_seen_at INTEGER NOT NULL,
    details       BLOB NOT NULL -- packed
);
CREATE INDEX listings_by_ref_key ON listings (ref_key);
CREATE INDEX listings_by_name_key ON listings (name_key);
CREATE INDEX listings_by_kind ON listings (kind, ref);
CREATE INDEX listings_refs ON listings (id, ref); -- small enough to stay in memory, for ranking a search

-- When a catalogue last named a listing. Every sweep rewrites these rows, so they are kept apart
-- from the listings, which are much wider.
CREATE TABLE last_listed (
    listing_id INTEGER PRIMARY KEY REFERENCES listings,
    sweep      INTEGER NOT NULL,
    seen_at    INTEGER NOT NULL
);

-- Each listed listing's terms. They can be made again from the other tables.
CREATE VIRTUAL TABLE search USING fts5 (terms, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');

-- Runs take turns on a host, across all processes.
CREATE TABLE hosts (
    id            INTEGER PRIMARY KEY,
    name          TEXT NOT NULL UNIQUE, -- labels reversed, so that a domain is a range
    turn          INTEGER, -- the token of the turn under way
    free_at       INTEGER NOT NULL DEFAULT 0, -- when that turn's lease, or the gap after it, ends
    backoff_until INTEGER NOT NULL DEFAULT 0,
    ready_at      INTEGER -- the latest of those two and the earliest due time
);
CREATE INDEX hosts_by_ready_at ON hosts (ready_at) WHERE ready_at IS NOT NULL;

-- A URL, probed once however many listings name it. That of an x402 host is its origin.
CREATE TABLE endpoints (
    id           INTEGER PRIMARY KEY,
    kind         TEXT NOT NULL,
    url          TEXT NOT NULL,
    address_key  TEXT NOT NULL, -- the URL as people type it
    host_id      INTEGER NOT NULL REFERENCES hosts,
    profile      TEXT NOT NULL DEFAULT 'bare',
    trusted      BOOLEAN NOT NULL DEFAULT FALSE, -- the operator tracks it, so it may be private
    due_at       INTEGER, -- null while it is not watched
    baseline_id  INTEGER,
    claimed_at   INTEGER, -- null without an active claim
    interval_ms  INTEGER, -- null unless its maintainer chose one
    opted_out_at INTEGER, -- null unless its maintainer wants no contact
    UNIQUE (url, kind)
);
CREATE INDEX endpoints_by_address_key ON endpoints (address_key);
CREATE INDEX endpoints_by_host ON endpoints (host_id, due_at);

CREATE TABLE listing_endpoints (
    listing_id  INTEGER NOT NULL REFERENCES listings,
    endpoint_id INTEGER NOT NULL REFERENCES endpoints,
    position    INTEGER, -- null once the listing no longer names the endpoint
    PRIMARY KEY (listing_id, endpoint_id)
) WITHOUT ROWID;
CREATE INDEX listing_endpoints_by_endpoint ON listing_endpoints (endpoint_id);

---- What was seen. Blobs, runs and events are never changed, and the last two have no foreign
---- keys, which would slow every run; lookout fsck checks what they point to.

-- Bodies, tool lists and the bases of runs, each stored once under the SHA-256 of its content.
CREATE TABLE blobs (
    id     INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    data   BLOB NOT NULL -- raw DEFLATE
);

CREATE TABLE runs (
    id              INTEGER PRIMARY KEY,
    endpoint_id     INTEGER NOT NULL,
    observed_at     INTEGER NOT NULL,
    latency_ms      INTEGER,
    base_id         INTEGER NOT NULL, -- the blob whose content is record's preset dictionary
    uuid            BLOB NOT NULL, -- holds observed_at, so it needs no index
    outcome         TEXT NOT NULL,
    vantage_fault   BOOLEAN NOT NULL,
    key_id          TEXT,
    signature       BLOB,
    unsigned_reason TEXT,
    record          BLOB NOT NULL -- the payload, a line feed and the observation, as raw DEFLATE
);
CREATE INDEX runs_by_endpoint ON runs (endpoint_id, observed_at);

-- The history of a listing or of an endpoint.
CREATE TABLE events (
    id          INTEGER PRIMARY KEY,
    listing_id  INTEGER,
    endpoint_id INTEGER,
    kind        TEXT NOT NULL,
    at          INTEGER NOT NULL,
    since       INTEGER,
    run_uuid    BLOB,
    detail      BLOB NOT NULL -- packed
);
CREATE INDEX events_by_listing ON events (listing_id, id) WHERE listing_id IS NOT NULL;
CREATE INDEX events_by_endpoint ON events (endpoint_id, id) WHERE endpoint_id IS NOT NULL;

-- One row an endpoint, rewritten by every run, so that no lookup scans history.
CREATE TABLE states (
    endpoint_id   INTEGER PRIMARY KEY REFERENCES endpoints,
    run_uuid      BLOB,
    observed_at   INTEGER,
    outcome       TEXT NOT NULL,
    transport     TEXT,
    revision      TEXT,
    auth_required BOOLEAN,
    tool_count    INTEGER,
    changed_at    INTEGER,
    fault_at      INTEGER,
    tools_digest  TEXT,
    tools_uuid    BLOB,
    tools_at      INTEGER,
    base_id       INTEGER NOT NULL, -- the blob that the next run is compressed against
    bodies_key    BLOB NOT NULL, -- a hash of the last run's body digests
    summary       BLOB -- packed
);
-- For the directory's filters. A run seldom changes these columns, so the index is seldom written.
CREATE INDEX states_by_facts ON states (outcome, auth_required, transport, revision);

---- Signed statements other than runs, and what they decide. None is ever changed.

CREATE TABLE actions (
    id           INTEGER PRIMARY KEY,
    at           INTEGER NOT NULL,
    payload_type TEXT NOT NULL,
    payload      BLOB NOT NULL,
    key_id       TEXT NOT NULL,
    signature    BLOB NOT NULL
);

CREATE TABLE baselines (
    id          INTEGER PRIMARY KEY,
    endpoint_id INTEGER NOT NULL REFERENCES endpoints,
    action_id   INTEGER NOT NULL REFERENCES actions,
    run_uuid    BLOB NOT NULL,
    digest      TEXT NOT NULL, -- of the blob that holds the tool list
    approved_by TEXT NOT NULL,
    approved_at INTEGER NOT NULL
);

CREATE TABLE corrections (
    action_id   INTEGER PRIMARY KEY REFERENCES actions,
    listing_id  INTEGER NOT NULL REFERENCES listings,
    endpoint_id INTEGER REFERENCES endpoints, -- that of the excluded run
    run_uuid    BLOB
);
CREATE INDEX corrections_by_listing ON corrections (listing_id);
CREATE INDEX corrections_by_endpoint ON corrections (endpoint_id) WHERE endpoint_id IS NOT NULL;

---- The transparency log. An entry's kind is 1 for a run and 2 for an action.

-- A statement is queued by the transaction that stores it; one sequencer gives it a position.
CREATE TABLE log_queue (
    id       INTEGER PRIMARY KEY,
    kind     INTEGER NOT NULL,
    entry_id INTEGER NOT NULL,
    leaf     BLOB NOT NULL
);

CREATE TABLE log_leaves (
    position INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL,
    kind     INTEGER NOT NULL,
    leaf     BLOB NOT NULL,
    hashes   BLOB NOT NULL, -- the tree hashes that this leaf completed, lowest level first
    UNIQUE (kind, entry_id)
);

-- One row, whose lock makes the sequencer.
CREATE TABLE log_head (
    size       INTEGER NOT NULL,
    checkpoint BLOB
);
INSERT INTO log_head (size) VALUES (0);

---- Maintainers' claims, and alerts

CREATE TABLE claims (
    id           INTEGER PRIMARY KEY,
    endpoint_id  INTEGER NOT NULL REFERENCES endpoints,
    token        TEXT NOT NULL UNIQUE,
    secret_hash  BLOB NOT NULL UNIQUE,
    status       TEXT NOT NULL,
    status_at    INTEGER NOT NULL,
    proof        TEXT, -- where the token was last found
    proof_at     INTEGER,
    checked_at   INTEGER,
    days_missing INTEGER NOT NULL DEFAULT 0,
    days_unread  INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX claims_active ON claims (endpoint_id) WHERE status = 'active';
CREATE INDEX claims_pending ON claims (id) WHERE status = 'pending';

-- Messages that the webhook has yet to accept. Each is a range of one endpoint's events.
CREATE TABLE alerts (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    endpoint_id INTEGER NOT NULL,
    tracked     BOOLEAN NOT NULL,
    at          INTEGER NOT NULL,
    first_event INTEGER NOT NULL,
    last_event  INTEGER NOT NULL,
    attempts    INTEGER NOT NULL DEFAULT 0,
    refused     BOOLEAN NOT NULL DEFAULT FALSE,
    due_at      INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX alerts_by_endpoint ON alerts (endpoint_id, id);
CREATE INDEX alerts_by_due_at ON alerts (due_at, id);
CREATE INDEX alerts_by_at ON alerts (at);

---- x402

-- What a host sells.
CREATE TABLE resources (
    id          INTEGER PRIMARY KEY,
    endpoint_id INTEGER NOT NULL REFERENCES endpoints,
    address_key BLOB NOT NULL, -- a hash of the URL as people type it
    request_key BLOB NOT NULL, -- a hash of the URL, the method and the tool
    request     BLOB NOT NULL, -- packed
    probeable   BOOLEAN NOT NULL,
    tracked     BOOLEAN NOT NULL DEFAULT FALSE,
    whole_host  BOOLEAN NOT NULL DEFAULT FALSE, -- the bare origin was tracked, so the manifest is followed
    in_manifest BOOLEAN NOT NULL DEFAULT FALSE,
    listed      BOOLEAN NOT NULL DEFAULT FALSE,
    listing     BLOB, -- packed: what a catalogue says
    probed_at   INTEGER NOT NULL DEFAULT 0,
    terms_valid BOOLEAN NOT NULL DEFAULT FALSE,
    unread      BOOLEAN NOT NULL DEFAULT FALSE, -- its latest answer may have held terms that we could not see
    seen        BLOB, -- packed: the latest probe, and the terms remembered from earlier ones
    UNIQUE (endpoint_id, request_key)
);
CREATE INDEX resources_by_address ON resources (address_key);
CREATE INDEX resources_by_turn ON resources (endpoint_id, probed_at);

-- The payees on Base that each resource's latest valid challenge named.
CREATE TABLE payees (
    resource_id INTEGER NOT NULL REFERENCES resources,
    address     TEXT NOT NULL,
    PRIMARY KEY (resource_id, address)
) WITHOUT ROWID;
CREATE INDEX payees_by_address ON payees (address);

-- The next two are an index of the chain, not evidence of our own, and keep only the window.
CREATE TABLE scans (
    payee      TEXT PRIMARY KEY,
    from_block INTEGER NOT NULL,
    from_at    INTEGER NOT NULL,
    to_block   INTEGER NOT NULL,
    to_at      INTEGER NOT NULL
);

CREATE TABLE transfers (
    payee     TEXT NOT NULL,
    block     INTEGER NOT NULL,
    tx_hash   TEXT NOT NULL,
    log_index INTEGER NOT NULL,
    payer     TEXT NOT NULL,
    units     INTEGER NOT NULL,
    PRIMARY KEY (payee, block, tx_hash, log_index)
) WITHOUT ROWID;

---- The score layer

-- What an endpoint's history adds up to. It can be made again from runs and events.
CREATE TABLE score_tallies (
    endpoint_id INTEGER PRIMARY KEY REFERENCES endpoints,
    data        BLOB NOT NULL -- JSON
);

-- The latest word of an outside service on a repository, a package or a domain.
CREATE TABLE score_records (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    data BLOB NOT NULL, -- JSON
    PRIMARY KEY (kind, name)
) WITHOUT ROWID;

-- Rows are added and never changed. A day on which the model gave no score has no row.
CREATE TABLE score_days (
    listing_id INTEGER NOT NULL REFERENCES listings,
    model      TEXT NOT NULL,
    day        INTEGER NOT NULL,
    score      INTEGER NOT NULL,
    grade      TEXT,
    depth      INTEGER,
    PRIMARY KEY (listing_id, model, day)
) WITHOUT ROWID;

-- The ranked lists, as of the latest daily pass.
CREATE TABLE score_ranks (
    listing_id INTEGER NOT NULL REFERENCES listings,
    list       TEXT NOT NULL,
    merit      INTEGER NOT NULL, -- higher ranks first
    day        INTEGER NOT NULL,
    score      INTEGER NOT NULL,
    grade      TEXT,
    depth      INTEGER,
    PRIMARY KEY (listing_id, list)
) WITHOUT ROWID;
CREATE INDEX score_ranks_by_merit ON score_ranks (list, merit DESC, listing_id);

-- How many of the listings that a model applies to had a score.
CREATE TABLE score_coverage (
    model    TEXT NOT NULL,
    day      INTEGER NOT NULL,
    scored   INTEGER NOT NULL,
    listings INTEGER NOT NULL,
    PRIMARY KEY (model, day)
) WITHOUT ROWID;

-- How many endpoints spoke each protocol revision.
CREATE TABLE score_revisions (
    day       INTEGER NOT NULL,
    revision  TEXT NOT NULL,
    endpoints INTEGER NOT NULL,
    PRIMARY KEY (day, revision)
) WITHOUT ROWID;
