-- Null for a run that says nothing of its endpoint, and for earlier runs, whose payloads tell.
ALTER TABLE runs ADD COLUMN availability TEXT;

ALTER TABLE states ADD COLUMN availability TEXT;
ALTER TABLE states ADD COLUMN fault_alerted BOOLEAN NOT NULL DEFAULT FALSE; -- an alert has named it since fault_at was first set
CREATE INDEX states_by_availability ON states (availability);

-- Packed: the ids of the endpoints that cannot be reached from here. Such an alert has no events.
ALTER TABLE alerts ADD COLUMN unreachable BLOB;

-- An opt-out does not end the runs of what the operator tracks.
CREATE INDEX endpoints_opted_out ON endpoints (host_id) WHERE opted_out_at IS NOT NULL;
UPDATE endpoints SET due_at = opted_out_at WHERE trusted AND opted_out_at IS NOT NULL;
UPDATE hosts SET ready_at = (SELECT max(min(e.due_at), hosts.free_at, hosts.backoff_until) FROM endpoints e WHERE e.host_id = hosts.id)
    WHERE id IN (SELECT host_id FROM endpoints WHERE trusted AND opted_out_at IS NOT NULL);
