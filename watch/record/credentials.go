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
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

// Logins gives the tokens for a URL, or nil if there is no login for it. *login.Store is the real one.
type Logins interface {
	Tokens(url string) (probe.TokenSource, error)
}

// unusable is trouble with credentials that only a person can mend.
type unusable struct{ error }

// observe probes an endpoint with its credentials, if it has any. Those that do not work give no
// observation, since that would say nothing of the server, and one alert.
func (r *Recorder) observe(ctx context.Context, e store.Endpoint, options probe.Options) (*observation.Observation, error) {
	if e.Credentials == nil {
		return probe.Run(ctx, options)
	}
	seen, err := r.observeWithCredentials(ctx, e, options)
	var fault string
	if _, mendable := errors.AsType[unusable](err); mendable || errors.Is(err, probe.ErrLoginNeeded) {
		fault = err.Error()
	} else if err != nil {
		return nil, err
	}
	if fault != e.CredentialFault {
		err = errors.Join(err, r.options.Ledger.Archive.Endpoints.SetCredentialFault(ctx, e.ID, fault, r.options.Now()))
	}
	return seen, err
}

func (r *Recorder) observeWithCredentials(ctx context.Context, e store.Endpoint, options probe.Options) (*observation.Observation, error) {
	stored, err := netguard.ParseURL(e.URL)
	if err != nil {
		return nil, err
	}
	if err := expand(&options, *e.Credentials, netguard.Origin(stored)); err != nil {
		return nil, unusable{fmt.Errorf("its credentials cannot be read: %w", err)}
	}
	if e.Credentials.Login {
		if r.options.Logins != nil {
			if options.Tokens, err = r.options.Logins.Tokens(options.URL); err != nil {
				return nil, err
			}
		}
		if options.Tokens == nil {
			return nil, fmt.Errorf("there is no login for %s where it is probed; %w", e.URL, probe.ErrLoginNeeded)
		}
	}
	seen, err := probe.Run(ctx, options)
	if err != nil && e.Credentials.URL != "" && errors.Is(err, probe.ErrLoginNeeded) { // its words name the URL that was asked
		return nil, fmt.Errorf("the login for %s no longer works; %w", e.URL, probe.ErrLoginNeeded)
	}
	if err != nil {
		return nil, err
	}
	if options.Secrets != nil && seen.Challenge() != nil {
		return nil, fmt.Errorf("%s refuses the credentials that it is tracked with; renew them, or %w", e.URL, probe.ErrLoginNeeded)
	}
	seen.Target = redact.RecordedURL(stored) // a value can be too short for the probe to take out
	return seen, nil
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
