package store

import "context"

// HeadsBefore returns the runs of an endpoint that precede one, newest first.
func (s Runs) HeadsBefore(ctx context.Context, run RunHead, limit int) ([]RunHead, error) {
	return s.listHeads(ctx, `SELECT `+runHeadColumns+` FROM runs r WHERE r.endpoint_id = $1 AND r.observed_at <= $2
		AND (r.observed_at < $2 OR r.id < $3) ORDER BY r.observed_at DESC, r.id DESC LIMIT $4`, run.EndpointID, millis(run.ObservedAt), run.Seq, limit)
}
