package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strings"
	"time"
)

// TokenPrefix begins every token, which tells it from a claim's secret.
const TokenPrefix = "lookout-token-"

// ErrTokenExists is returned for a token's name that is in use.
var ErrTokenExists = errors.New("there is a token of that name")

// Token is what is kept of a token, beside its hash.
type Token struct {
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
}

// A token has 130 random bits, so a fast hash of it is as hard to reverse as a slow one.
func tokenHash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Create makes a token and returns its secret, which cannot be read again.
func (s Tokens) Create(ctx context.Context, token Token) (string, error) {
	secret := TokenPrefix + strings.ToLower(rand.Text())
	return secret, s.write(ctx, func(t *tx) {
		t.execOr(ctx, ErrTokenExists, `INSERT INTO tokens (name, hash, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
			token.Name, tokenHash(secret), millis(token.CreatedAt))
	})
}

// List returns the tokens by name.
func (s Tokens) List(ctx context.Context) ([]Token, error) {
	return list(ctx, s.reader, func(row scanner) (t Token, err error) {
		err = row.Scan(&t.Name, timeColumn{&t.CreatedAt})
		return t, err
	}, `SELECT name, created_at FROM tokens ORDER BY name`)
}

// Revoke ends a token and its sessions at once, in every process, or gives ErrNotFound.
func (s Tokens) Revoke(ctx context.Context, name string) error {
	return s.write(ctx, func(t *tx) {
		t.exec(ctx, `DELETE FROM sessions WHERE token_hash IN (SELECT hash FROM tokens WHERE name = $1)`, storable(name))
		t.execOr(ctx, ErrNotFound, `DELETE FROM tokens WHERE name = $1`, storable(name))
	})
}

// Valid reports whether a secret is a token's.
func (s Tokens) Valid(ctx context.Context, secret string) (bool, error) {
	return one(ctx, s.reader, column[bool], `SELECT EXISTS (SELECT 1 FROM tokens WHERE hash = $1)`, tokenHash(secret))
}

// mostSessions bounds those of one token. The oldest gives way.
const mostSessions = 1000

// BeginSession trades a token for the secret of a browser's session, or gives ErrNotFound.
func (s Tokens) BeginSession(ctx context.Context, token string, until time.Time) (string, error) {
	// A wrong token, which anyone can send, must not take the writer's time.
	if valid, err := s.Valid(ctx, token); !valid {
		return "", cmp.Or(err, ErrNotFound)
	}
	secret := strings.ToLower(rand.Text())
	return secret, s.write(ctx, func(t *tx) {
		t.exec(ctx, `DELETE FROM sessions WHERE token_hash = $1 AND expires_at <=
			(SELECT expires_at FROM sessions WHERE token_hash = $1 ORDER BY expires_at DESC LIMIT 1 OFFSET $2)`, tokenHash(token), mostSessions-1)
		t.exec(ctx, `INSERT INTO sessions (hash, token_hash, expires_at) VALUES ($1, $2, $3)`, tokenHash(secret), tokenHash(token), millis(until))
	})
}

// ValidSession reports whether a secret is that of a session which has not ended.
func (s Tokens) ValidSession(ctx context.Context, secret string, now time.Time) (bool, error) {
	return one(ctx, s.reader, column[bool], `SELECT EXISTS (SELECT 1 FROM sessions s JOIN tokens t ON t.hash = s.token_hash
		WHERE s.hash = $1 AND s.expires_at > $2)`, tokenHash(secret), millis(now))
}

// EndSession makes a session's secret worthless, wherever there is a copy.
func (s Tokens) EndSession(ctx context.Context, secret string) error {
	return s.exec(ctx, `DELETE FROM sessions WHERE hash = $1`, tokenHash(secret))
}
