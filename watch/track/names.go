package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

const maxRef = 200

// Validate returns the request's URL, normalised, or says what is wrong with the request.
func Validate(request Request) (*url.URL, error) {
	address, err := parse(request)
	if err != nil {
		return nil, err
	}
	if _, err := request.credentials(); err != nil {
		return nil, err
	}
	if redact.HasCredential(request.literal(address)) {
		return nil, errors.New("the URL carries a credential, which would be stored; " +
			"write ${NAME} in its place, within single quotes, or use 'lookout check', which stores nothing")
	}
	if err := (netguard.Policy{}).Trusting(address).CheckURL(address); err != nil {
		return nil, err
	}
	if request.Start != nil {
		return nil, errors.New("arguments and --env are for a package, and cannot go with a URL")
	}
	return address, validateChoices(request)
}

func validateChoices(request Request) error {
	if profile := observation.Profile(cmp.Or(request.Profile, "bare")); profile != observation.Bare && profile != observation.Full {
		return fmt.Errorf("there is no client profile %q; use bare or full", profile)
	}
	if request.Name != "" {
		return validateName(request.Name)
	}
	return nil
}

// ErrNotPlain refuses a URL that may hold a secret.
var ErrNotPlain = errors.New("the URL has a query, or a part that is no plain word and so looks like a key, which would be stored; write ${NAME} in its place, within single quotes, " +
	"use 'lookout check', which stores nothing, or add --not-secret if anyone may know it")

// Plain reports whether a valid request's URL may be signed and served. One that is not is accepted only if it is tracked already.
func (r Request) Plain(address *url.URL) bool {
	return r.NotSecret || redact.PlainURL(r.literal(address))
}

func validateName(name string) error {
	provider, rest, _ := strings.Cut(name, "/")
	if len(name) > maxRef || !plainSegment(provider) || !plainSegment(rest) {
		return fmt.Errorf("the name %q is not of the form provider/name, in letters, digits, dots, hyphens and underscores", name)
	}
	if own, _, _ := strings.Cut(SelfRef, "/"); strings.EqualFold(provider, own) {
		return fmt.Errorf("names that begin with %s/ are the observatory's own; choose another", own)
	}
	return nil
}

func plainSegment(segment string) bool {
	return strings.Trim(segment, ".") != "" && !strings.ContainsFunc(segment, unusual)
}

func unusual(r rune) bool {
	plain := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '.' || r == '-' || r == '_'
	return !plain
}

// refFor returns the ref under which the operator tracks a URL already, or else the URL without its scheme.
func refFor(ctx context.Context, archive *store.Store, address *url.URL) (string, error) {
	if ref, err := trackedAs(ctx, archive, store.MCP, address.String()); ref != "" || err != nil {
		return ref, err
	}
	segments := []string{address.Host}
	for segment := range strings.SplitSeq(address.Path+"/"+address.RawQuery, "/") {
		if plain := strings.Join(strings.FieldsFunc(segment, unusual), "-"); plainSegment(plain) {
			segments = append(segments, plain)
		}
	}
	ref := strings.Join(segments, "/")
	return ref[:min(len(ref), maxRef)], nil
}

// trackedAs returns the ref under which the operator tracks an endpoint, if any.
func trackedAs(ctx context.Context, archive *store.Store, kind store.Kind, address string) (string, error) {
	matches, err := archive.Directory.MatchAddress(ctx, address, 100)
	if err != nil {
		return "", err
	}
	for _, m := range matches {
		if l := m.Listing; m.URL == address && !m.Former && l.Kind == kind && l.Source == store.SourceOperator && l.Status.Listed() {
			return l.Ref, nil
		}
	}
	return "", nil
}
