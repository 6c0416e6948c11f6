// Package monitor holds an observatory to what it showed before: the same keys, or keys that those
// handed over to, and a log that only grew.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
)

// Kind names a way in which an observatory broke with its past.
type Kind string

const (
	Fork          Kind = "fork"
	Rollback      Kind = "rollback"
	SwappedKey    Kind = "swapped_key"
	BadCheckpoint Kind = "bad_checkpoint"
)

// Finding is one such break.
type Finding struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// Status is the outcome of one check.
type Status string

const (
	Pinned       Status = "pinned"
	Consistent   Status = "consistent"
	Inconsistent Status = "inconsistent"
	Accepted     Status = "accepted"
)

// Options says what to look at and where the memory is kept.
type Options struct {
	// URL is the observatory's base address.
	URL       string
	StateFile string
	Client    *fetch.Client
	// Keys, if set, stands in for the served key document at the first check. Later, its keys must be served.
	Keys *keys.Document
	// Accept remembers what is served now, whatever it contradicts.
	Accept bool
	Now    func() time.Time
}

// Result is what one check found.
type Result struct {
	URL          string    `json:"url"`
	Status       Status    `json:"status"`
	Origin       string    `json:"origin"`
	Size         int64     `json:"tree_size"`
	Root         string    `json:"root"`
	PreviousSize *int64    `json:"previous_tree_size"`
	PrivateSize  *int64    `json:"private_tree_size,omitempty"`
	KeyIDs       []string  `json:"key_ids"`
	Notes        []string  `json:"notes"`
	Findings     []Finding `json:"findings"`
	Evidence     *Evidence `json:"evidence"`
	EvidenceFile *string   `json:"evidence_file"`
	StateFile    string    `json:"state_file"`
}

// Evidence is what a third party needs to see a finding for themselves.
type Evidence struct {
	Remembered Snapshot        `json:"remembered"`
	Served     Snapshot        `json:"served"`
	Handovers  []ring.Handover `json:"handovers"`
	// ConsistencyProof is what the observatory offered as the way from one checkpoint to the other.
	ConsistencyProof []string `json:"consistency_proof"`
}

// Run compares what the observatory serves with what is remembered. An error means that it could
// not tell, and is no finding. The memory moves on only after a check without findings, so a finding
// is repeated until it is mended or accepted.
func Run(ctx context.Context, options Options) (*Result, error) {
	lock, err := lockState(ctx, options.StateFile)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	remembered, err := readState(options.StateFile)
	if err != nil {
		return nil, err
	}
	site := observatory{base: strings.TrimRight(options.URL, "/"), client: options.Client}
	served, err := site.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	served.SeenAt = options.Now().UTC().Truncate(time.Second)

	c := comparison{
		Evidence: Evidence{Served: served, Remembered: Snapshot{Keys: options.Keys}},
		result:   &Result{URL: site.base, Status: Pinned, Notes: []string{}, Findings: []Finding{}, StateFile: options.StateFile},
	}
	if remembered != nil {
		c.Remembered, c.result.Status = *remembered, Consistent
		c.holdToGiven(options.Keys)
		if options.Accept && served.PrivateCheckpoint == "" {
			c.Remembered.PrivateCheckpoint = ""
		}
	}
	if err := c.compare(ctx, site); err != nil {
		return nil, err
	}
	if len(c.result.Findings) > 0 {
		c.result.Status, c.result.Evidence = Inconsistent, &c.Evidence
		// The finding is reported even where the evidence cannot be kept.
		if path, err := keepEvidence(options.StateFile, c.Evidence); err != nil {
			c.notice("the evidence could not be saved: %v", err)
		} else {
			c.result.EvidenceFile = &path
		}
		if !options.Accept || !c.signed {
			return c.result, nil
		}
		c.result.Status = Accepted
	}
	return c.result, file.WriteJSON(options.StateFile, state{version{stateFormat}, served}, 0o644)
}

// comparison is one check under way.
type comparison struct {
	Evidence
	result *Result
	// signed is whether the served checkpoint verifies under the served keys.
	signed bool
}

func (c *comparison) compare(ctx context.Context, site observatory) error {
	head, err := attest.UnverifiedCheckpoint([]byte(c.Served.Checkpoint))
	if err != nil {
		return fmt.Errorf("%s%s: %w; is this a Lookout observatory?", site.base, checkpointPath, err)
	}
	c.result.Origin, c.result.Size, c.result.Root = head.Origin, head.Size, tlog.Hash(head.Root).String()
	for _, key := range c.Served.Keys.Keys {
		c.result.KeyIDs = append(c.result.KeyIDs, key.ID)
	}
	if err := c.compareKeys(ctx, site); err != nil {
		return err
	}
	if _, err := attest.OpenCheckpoint([]byte(c.Served.Checkpoint), c.Served.Keys); err != nil {
		// So it is for a moment after an honest revocation.
		if errors.Is(err, attest.ErrKeyValidity) {
			if len(c.result.Findings) > 0 {
				return nil
			}
			return fmt.Errorf("%w; the observatory has not signed with its new key yet, so try again later", err)
		}
		c.find(BadCheckpoint, "%v", err)
		return nil
	}
	c.signed = true
	c.result.PreviousSize, err = c.compareLog(ctx, site, publicLog, c.Remembered.Checkpoint, head)
	err = cmp.Or(err, c.comparePrivateLog(ctx, site))
	if err != nil && len(c.result.Findings) > 0 {
		c.notice("the logs could not be compared: %v", err)
		return nil
	}
	return err
}

func (c *comparison) find(kind Kind, format string, args ...any) {
	c.result.Findings = append(c.result.Findings, Finding{kind, fmt.Sprintf(format, args...)})
}

func (c *comparison) notice(format string, args ...any) {
	c.result.Notes = append(c.result.Notes, fmt.Sprintf(format, args...))
}
