CREATE TABLE search (
    listing_id BIGINT PRIMARY KEY REFERENCES listings,
    terms      TSVECTOR NOT NULL
);
CREATE INDEX search_by_terms ON search USING gin (terms) WITH (gin_pending_list_limit = 256);

-- Room for a row's next version on its own page keeps the table from growing between vacuums.
ALTER TABLE states SET (fillfactor = 70);
