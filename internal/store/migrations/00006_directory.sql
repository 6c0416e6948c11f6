-- For the directory's filters. A run seldom changes these columns, so PostgreSQL still updates its row in place.
CREATE INDEX states_by_facts ON states (outcome, auth_required, transport, revision);
CREATE INDEX listings_by_kind ON listings (kind, ref);
