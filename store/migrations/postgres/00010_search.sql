-- A scan of a GIN index collects every match before it gives the first. So each range of listings has
-- an index of its own, eight times the last, and a search stops at the range that gives it enough.
DROP INDEX search_by_terms;
CREATE INDEX search_by_terms_0 ON search USING gin (terms) WITH (gin_pending_list_limit = 64) WHERE width_bucket(listing_id, '{4096,32768,262144}'::bigint[]) = 0;
CREATE INDEX search_by_terms_1 ON search USING gin (terms) WITH (gin_pending_list_limit = 64) WHERE width_bucket(listing_id, '{4096,32768,262144}'::bigint[]) = 1;
CREATE INDEX search_by_terms_2 ON search USING gin (terms) WITH (gin_pending_list_limit = 64) WHERE width_bucket(listing_id, '{4096,32768,262144}'::bigint[]) = 2;
CREATE INDEX search_by_terms_3 ON search USING gin (terms) WITH (gin_pending_list_limit = 64) WHERE width_bucket(listing_id, '{4096,32768,262144}'::bigint[]) = 3;
