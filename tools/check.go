package tools

import (
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/report"
)

func (s *Server) addCheck() {
	add(s, tool[report.LookupQuery, report.Lookup]{
		name:  "check_mcps",
		title: "Look up MCP servers",
		description: "Looks up what Lookout last observed of MCP servers or x402 endpoints, before you add, recommend, debug or pay one. " +
			"For each target it gives the time of the observation, availability, protocol revision, auth, fingerprints, the last change, and every check that is not VERIFIED, with its reason. " +
			"It contacts no server. To learn whether a server still offers what was approved, pass its surface fingerprint in known_fingerprints.",
		arguments: []argument{
			{name: "targets", required: true, schema: jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}, MinItems: new(1), MaxItems: new(report.MaxTargets),
				Description: "Refs such as io.github.acme/tides, endpoint URLs, domains, bare names, or packages such as @acme/tides."}},
			stringArgument("detail", "summary is the default; full adds the VERIFIED checks, TLS, latency, notes and findings.", "summary", "full"),
			{name: "known_fingerprints", schema: jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "string"},
				Description: "Maps a target to one of its fingerprints, which is compared literally. Prefer the surface fingerprint: only it moves when a description is rewritten."}},
		},
		detailed: []string{"results", "checks"},
		answer:   s.Views.Lookup,
		text:     (*summary).lookup,
	})
}

// Beyond this many targets each gets one line, so that the text reaches the last of them.
const toldInFull = 8

func (t *summary) lookup(l *report.Lookup) {
	t.leftOut(l.LeftOut)
	for _, r := range l.Results {
		if len(l.Results) > toldInFull {
			t.briefResult(r)
			continue
		}
		t.say(comparison(r))
		t.state(r.State)
		t.line("")
	}
	if len(l.Results) > toldInFull {
		t.say("Ask about fewer targets for each one's details, and for the UNVERIFIED checks, which are not passes.")
	}
	t.say(untrustedNotice)
}

func comparison(r report.Result) string {
	switch {
	case r.FingerprintMatch == nil:
		return ""
	case !*r.FingerprintMatch:
		return "The known fingerprint does NOT match."
	case r.MatchedFingerprint == "surface":
		return "The known fingerprint matches."
	}
	return "The known fingerprint matches the " + r.MatchedFingerprint + " fingerprint, which does not cover tool descriptions."
}

func (t *summary) briefResult(r report.Result) {
	parts := []string{string(r.Status)}
	if r.Standing != nil && r.ObservedAt != nil {
		parts = append(parts, "observed "+text.Ago(*r.ObservedAt, t.now))
		if r.Stale {
			parts = append(parts, "STALE")
		}
		if r.LeftAlone() {
			parts = append(parts, "opted out, so NO LONGER PROBED")
		}
	}
	if r.Standing != nil && r.Availability != nil {
		parts = append(parts, string(*r.Availability))
	}
	if r.Standing != nil && r.VantageFaultAt != nil {
		parts = append(parts, "now "+report.NotReachable)
	}
	if r.Standing != nil && r.Package != nil {
		parts = append(parts, strings.TrimSpace("release "+quoted(r.Package.Version)+" "+r.Package.Problem))
	}
	if r.X402 != nil {
		if parts = append(parts, "x402: "+r.X402.String()); r.X402.PayeeChangedAt != nil {
			parts = append(parts, "a payee of this host changed on "+text.Moment(*r.X402.PayeeChangedAt))
		}
	}
	if r.Judged != nil {
		if r.Reason != "" {
			parts = append(parts, "no check states ("+string(r.Reason)+")")
		}
		for _, c := range r.Checks {
			if c.State == check.Failed || c.State == check.ObservedRisk {
				parts = append(parts, string(c.State)+" "+string(c.ID))
			}
		}
	}
	t.say(strings.TrimSpace(text.Quote(r.Target, 80) + ": " + strings.TrimSpace(approved(r.State)+" "+joined(parts)) + ". " + comparison(r)))
}
