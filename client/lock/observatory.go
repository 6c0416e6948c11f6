package lock

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/observation"
)

// Observatory is how an observatory's signed record stands to what the audit saw.
type Observatory struct {
	// Result is one of the constants below.
	Result  string `json:"result"`
	Message string `json:"message"`
	// RunID, ObservedAt and SurfaceFingerprint are those of its latest signed run.
	RunID              string     `json:"run_id,omitempty"`
	ObservedAt         *time.Time `json:"observed_at,omitempty"`
	SurfaceFingerprint string     `json:"surface_fingerprint,omitempty"`
	// FirstSeenAt is the time of the signed run that first had the changed list.
	FirstSeenAt *time.Time `json:"first_seen_at,omitempty"`
}

// The results, beside servedDifferently and observatoryFailed.
const (
	sameList           = "same"
	changedForEveryone = "changed_for_everyone"
	recordTooOld       = "record_too_old"
	notComparable      = "not_comparable"
	noRecord           = "no_record"
	notAsked           = "not_asked"
)

func (c *observatoryClient) compare(ctx context.Context, row *Server, server *wanted, s *reading, readAs func(observation.Profile) reading) {
	changed := slices.ContainsFunc(row.Findings, func(f Finding) bool { return f.Change != nil })
	record, err := c.consult(ctx, server, s, changed, readAs)
	if err != nil {
		record = Observatory{Result: observatoryFailed, Message: "the observatory gave no usable record: " + err.Error()}
	}
	if row.Observatory = &record; record.Result == observatoryFailed || record.Result == servedDifferently {
		row.Findings = append(row.Findings, Finding{Rule: record.Result, Message: record.Message})
	}
}

func (c *observatoryClient) consult(ctx context.Context, server *wanted, s *reading, changed bool, readAs func(observation.Profile) reading) (Observatory, error) {
	u, err := netguard.ParseURL(s.access.options.URL)
	switch {
	case err != nil:
		return Observatory{}, err
	case len(s.access.credentials) > 0:
		return Observatory{Result: notAsked, Message: "the observatory was not asked: it has no credentials, so its list is not comparable"}, nil
	case server.entry.URL.String() != s.access.options.URL || !redact.PlainURL(u) || !c.mayName(ctx, u):
		return Observatory{Result: notAsked, Message: "the observatory was not asked: the URL may be private"}, nil
	}
	run, err := c.signedRun(ctx, u.String(), "")
	if run == nil {
		return Observatory{Result: noRecord, Message: "the observatory has no signed run of it"}, err
	}
	// A server may list other tools to another profile, so we ask as the observatory did.
	if theirs := observation.Profile(run.ClientProfile); theirs != s.report.Facts.Profile && (theirs == observation.Bare || theirs == observation.Full) {
		if again := readAs(theirs); again.surface != nil {
			s = &again
		}
	}
	record := weighRecord(run, s, changed, c.MaxAge)
	if record.Result != changedForEveryone {
		return record, nil
	}
	first, err := c.firstRunWith(ctx, run)
	if first != nil {
		record.FirstSeenAt = &first.ObservedAt.Time
		record.Message = "changed for everyone, first seen on " + text.Moment(first.ObservedAt.Time)
	}
	return record, err
}

// weighRecord never takes an old record for a sign of anything: the server may have changed since.
func weighRecord(run *attest.Run, s *reading, changed bool, maxAge time.Duration) Observatory {
	record := Observatory{RunID: run.RunID, ObservedAt: &run.ObservedAt.Time}
	say := func(result, format string, args ...any) Observatory {
		record.Result, record.Message = result, fmt.Sprintf(format, args...)
		return record
	}
	facts, when := s.report.Facts, text.Moment(run.ObservedAt.Time)
	if run.SurfaceFingerprint == nil || facts.SurfaceFingerprint == "" {
		return say(notComparable, "the observatory's run of %s has no tool list to compare", when)
	}
	record.SurfaceFingerprint = *run.SurfaceFingerprint
	same, age := record.SurfaceFingerprint == facts.SurfaceFingerprint, s.at.Sub(run.ObservedAt.Time).Abs()
	switch {
	case run.ClientProfile != string(facts.Profile):
		return say(notComparable, "the observatory asks with the %.20s profile, and the server could be read only with the %s one", run.ClientProfile, facts.Profile)
	case same && changed:
		return say(changedForEveryone, "changed for everyone: the observatory had the same list on %s, and has no date for the change", when)
	case same:
		return say(sameList, "the observatory had the same list on %s", when)
	case run.ProtocolRevision != nil && *run.ProtocolRevision != facts.ProtocolRevision:
		return say(notComparable, "the observatory had another list on %s, but under another protocol revision", when)
	case age > maxAge:
		return say(recordTooOld, "the observatory had another list on %s; the server may have changed since, so that tells nothing", when)
	}
	return say(servedDifferently, "served differently to you, unless it changed in the %s between the two runs: the observatory had another list on %s", text.Span(age), when)
}
