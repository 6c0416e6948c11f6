package login

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe"
)

// Tokens returns the source of tokens for exactly this URL, or nil if there is no login for it.
func (s *Store) Tokens(rawURL string) (probe.TokenSource, error) {
	target, err := netguard.ParseURL(rawURL)
	if err != nil || !s.has(target) {
		return nil, err
	}
	return &source{store: s, path: s.path(target), url: redact.URL(target.String())}, nil
}

type source struct {
	store     *Store
	path, url string

	mu     sync.Mutex
	latest *record
}

func loginNeeded(url, why string) error {
	return fmt.Errorf("the login for %s %s; %w", url, why, probe.ErrLoginNeeded)
}

func (s *source) Token(ctx context.Context, refused string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest != nil && s.latest.fresh(refused) {
		return s.latest.Secrets.Access, nil
	}
	r, err := s.store.load(ctx, s.path)
	if err == nil && !r.fresh(refused) {
		err = s.store.locked(ctx, s.path, func() error {
			// Another process may have used the refresh token, which works once, while we waited.
			if r, err = s.store.load(ctx, s.path); err != nil || r.fresh(refused) {
				return err
			}
			return s.renew(ctx, r, refused)
		})
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", loginNeeded(s.url, "was removed")
	case errors.Is(err, errDamaged):
		return "", loginNeeded(s.url, "is damaged")
	case err != nil && (r == nil || !r.works(refused)):
		return "", err
	}
	s.latest = r
	return r.Secrets.Access, nil
}

// works reports whether the access token is worth sending.
func (r *record) works(refused string) bool {
	return r.Secrets.Access != "" && r.Secrets.Access != refused && (r.Expires == nil || time.Now().Before(*r.Expires))
}

// fresh reports whether it also has time enough left for a run.
func (r *record) fresh(refused string) bool {
	return r.works(refused) && (!r.Renews || r.RenewAt.IsZero() || time.Now().Before(r.RenewAt))
}

// renew needs the login's lock.
func (s *source) renew(ctx context.Context, r *record, refused string) error {
	switch {
	case !r.Renews && r.works(""):
		return loginNeeded(r.URL, "is no longer accepted by the server")
	case !r.Renews:
		return loginNeeded(r.URL, "has expired or was revoked")
	}
	// A new refresh token that cannot be kept would end the login, so see first that it can be.
	if err := s.store.save(ctx, s.path, *r); err != nil {
		return err
	}
	// For the same reason, an interruption waits for the answer.
	ctx = context.WithoutCancel(ctx)
	grant := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {r.Secrets.Refresh}}
	if r.Grant == clientCredentials {
		grant = r.machineGrant()
	}
	err := r.obtain(ctx, r.trustedClient(), grant)
	denial, denied := errors.AsType[*deniedError](err)
	switch {
	case err == nil:
		return s.store.save(ctx, s.path, *r)
	case !denied:
		return fmt.Errorf("the login for %s could not be renewed just now: %w", r.URL, err)
	case denial.code == "invalid_grant" && r.Grant != clientCredentials:
		// A refresh token does not come back to life, and need not be offered on every run.
		if r.Secrets.Refresh, r.Renews = "", false; !r.works(refused) {
			r.Expires = new(time.Now().UTC().Truncate(time.Second))
		}
		if err := s.store.save(ctx, s.path, *r); err != nil {
			return err
		}
	}
	return loginNeeded(r.URL, fmt.Sprintf("has expired or was revoked (%v)", denial))
}
