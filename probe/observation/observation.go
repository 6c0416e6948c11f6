// Package observation is the record of one run against one endpoint. It holds what
// was seen and no judgement: package check derives every result from it.
//
// Two observations of an unchanged server differ only in their time and timings.
//
// Later versions may add fields, and values of Step, Failure and Quirk. A change of
// meaning takes a new Format, and the earlier ones stay readable.
package observation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
)

// Format is the version of the record that this package writes.
const Format = 2

// maxExchanges is well over what the budget lets a run record.
const maxExchanges = 1024

// Transport is how messages travelled.
type Transport string

// The transports.
const (
	StreamableHTTP Transport = "streamable-http"
	SSE            Transport = "sse"
	Stdio          Transport = "stdio"
	File           Transport = "file"
)

// Profile is the set of capabilities that the probe declared. Some servers list
// more tools to a capable client, so only runs of one profile are comparable.
type Profile string

// The client profiles.
const (
	Bare Profile = "bare" // no capabilities
	Full Profile = "full" // roots, sampling and elicitation
)

// Observation is one run.
type Observation struct {
	Format int `json:"format"`
	// Target is the URL without query values, a command's name or a file's name.
	Target     string    `json:"target"`
	ObservedAt time.Time `json:"observed_at"`
	Profile    Profile   `json:"client_profile"`
	// Credentials says that the user's own headers or credentials were sent.
	Credentials bool `json:"credentials,omitempty"`
	// Confined says that the run was to call no tool and stay on the origin.
	Confined bool `json:"confined,omitempty"`
	// Sandboxed says that a stdio server had no network, and none of the user's files.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Package is the release that was started, if the server is a package.
	Package *Package `json:"package,omitempty"`
	// TLS is the endpoint's certificate, or nil if none was presented.
	TLS       *TLS       `json:"tls,omitempty"`
	Exchanges []Exchange `json:"exchanges"`

	// Bodies holds the messages and documents that the exchanges name by digest.
	Bodies map[string][]byte `json:"-"`
	// Stderr is the end of a stdio server's standard error, escaped and without secrets. It is for
	// the person who ran it, and is not recorded.
	Stderr string `json:"-"`
	// ProxyFault tells the operator why their proxy gave no connection. It is not recorded.
	ProxyFault string `json:"-"`
}

// Package is one release of a package.
type Package struct {
	// Ecosystem is npm, pypi or oci.
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
	// Version is an image's tag, or its digest if it was named by that alone.
	Version string `json:"version"`
	// Digest stands for the release's bytes, and is the same on every platform.
	Digest string `json:"digest"`
}

// OfFile returns the observation of a saved tool list, given as UTF-8 in any
// form that toolset.Parse reads.
func OfFile(name string, saved []byte, at time.Time) *Observation {
	o := &Observation{Format: Format, Target: name, ObservedAt: at.UTC().Truncate(time.Second), Profile: Bare}
	digest := canon.Digest(saved)
	o.Bodies = map[string][]byte{digest: saved}
	o.Exchanges = []Exchange{{Step: List, Transport: File, Body: digest}}
	return o
}

// Encode returns the canonical bytes of the record, without its bodies. Their
// digest is a signed run's observation_digest.
func (o *Observation) Encode() ([]byte, error) {
	encoded, err := canon.Marshal(o)
	if err != nil {
		return nil, fmt.Errorf("encoding the observation: %w", err)
	}
	return encoded, nil
}

// Decode reads what Encode wrote, and checks that bodies holds every body that
// the record names, unaltered. With nil bodies it reads the record alone, which
// is enough for BodyDigests but not for the checks.
func Decode(encoded []byte, bodies map[string][]byte) (*Observation, error) {
	o := &Observation{Bodies: bodies}
	if err := json.Unmarshal(encoded, o); err != nil {
		return nil, fmt.Errorf("reading the observation: %w", err)
	}
	if o.Format < 1 || o.Format > Format {
		return nil, fmt.Errorf("the observation has format %d, and this version of Lookout reads formats up to %d", o.Format, Format)
	}
	if err := o.validate(); err != nil {
		return nil, err
	}
	if bodies == nil {
		return o, nil
	}
	for _, digest := range o.BodyDigests() {
		if body, ok := bodies[digest]; !ok {
			return nil, fmt.Errorf("the observation's body %.80q is missing", digest)
		} else if canon.Digest(body) != digest {
			return nil, fmt.Errorf("the observation's body %.80q does not match its digest", digest)
		}
	}
	return o, nil
}

// validate refuses what no run records. The keys that it looks at are quoted in results.
func (o *Observation) validate() error {
	if len(o.Exchanges) > maxExchanges {
		return fmt.Errorf("the observation has %d exchanges, and no run makes more than %d", len(o.Exchanges), maxExchanges)
	}
	var keys []string
	for _, e := range o.Exchanges {
		keys = append(keys, string(e.Step), string(e.Failure), string(e.Transport))
	}
	if o.TLS != nil {
		for _, problem := range o.TLS.Problems {
			keys = append(keys, cmp.Or(string(problem), " "))
		}
	}
	for _, key := range keys {
		if len(key) > 64 || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			return fmt.Errorf("the observation has %.64q where a plain key belongs", key)
		}
	}
	return nil
}

// BodyDigests lists the bodies that the record names, in order of first use.
func (o *Observation) BodyDigests() []string {
	var digests []string
	for i := range o.Exchanges {
		if digest := o.Exchanges[i].Body; digest != "" && !slices.Contains(digests, digest) {
			digests = append(digests, digest)
		}
	}
	return digests
}

// ReadsAll is false for format 1, whose runs asked for neither prompts nor a second handshake's lists.
func (o *Observation) ReadsAll() bool { return o.Format > 1 }

// Answered reports whether any HTTP response, or over stdio any message, came.
func (o *Observation) Answered() bool {
	return slices.ContainsFunc(o.Exchanges, func(e Exchange) bool {
		return e.Status != 0 || e.Body != "" || len(e.Redirects) > 0
	})
}

// LocalFault reports whether trouble on the observer's own machine cut the run
// short. Such a run must not count against the server.
func (o *Observation) LocalFault() bool { return o.cutShortBy(LocalFault) }

// Refused reports whether the probe's own rules kept it from the endpoint, or from
// where the endpoint redirects. Such a run must not count against the server.
func (o *Observation) Refused() bool { return o.cutShortBy(AddressRefused) }

func (o *Observation) cutShortBy(failure Failure) bool {
	return slices.ContainsFunc(o.Exchanges, func(e Exchange) bool {
		return e.Failure == failure && e.Step != Close && !e.Step.IsMetadata() && !e.Supplementary
	})
}

// Backoff reports whether the endpoint's host asked to be left alone, and for
// how long. The wait is zero if it did not say.
func (o *Observation) Backoff() (wait time.Duration, asked bool) {
	for i := range o.Exchanges {
		if e := &o.Exchanges[i]; e.Throttled() && hostname(e.URL) == hostname(o.Target) {
			if e.RetryAfter != nil {
				wait = time.Duration(*e.RetryAfter) * time.Second
			}
			return wait, true
		}
	}
	return 0, false
}
