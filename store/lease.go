package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// ErrLeaseLost is returned when a lease ran out and the host went to someone else.
var ErrLeaseLost = errors.New("the host's lease has passed to another run")

// Lease is the sole right, across all processes, to contact an endpoint's host. It lasts until it is
// ended, or until it runs out.
type Lease struct {
	Endpoint Endpoint
	token    int64
	// base is the blob that the endpoint's runs are compressed against.
	base []byte
}

// tokenEndpoint masks the bits of a token that are its endpoint's id. The rest are random.
const tokenEndpoint = 1<<24 - 1

// revokeLease locks an endpoint's host, and keeps a run of that endpoint which is under way from being stored.
// A run of another endpoint of the host goes on.
func (t *tx) revokeLease(ctx context.Context, e Endpoint) {
	t.exec(ctx, `UPDATE hosts SET turn = CASE WHEN turn & $2 <> $3 THEN turn END WHERE id = $1`, e.HostID, int64(tokenEndpoint), e.ID&tokenEndpoint)
}

const selectLeases = `SELECT ` + endpointColumns + `, b.data,
	NOT EXISTS (SELECT 1 FROM endpoints o WHERE o.host_id = e.host_id AND o.opted_out_at IS NOT NULL) FROM endpoints e
	LEFT JOIN states s ON s.endpoint_id = e.id LEFT JOIN blobs b ON b.id = s.base_id`

func scanLease(row scanner) (lease Lease, err error) {
	var noOptOuts bool
	lease.Endpoint, err = scanEndpoint(followedBy(row, &lease.base, &noOptOuts))
	lease.Endpoint.NoOptOuts, lease.token = noOptOuts, rand.Int64()&^tokenEndpoint|lease.Endpoint.ID&tokenEndpoint
	return lease, err
}

// Cooldown says when a host may next be contacted.
type Cooldown struct {
	// Until is the end of the usual gap between runs.
	Until time.Time
	// Backoff is the end of a pause that the host asked for.
	Backoff time.Time
}

// HostBusyError says that a host cannot be leased now.
type HostBusyError struct {
	Cooldown Cooldown
}

func (e *HostBusyError) Error() string { return "the host is busy or cooling down" }

// TakeLeases leases the hosts that have waited longest, each for its most overdue
// endpoint. A host is one entry in this line however many endpoints it has.
func (s Schedule) TakeLeases(ctx context.Context, now, leaseEnd time.Time, most int) (leases []Lease, err error) {
	err = s.write(ctx, func(t *tx) {
		hosts := t.ids(ctx, `SELECT id FROM hosts WHERE ready_at <= $1 ORDER BY ready_at LIMIT $2`+
			s.dialect("", " FOR UPDATE SKIP LOCKED"), millis(now), most)
		// A second statement, so that it sees what the hosts' last runs committed.
		leases = txList(ctx, t, scanLease, selectLeases+` WHERE e.id IN (SELECT (SELECT d.id FROM endpoints d
			WHERE d.host_id = CAST(h.value AS BIGINT) AND d.due_at <= $2 ORDER BY d.due_at LIMIT 1)
			FROM `+s.idTable()+` h) ORDER BY e.due_at`, idList(hosts), millis(now))
		for _, host := range hosts {
			if i := slices.IndexFunc(leases, func(lease Lease) bool { return lease.Endpoint.HostID == host }); i >= 0 {
				t.lease(ctx, leases[i], leaseEnd)
			} else {
				t.refreshHost(ctx, host)
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("taking leases: %w", err)
	}
	return leases, nil
}

// TakeLease leases one endpoint's host, due or not. The error is a *HostBusyError while the
// host is leased or cooling down.
func (s Schedule) TakeLease(ctx context.Context, endpointID int64, now, leaseEnd time.Time) (lease Lease, err error) {
	err = s.write(ctx, func(t *tx) {
		cooldown := txOne(ctx, t, func(row scanner) (r Cooldown, err error) {
			err = row.Scan(timeColumn{&r.Until}, timeColumn{&r.Backoff})
			return r, err
		}, `SELECT free_at, backoff_until FROM hosts WHERE id = (SELECT host_id FROM endpoints WHERE id = $1)`+s.forUpdate(), endpointID)
		if cooldown.Until.After(now) || cooldown.Backoff.After(now) {
			t.fail(&HostBusyError{Cooldown: cooldown})
		}
		lease = txOne(ctx, t, scanLease, selectLeases+` WHERE e.id = $1`, endpointID)
		t.lease(ctx, lease, leaseEnd)
	})
	return lease, err
}

func (t *tx) lease(ctx context.Context, lease Lease, end time.Time) {
	t.exec(ctx, `UPDATE hosts SET turn = $2, free_at = $3, ready_at = $3 WHERE id = $1`, lease.Endpoint.HostID, lease.token, millis(end))
}

// RenewLeases extends the leases that are still held. It passes over a host that a commit has locked:
// waiting for it would let the others run out, or deadlock with that commit.
func (s Schedule) RenewLeases(ctx context.Context, leases []Lease, leaseEnd time.Time) error {
	return s.write(ctx, func(t *tx) {
		for _, lease := range leases {
			t.exec(ctx, `UPDATE hosts SET free_at = $3, ready_at = $3 WHERE id = (SELECT id FROM hosts WHERE id = $1 AND turn = $2`+
				s.dialect("", " FOR UPDATE SKIP LOCKED")+`)`, lease.Endpoint.HostID, lease.token, millis(leaseEnd))
		}
	})
}

// EndLease gives a lease back with no run stored. A due time, if given, becomes the endpoint's.
func (s Schedule) EndLease(ctx context.Context, lease Lease, cooldown Cooldown, due time.Time) error {
	return s.write(ctx, func(t *tx) { t.endLease(ctx, lease, cooldown, due) })
}

// endLease is what makes a due run count once: only the holder of the token gets past it.
func (t *tx) endLease(ctx context.Context, lease Lease, cooldown Cooldown, due time.Time) {
	e := lease.Endpoint
	t.execOr(ctx, ErrLeaseLost, `UPDATE hosts SET turn = NULL, free_at = $3, backoff_until = coalesce($4, backoff_until) WHERE id = $1 AND turn = $2`,
		e.HostID, lease.token, cooldown.Until.UnixMilli(), millis(cooldown.Backoff))
	if !due.IsZero() {
		// A due time that changed during the run was asked for since, and stands.
		t.exec(ctx, `UPDATE endpoints SET due_at = $2 WHERE id = $1 AND due_at = $3`, e.ID, millis(due), millis(e.DueAt))
	}
	t.refreshHost(ctx, e.HostID)
}

// readyAt is when a host next has something to do and may do it; null if it has nothing.
func (s *database) readyAt() string {
	return `(SELECT ` + s.dialect("max", "greatest") + `(e.due_at, hosts.free_at, hosts.backoff_until) FROM endpoints e
		WHERE e.host_id = hosts.id AND e.due_at IS NOT NULL ORDER BY e.due_at LIMIT 1)`
}

func (t *tx) refreshHost(ctx context.Context, id int64) {
	t.exec(ctx, `UPDATE hosts SET ready_at = `+t.readyAt()+` WHERE id = $1`, id)
}
