package store

import (
	"context"
	"time"
)

// ClaimStatus is where a claim stands. An endpoint has at most one active claim.
type ClaimStatus string

// A claim is pending, then active, and then for good one of the others.
const (
	ClaimPending  ClaimStatus = "pending"
	ClaimActive   ClaimStatus = "active"
	ClaimLapsed   ClaimStatus = "lapsed"
	ClaimReplaced ClaimStatus = "replaced"
	ClaimReleased ClaimStatus = "released"
)

// Claim is somebody's claim to maintain one endpoint. Its Token names it.
type Claim struct {
	EndpointID int64
	Token      string
	// Status has held since StatusAt.
	Status   ClaimStatus
	StatusAt time.Time
	// Proof is where the token was last found, at ProofAt.
	Proof   string
	ProofAt time.Time
	// CheckedAt is when it was last looked for. Since ProofAt, it was not there on DaysMissing
	// rechecks, and its location could not be read on DaysUnread.
	CheckedAt               time.Time
	DaysMissing, DaysUnread int
}

const selectClaims = `SELECT endpoint_id, token, status, status_at, proof, proof_at, checked_at, days_missing, days_unread FROM claims`

func scanClaim(row scanner) (c Claim, err error) {
	err = row.Scan(&c.EndpointID, &c.Token, &c.Status, timeColumn{&c.StatusAt}, orZero(&c.Proof), timeColumn{&c.ProofAt},
		timeColumn{&c.CheckedAt}, &c.DaysMissing, &c.DaysUnread)
	return c, err
}

// Request stores a pending claim. Beyond mostPending the oldest give way, so that none blocks a new one.
func (s Claims) Request(ctx context.Context, c Claim, secretHash []byte, mostPending int) error {
	return s.write(ctx, func(t *tx) {
		id := t.id(ctx, `INSERT INTO claims (endpoint_id, token, secret_hash, status, status_at)
			VALUES ($1, $2, $3, 'pending', $4) RETURNING id`, c.EndpointID, c.Token, secretHash, millis(c.StatusAt))
		t.exec(ctx, `DELETE FROM claims WHERE status = 'pending' AND id <= $1`, id-int64(mostPending))
	})
}

// BySecret returns the claim whose secret has this hash.
func (s Claims) BySecret(ctx context.Context, secretHash []byte) (Claim, error) {
	return one(ctx, s.reader, scanClaim, selectClaims+` WHERE secret_hash = $1`, secretHash)
}

// Successors returns the pending claims that were asked for after an active claim was proven, newest first.
func (s Claims) Successors(ctx context.Context, active Claim) ([]Claim, error) {
	return list(ctx, s.reader, scanClaim, selectClaims+` WHERE status = 'pending' AND endpoint_id = $1 AND status_at >= $2
		AND id > (SELECT id FROM claims WHERE token = $3) ORDER BY id DESC`, active.EndpointID, millis(active.StatusAt), active.Token)
}

// ToRecheck returns the active claims that were last checked outside a span of time.
func (s Claims) ToRecheck(ctx context.Context, from, to time.Time) ([]Claim, error) {
	return list(ctx, s.reader, scanClaim, selectClaims+` WHERE status = 'active' AND checked_at NOT BETWEEN $1 AND $2 ORDER BY checked_at`,
		millis(from), millis(to))
}

// NoteMiss stores a recheck that did not find an active claim's token, unless another has found it since.
func (s Claims) NoteMiss(ctx context.Context, c Claim) error {
	return s.exec(ctx, `UPDATE claims SET checked_at = $3, days_missing = $4, days_unread = $5 WHERE token = $1 AND proof_at = $2`,
		c.Token, millis(c.ProofAt), millis(c.CheckedAt), c.DaysMissing, c.DaysUnread)
}

// Forget deletes the claims that are not active, and have stood as they are since before a time.
func (s Claims) Forget(ctx context.Context, before time.Time) error {
	return s.exec(ctx, `DELETE FROM claims WHERE status <> 'active' AND status_at < $1`, millis(before))
}

// CatalogueAnswered reports whether a catalogue's endpoint on another host has answered since a
// time, which shows that this observatory could reach the outside world.
func (s Claims) CatalogueAnswered(ctx context.Context, exceptHostID int64, since time.Time) (bool, error) {
	return one(ctx, s.reader, column[bool], `SELECT EXISTS (SELECT 1 FROM states s JOIN endpoints e ON e.id = s.endpoint_id
		WHERE s.observed_at >= $2 AND s.outcome IN ('Q', 'R') AND NOT e.trusted AND e.host_id <> $1)`, exceptHostID, millis(since))
}
