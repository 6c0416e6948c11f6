package report

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

const (
	resourcesInBrief = 3
	resourcesPerPage = 50
)

// Host is what unpaid probes saw of an x402 host.
type Host struct {
	Answered       *bool                `json:"answered" jsonschema:"Whether any HTTP response came."`
	Counts         store.ResourceCounts `json:"resource_counts"`
	PayeeChangedAt *time.Time           `json:"payee_changed_at" jsonschema:"When any of the host's resources was last seen to name a new payee."`
	Manifest       x402.ManifestState   `json:"manifest" jsonschema:"unseen, absent, malformed or well_formed"`
	TLS            *TLS                 `json:"tls,omitempty"`
	Inflow         *Inflow              `json:"inflow,omitempty" jsonschema:"In a report and in full detail."`
	Resources      []Resource           `json:"resources" jsonschema:"Those that the target's URL names, or else the host's first."`
	NextCursor     *string              `json:"next_cursor,omitempty"`
}

// Resource is one thing that a host sells, as its latest probe saw it.
type Resource struct {
	URL         string `json:"untrusted_url"`
	Method      string `json:"method"`
	Tool        string `json:"untrusted_tool,omitempty"`
	Description string `json:"untrusted_description,omitempty"`
	// Delisted is set once neither a catalogue nor the operator names it, so that it is no longer probed.
	Delisted       bool        `json:"delisted,omitempty"`
	ObservedAt     *time.Time  `json:"observed_at" jsonschema:"Resources are probed in rotation, so this can be older than the host's."`
	RunID          string      `json:"run_id,omitempty"`
	StatusCode     *int        `json:"status_code"`
	LatencyMillis  *int        `json:"latency_ms"`
	ChallengeValid *bool       `json:"challenge_valid" jsonschema:"Null when it could not be seen."`
	Reason         x402.Reason `json:"reason"`
	Message        string      `json:"message,omitempty"`
	// Accepts are of the latest payable challenge, which came at TermsAt.
	Accepts  []Terms    `json:"accepts" jsonschema:"Untrusted, and from the latest valid challenge; see terms_at."`
	TermsAt  *time.Time `json:"terms_at"`
	Notes    []string   `json:"notes,omitempty"`
	Findings []Finding  `json:"hygiene_findings,omitempty"`
}

// Terms is one way to pay, with its amount in words.
type Terms struct {
	x402.Terms
	Price       string `json:"price"`
	NetworkName string `json:"network_name"`
}

// TermsOf puts the price and the network in words.
func TermsOf(t x402.Terms) Terms {
	return Terms{t, t.Currency().Price(t.Amount), x402.NetworkName(t.Network)}
}

// String is the one wording of terms. It is untrusted.
func (t Terms) String() string {
	return t.Scheme + " " + t.Price + " on " + t.NetworkName + " to " + t.Payee()
}

// byResource takes a resource's URL to mean its host.
func (v *Views) byResource(ctx context.Context, t typed) (matches, error) {
	if !t.hasHost() || t.namesOnlyHost() {
		return matches{}, nil
	}
	found, err := v.store.Directory.MatchAddress(ctx, netguard.Origin(t.address), manyMatches)
	found = slices.DeleteFunc(found, func(m store.Match) bool {
		return m.Listing.Kind != store.X402 || t.hasScheme && m.URL != netguard.Origin(t.address)
	})
	m := matches{way: ByURL}
	for _, host := range prefer(found, isListed) {
		resources, err := v.store.Resources.At(ctx, host.EndpointID, t.address.String())
		if err != nil {
			return matches{}, err
		}
		if len(resources) > 0 {
			m.found, m.resources = append(m.found, host), resources
		}
	}
	return m, err
}

func (v *Views) addHost(ctx context.Context, s *State, r Resolution, all bool) (err error) {
	e := r.Endpoints[0]
	summary := store.HostSummary{Manifest: x402.ManifestUnseen}
	if s.ObservedAt != nil {
		if err := e.State.Summary(&summary); err != nil {
			return fmt.Errorf("reading the state of endpoint %d: %w", e.ID, err)
		}
		s.noteBudget(summary.OverBudget)
		if s.Signed = summary.UnsignedReason == ""; !s.Signed {
			s.Reason = Unsigned
			s.say(whyUnsigned(summary.UnsignedReason))
		}
	}
	s.X402 = &Host{Answered: answered(e.State.Outcome), PayeeChangedAt: knownTime(summary.PayeeChangedAt), Manifest: summary.Manifest, Resources: []Resource{}}
	if s.X402.Counts, err = v.store.Resources.Count(ctx, e.ID); err != nil {
		return err
	}
	resources := r.Resources
	if resources == nil {
		if resources, err = v.store.Resources.Page(ctx, e.ID, 0, resourcesInBrief); err != nil {
			return err
		}
	}
	for _, resource := range first(resources, resourcesInBrief) {
		s.X402.Resources = append(s.X402.Resources, v.resource(resource))
	}
	if all {
		s.X402.TLS = v.screen().tls(summary.TLS)
		s.X402.Inflow, err = v.inflow(ctx, e.ID)
	}
	return err
}

// pageResources fills the room that a report has left with the host's resources.
func (v *Views) pageResources(ctx context.Context, report *Report, r Resolution, q ReportQuery) (err error) {
	offset := 0
	if q.Cursor != "" {
		if offset, err = strconv.Atoi(q.Cursor); err != nil || offset < 0 {
			return badArgument("the cursor is not a next_cursor of this report; start again without it")
		}
	}
	if q.Tool != "" {
		return badArgument("an x402 host has no tools; give a resource's URL as the target to see that one alone")
	}
	resources := r.Resources[min(offset, len(r.Resources)):]
	if r.Resources == nil {
		if resources, err = v.store.Resources.Page(ctx, r.Endpoints[0].ID, offset, resourcesPerPage+1); err != nil {
			return err
		}
	}
	host := report.X402
	host.Resources = []Resource{}
	page := v.pageAfter(report)
	for i, stored := range resources {
		resource := v.resource(stored)
		if i == resourcesPerPage || !page.takes(resource) {
			host.NextCursor = new(strconv.Itoa(offset + i))
			break
		}
		host.Resources = append(host.Resources, resource)
	}
	return nil
}

func (v *Views) resource(stored store.Resource) Resource {
	s, request := v.screen(), stored.Request
	r := Resource{URL: s.url("url", request.URL), Method: request.Method, Tool: s.line("tool", request.Tool, maxName), Delisted: !stored.Current(), Accepts: []Terms{}}
	if stored.Listing != nil {
		r.Description = s.line("description", stored.Listing.Description, maxBrief)
	}
	switch seen := stored.Seen; {
	case request.Unprobed() != "":
		r.Reason, r.Message = "never_probed", request.Unprobed()
	case seen == nil:
		r.Reason, r.Message = x402.Reason(NotProbedYet), "Its first probe is still to come."
	default:
		result := seen.Result
		r.ObservedAt, r.RunID, r.TermsAt = knownTime(seen.At), seen.RunID, knownTime(seen.TermsAt)
		r.StatusCode, r.LatencyMillis, r.ChallengeValid = result.StatusCode, result.LatencyMillis, result.ChallengeValid
		r.Reason, r.Message = result.Reason, result.Reason.Message()
		shown := first(seen.Terms, v.either(6, len(seen.Terms)))
		for _, t := range shown {
			// On a network whose rules we do not know, any of these can be a sentence without spaces.
			for _, token := range []*string{&t.Scheme, &t.Network, &t.Asset, &t.PayTo, &t.Issuer} {
				*token = s.name("accepts", *token, maxRef)
			}
			r.Accepts = append(r.Accepts, TermsOf(t))
		}
		if more := len(seen.Terms) - len(shown); more > 0 {
			r.Notes = append(r.Notes, "It has "+text.Count(more, "more way")+" to pay than are shown.")
		}
		r.Notes = append(r.Notes, first(x402.Remarks(result), v.either(4, 100))...)
	}
	r.Findings = first(s.findings, 2)
	return r
}

// String gives the host in a phrase.
func (h Host) String() string {
	c := h.Counts
	text := fmt.Sprintf("%s, %d probed, %d with valid terms", text.Count(c.Known, "resource"), c.Probed, c.Valid)
	if h.Answered != nil && !*h.Answered {
		return "no HTTP response; before that, " + text
	}
	return text
}

// Outcome says in a sentence or two what the resource's latest probe saw.
func (r Resource) Outcome(now time.Time) string {
	if r.ObservedAt == nil {
		return "Not probed. " + r.Message
	}
	content := "No answer"
	if r.StatusCode != nil {
		content = "HTTP " + strconv.Itoa(*r.StatusCode)
	}
	if r.Message == "" {
		content += " with a valid challenge"
	}
	content += ", " + text.Ago(*r.ObservedAt, now) + ". " + r.Message
	if r.TermsAt != nil && r.Message != "" && !r.TermsAt.Equal(*r.ObservedAt) {
		content += " These terms are from " + text.Moment(*r.TermsAt) + "."
	}
	if r.Delisted {
		content += " It is no longer listed or probed."
	}
	return strings.Join(strings.Fields(content), " ")
}

// hostSummary names a host's first resources, and uses none of their descriptions.
func (v *Views) hostSummary(ctx context.Context, e store.Endpoint) (string, error) {
	const most = 5
	counts, err := v.store.Resources.Count(ctx, e.ID)
	if err != nil {
		return "", err
	}
	resources, err := v.store.Resources.Page(ctx, e.ID, 0, min(most, counts.Known))
	var paths []string
	for _, r := range resources {
		path, _, _ := strings.Cut(strings.TrimPrefix(r.Request.URL, e.URL), "?")
		paths = append(paths, oneLine(v.ShowURL(path), maxLabel))
	}
	summary := "x402, " + text.Count(counts.Known, "resource") + ": " + strings.Join(paths, ", ")
	if more := counts.Known - len(paths); more > 0 {
		summary += " and " + strconv.Itoa(more) + " more"
	}
	return strings.TrimSuffix(summary, ": "), err
}
