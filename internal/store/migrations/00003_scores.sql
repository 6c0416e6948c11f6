-- The score layer's own tables. A day is the number of UTC days since 1970.

-- What an endpoint's history adds up to. It can be made again from runs and events.
CREATE TABLE score_tallies (
    endpoint_id BIGINT PRIMARY KEY REFERENCES endpoints,
    data        BYTEA NOT NULL
);

-- The latest word of an outside service on a repository, a package or a domain.
CREATE TABLE score_records (
    kind TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (kind, name)
) /* WITHOUT ROWID */;

-- Rows are added and never changed. A day on which the model gave no score has no row.
CREATE TABLE score_days (
    listing_id BIGINT NOT NULL REFERENCES listings,
    model      TEXT COLLATE "C" NOT NULL,
    day        BIGINT NOT NULL,
    score      BIGINT NOT NULL,
    grade      TEXT,
    depth      BIGINT,
    PRIMARY KEY (listing_id, model, day)
) /* WITHOUT ROWID */;

CREATE TABLE score_ranks (
    listing_id BIGINT NOT NULL REFERENCES listings,
    list       TEXT COLLATE "C" NOT NULL,
    merit      BIGINT NOT NULL, -- higher ranks first
    day        BIGINT NOT NULL,
    score      BIGINT NOT NULL,
    grade      TEXT,
    depth      BIGINT,
    PRIMARY KEY (listing_id, list)
) /* WITHOUT ROWID */;
CREATE INDEX score_ranks_by_merit ON score_ranks (list, merit DESC, listing_id);

CREATE TABLE score_coverage (
    model    TEXT COLLATE "C" NOT NULL,
    day      BIGINT NOT NULL,
    scored   BIGINT NOT NULL,
    listings BIGINT NOT NULL,
    PRIMARY KEY (model, day)
) /* WITHOUT ROWID */;

CREATE TABLE score_revisions (
    day       BIGINT NOT NULL,
    revision  TEXT COLLATE "C" NOT NULL,
    endpoints BIGINT NOT NULL,
    PRIMARY KEY (day, revision)
) /* WITHOUT ROWID */;

CREATE TABLE corrections (
    action_id   BIGINT PRIMARY KEY REFERENCES actions,
    listing_id  BIGINT NOT NULL REFERENCES listings,
    endpoint_id BIGINT REFERENCES endpoints, -- that of the excluded run
    run_uuid    BYTEA
);
CREATE INDEX corrections_by_listing ON corrections (listing_id);
CREATE INDEX corrections_by_endpoint ON corrections (endpoint_id) WHERE endpoint_id IS NOT NULL;
