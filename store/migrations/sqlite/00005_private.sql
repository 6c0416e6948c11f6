-- An endpoint that is read with credentials is apart from the one that anyone sees at its URL: its
-- identity is the URL, a space and its listing's ref.
ALTER TABLE endpoints RENAME COLUMN url TO identity;
ALTER TABLE endpoints ADD COLUMN url TEXT NOT NULL DEFAULT '';
UPDATE endpoints SET url = identity;

ALTER TABLE endpoints ADD COLUMN credentials BLOB; -- packed: references, and no secret
ALTER TABLE endpoints ADD COLUMN credential_fault TEXT; -- why they cannot be used, while they cannot
ALTER TABLE endpoints ADD COLUMN network TEXT; -- 'internet' or 'internal', once known of one that the operator tracks
ALTER TABLE endpoints ADD COLUMN tracked_interval_ms INTEGER;
ALTER TABLE endpoints ADD COLUMN certificate_expiring BOOLEAN NOT NULL DEFAULT FALSE;

-- Packed. Such an alert has no events.
ALTER TABLE alerts ADD COLUMN notice BLOB;

-- What the operator chose for a listing.
CREATE TABLE tracking (
    listing_id  INTEGER PRIMARY KEY REFERENCES listings,
    public      BOOLEAN NOT NULL DEFAULT FALSE,
    interval_ms INTEGER,
    choices     BLOB -- packed: those two and the rest
);

-- What only the operator sees. Every public read looks here, so the tables are small ones of their own.
CREATE TABLE private_listings (id INTEGER PRIMARY KEY REFERENCES listings);
CREATE TABLE private_endpoints (id INTEGER PRIMARY KEY REFERENCES endpoints);

-- What was tracked before is private until its address is known to be public.
INSERT INTO tracking (listing_id) SELECT id FROM listings WHERE source = 'operator';
INSERT INTO private_listings (id) SELECT listing_id FROM tracking;
INSERT INTO private_endpoints (id) SELECT le.endpoint_id FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id
    GROUP BY le.endpoint_id HAVING count(*) FILTER (WHERE l.source <> 'operator') = 0;

CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    hash       BLOB NOT NULL UNIQUE, -- SHA-256
    created_at INTEGER NOT NULL
);
