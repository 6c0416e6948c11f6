// Package x402 is the record of one unpaid run against an x402 host, and the pure judgement of it.
//
// It does no I/O. [Judge] gives the same [Report] for the same [Observation], so a signed run can be replayed.
package x402

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/observation"
)

// Format is the version of the record that this package writes.
const Format = 1

// maxAttempts is well over what the budget lets a cycle record.
const maxAttempts = 64

// Observation is one cycle over some of a host's resources.
type Observation struct {
	Format     int       `json:"x402_format"`
	Origin     string    `json:"origin"`
	ObservedAt time.Time `json:"observed_at"`
	// TLS is the host's certificate, or nil if none was presented.
	TLS      *observation.TLS `json:"tls,omitempty"`
	Attempts []Attempt        `json:"attempts"`
	// Manifest holds the requests for the host's manifest, in order.
	Manifest []Attempt `json:"manifest,omitempty"`

	// Bodies holds the challenges and manifests that the attempts name by digest.
	Bodies map[string][]byte `json:"-"`
}

// Attempt is one request and what came of it.
type Attempt struct {
	// URL is the resource as it is listed, without the examples that were filled in.
	URL    string `json:"url"`
	Method string `json:"method"`
	// InputWithheld says that the listing declares input, and that the request's body was {}.
	InputWithheld bool `json:"input_withheld,omitempty"`
	// Guessed says that the request may be wrong: nobody declared its method, or an example was missing or out of date.
	Guessed bool `json:"guessed,omitempty"`

	Redirects []observation.Redirect `json:"redirects,omitempty"`
	// Status is the HTTP status after the redirects that were followed.
	Status int `json:"status,omitempty"`
	// RetryAfter is the Retry-After header of a 429 or 503, in seconds.
	RetryAfter *int `json:"retry_after,omitempty"`
	// Millis is the time from sending the request to its status, rounded up, without connecting.
	Millis int `json:"ms,omitempty"`
	// Header is the digest of a 402's PAYMENT-REQUIRED header.
	Header string `json:"header,omitempty"`
	// Body is the digest of a 402's body or of a manifest, if it began as JSON does. No other body is kept.
	Body    string              `json:"body,omitempty"`
	Failure observation.Failure `json:"failure,omitempty"`
}

// Throttled reports whether the reply asked the client to back off.
func (a *Attempt) Throttled() bool {
	return a.Status == 429 || a.Status == 503 && a.RetryAfter != nil
}

// Encode returns the canonical bytes of the record, without its bodies. Their
// digest is a signed run's observation_digest.
func (o *Observation) Encode() ([]byte, error) {
	encoded, err := canon.Marshal(o)
	if err != nil {
		return nil, fmt.Errorf("encoding the x402 observation: %w", err)
	}
	return encoded, nil
}

// Decode reads what Encode wrote, and checks that bodies holds every body that the record names,
// unaltered. With nil bodies it reads the record alone, which is enough for BodyDigests but not for Judge.
func Decode(encoded []byte, bodies map[string][]byte) (*Observation, error) {
	o := &Observation{Bodies: bodies}
	if err := json.Unmarshal(encoded, o); err != nil {
		return nil, fmt.Errorf("reading the x402 observation: %w", err)
	}
	if o.Format != Format {
		return nil, fmt.Errorf("the x402 observation has format %d, and this version of Lookout reads format %d", o.Format, Format)
	}
	if n := len(o.Attempts) + len(o.Manifest); n > maxAttempts {
		return nil, fmt.Errorf("the x402 observation has %d requests, and no cycle makes more than %d", n, maxAttempts)
	}
	if bodies == nil {
		return o, nil
	}
	for _, digest := range o.BodyDigests() {
		if body, ok := bodies[digest]; !ok || canon.Digest(body) != digest {
			return nil, fmt.Errorf("the x402 observation's body %.80q is missing or altered", digest)
		}
	}
	return o, nil
}

// BodyDigests lists the bodies that the record names, in order of first use.
func (o *Observation) BodyDigests() []string {
	var digests []string
	for _, attempt := range o.requests() {
		for _, digest := range []string{attempt.Header, attempt.Body} {
			if digest != "" && !slices.Contains(digests, digest) {
				digests = append(digests, digest)
			}
		}
	}
	return digests
}

// Answered reports whether any HTTP response came.
func (o *Observation) Answered() bool {
	return slices.ContainsFunc(o.requests(), func(a Attempt) bool { return a.Status != 0 })
}

// LocalFault reports whether trouble on the observer's own machine kept a resource from being asked.
func (o *Observation) LocalFault() bool {
	return slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return a.Failure == observation.LocalFault })
}

// Backoff reports whether the host asked to be left alone, and for how long. The wait is zero if it did not say.
func (o *Observation) Backoff() (wait time.Duration, asked bool) {
	for _, attempt := range o.requests() {
		if attempt.Throttled() {
			if attempt.RetryAfter != nil {
				wait = time.Duration(*attempt.RetryAfter) * time.Second
			}
			return wait, true
		}
	}
	return 0, false
}

func (o *Observation) requests() []Attempt { return slices.Concat(o.Attempts, o.Manifest) }
