-- A search looks for each word in every segment of the index. Merging sooner leaves fewer.
INSERT INTO search (search, rank) VALUES ('automerge', 2), ('crisismerge', 4);

-- Small enough to stay in memory, for ordering a search's candidates by recency.
CREATE INDEX states_times ON states (endpoint_id, observed_at);
