package record

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/reference"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
)

// Logins gives the tokens for a URL, or nil if there is no login for it. *login.Store is the real one.
type Logins interface {
	Tokens(url string) (probe.TokenSource, error)
}

// unusable is trouble with credentials that only a person can mend.
type unusable struct{ error }

// unavailable is trouble that may pass, such as an authorization server's outage or a locked keyring.
type unavailable struct{ error }

// runWithCredentials makes no run of credentials that do not work, since that would say nothing
// of the server, and one alert.
func (r *Recorder) runWithCredentials(ctx context.Context, e store.Endpoint, options probe.Options) (*Run, error) {
	var rec *Run
	err := r.readCredentials(e, &options)
	if err == nil {
		rec, err = r.tryCredentials(ctx, e, options)
	} else if r.options.Unscheduled {
		return nil, err
	}
	var fault store.Notice
	if _, mendable := errors.AsType[unusable](err); mendable || errors.Is(err, probe.ErrLoginNeeded) {
		fault = store.Notice{Type: store.NoticeLoginNeeded, Summary: err.Error()}
	} else if _, passing := errors.AsType[unavailable](err); passing && ctx.Err() == nil {
		fault = store.Notice{Type: store.NoticeLoginUnavailable, Summary: err.Error()}
	} else if err != nil {
		return nil, err
	}
	// A run that got no answer does not show that they work again.
	if fault.Summary != e.CredentialFault && (rec == nil || !rec.Run.VantageFault) {
		err = errors.Join(err, r.options.Ledger.Archive.Endpoints.SetCredentialFault(ctx, e.ID, fault, r.options.Now()))
	}
	return rec, err
}

func (r *Recorder) readCredentials(e store.Endpoint, options *probe.Options) error {
	stored, err := netguard.ParseURL(e.URL)
	if err != nil {
		return err
	}
	if err := expand(options, *e.Credentials, netguard.Origin(stored)); err != nil {
		return unusable{fmt.Errorf("its credentials cannot be read: %w", err)}
	}
	if e.Credentials.Login && r.options.Logins != nil {
		if options.Tokens, err = r.options.Logins.Tokens(options.URL); err != nil {
			return noRun(err, options.Secrets)
		}
	}
	if e.Credentials.Login && options.Tokens == nil {
		return fmt.Errorf("there is no login for %s where it is probed; %w", e.URL, probe.ErrLoginNeeded)
	}
	return nil
}

func (r *Recorder) tryCredentials(ctx context.Context, e store.Endpoint, options probe.Options) (*Run, error) {
	stored, err := netguard.ParseURL(e.URL)
	if err != nil {
		return nil, err
	}
	seen, err := probe.Run(ctx, options)
	if err != nil {
		return nil, noRun(err, options.Secrets)
	}
	seen.Target = redact.RecordedURL(stored) // a value can be too short for the probe to take out
	rec, err := r.judge(ctx, e, seen)
	if err != nil || options.Secrets == nil && options.Tokens == nil {
		return rec, err
	}
	if check.RefusesCredentials(seen, rec.Run.Availability) {
		return nil, fmt.Errorf("%s refuses the credentials that it is tracked with; renew them, or %w", e.URL, probe.ErrLoginNeeded)
	}
	if why := check.KeyMayBeDead(seen, rec.Run.Availability, strings.Contains(stored.RequestURI(), redact.Echoed), len(options.Header) > 0 || options.Tokens != nil); why != "" {
		return nil, unusable{errors.New(e.URL + " " + why)}
	}
	return rec, nil
}

// noRun keeps a login's error, which names the URL that was asked, from giving away a key in it.
func noRun(err error, secrets []string) error {
	message := err.Error()
	for _, secret := range secrets {
		message = strings.ReplaceAll(message, secret, redact.Echoed)
	}
	if errors.Is(err, probe.ErrLoginNeeded) {
		return fmt.Errorf("%s%w", strings.TrimSuffix(message, probe.ErrLoginNeeded.Error()), probe.ErrLoginNeeded)
	}
	return unavailable{errors.New(message)}
}

// expand reads the references afresh, so that a secret can be rotated without a restart.
func expand(options *probe.Options, credentials store.Credentials, origin string) error {
	options.Header = http.Header{}
	for _, header := range credentials.Headers {
		name, value, _ := strings.Cut(header, ":")
		value, secrets, err := reference.Expand(value)
		if err != nil {
			return err
		}
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
			return fmt.Errorf("the value for the %s header has a line break or control character", name)
		}
		options.Header.Add(name, strings.TrimSpace(value))
		options.Secrets = append(options.Secrets, secrets...)
	}
	if credentials.URL == "" {
		return nil
	}
	address, secrets, err := reference.Expand(credentials.URL)
	if err != nil {
		return err
	}
	if u, err := netguard.ParseURL(address); err != nil || netguard.Origin(u) != origin || strings.Contains(address, "#") {
		return errors.New("a value does not fit in the URL; percent-encode it")
	}
	options.URL, options.Secrets = address, slices.Concat(options.Secrets, secrets)
	return nil
}
