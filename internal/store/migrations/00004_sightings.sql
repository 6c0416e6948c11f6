-- When a catalogue last named a listing. Every sweep rewrites these rows, so they are kept apart
-- from the listings, which are much wider.
CREATE TABLE sightings (
    listing_id BIGINT NOT NULL PRIMARY KEY REFERENCES listings,
    sweep      BIGINT NOT NULL,
    seen_at    BIGINT NOT NULL
) /* WITHOUT ROWID */;
