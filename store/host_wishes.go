package store

import (
	"context"
	"errors"
	"time"
)

// HostWishes is what a host has asked of us, which binds probes outside the schedule too.
type HostWishes struct {
	// Backoff is the end of a pause that the host asked for.
	Backoff time.Time
	// OptedOut holds the URLs of its endpoints whose maintainers want no contact.
	OptedOut []string
}

// HostWishes returns the zero value for a host that the archive does not know.
func (s *Store) HostWishes(ctx context.Context, host string) (wishes HostWishes, err error) {
	id, err := one(ctx, s.reader, func(row scanner) (id int64, err error) {
		err = row.Scan(&id, timeColumn{&wishes.Backoff})
		return id, err
	}, `SELECT id, backoff_until FROM hosts WHERE name = $1`, hostKey(host))
	if errors.Is(err, ErrNotFound) {
		return wishes, nil
	}
	if err != nil {
		return wishes, err
	}
	wishes.OptedOut, err = list(ctx, s.reader, column[string], `SELECT url FROM endpoints WHERE host_id = $1 AND due_at IS NULL AND opted_out`, id)
	return wishes, err
}
