package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/probe/x402/unpaid"
	"github.com/mcplookout/lookout/report"
)

// readTerms asks a resource for its terms, without paying, and describes them in a new row.
// Held are those terms as the resource's format would hold them.
func (p *project) readTerms(ctx context.Context, resource lockedResource) (row Server, terms, held []x402.Terms) {
	row = Server{
		Name: resource.URL, Kind: "x402", Target: resource.URL, Findings: []Finding{},
		Sources: []Source{{p.report.Lock, p.lock.lineOf("url", resource.URL)}},
	}
	seen, err := unpaid.ProbeOne(ctx, resource.URL, resource.Method, netguard.UserAgent(""))
	if err != nil {
		row.Reason, row.Message = "unusable_entry", err.Error()
		return row, nil, nil
	}
	result := x402.Judge(seen).Results[0]
	if !result.Valid() {
		row.Reason, row.Message = string(result.Reason), result.Reason.Message()
		return row, nil, nil
	}
	terms = slices.Compact(slices.SortedFunc(slices.Values(result.Accepts), func(a, b x402.Terms) int {
		return slices.Compare([]string{a.Network, a.Asset, a.Scheme, a.PayTo, a.Amount, a.Issuer, a.Tag}, []string{b.Network, b.Asset, b.Scheme, b.PayTo, b.Amount, b.Issuer, b.Tag})
	}))
	row.Message = report.TermsOf(terms[0]).String()
	if len(terms) > 1 {
		row.Message += ", and " + text.Count(len(terms)-1, "other offer")
	}
	if resource.FormatOne {
		return row, terms, x402.FormatOneTerms(seen.Attempts[0], seen.Bodies)
	}
	return row, terms, terms
}

func changedTerms(before, after []x402.Terms) []Finding {
	findings := []Finding{}
	for _, change := range x402.Compare(before, after) {
		findings = append(findings, Finding{Rule: string(change.Kind), Message: change.Summary(),
			Before: strings.Join(change.Before, ", "), After: strings.Join(change.After, ", ")})
	}
	return findings
}

func (p *project) auditResource(ctx context.Context, locked lockedResource) Server {
	row, terms, held := p.readTerms(ctx, locked)
	if terms == nil {
		row.mark(NotCompared, notCompared, row.Message)
		return row
	}
	if row.Status, row.Findings = Unchanged, changedTerms(locked.Accepts, held); len(row.Findings) > 0 {
		row.Status = Changed
	}
	if len(x402.Compare(held, terms)) > 0 {
		row.Message += "; not pinned until the next `lookout lock`: " + notInFormatOne
	}
	return row
}

// lockResources drops, adds and reads again the x402 URLs of the lock.
func (p *project) lockResources(ctx context.Context, request Request, chosen func(name string) bool) ([]Server, error) {
	var dropped []Server
	for _, raw := range request.Drop {
		u, err := unpaid.ParseURL(raw)
		if err != nil {
			return nil, fmt.Errorf("--drop-x402: %w", err)
		}
		named := func(r lockedResource) bool { return r.URL == u.String() }
		if !slices.ContainsFunc(p.lock.Payments, named) {
			return nil, fmt.Errorf("--drop-x402: %s is not in the lock", redact.RecordedURL(u))
		}
		p.lock.Payments = slices.DeleteFunc(p.lock.Payments, named)
		dropped = append(dropped, Server{Name: u.String(), Kind: "x402", Target: u.String(), Status: Removed,
			Message: "it is no longer pinned", Sources: []Source{}, Findings: []Finding{}})
	}
	added, err := p.addResources(request)
	if err != nil {
		return nil, fmt.Errorf("--x402: %w", err)
	}

	rows := make([]Server, len(p.lock.Payments))
	inParallel(remotesAtOnce, p.lock.Payments, func(i int, resource lockedResource) {
		if chosen(resource.URL) || slices.Contains(added, resource.URL) {
			rows[i] = p.lockResource(ctx, &p.lock.Payments[i])
		}
	})
	p.lock.Payments = slices.DeleteFunc(p.lock.Payments, func(r lockedResource) bool { return r.Accepts == nil })
	return append(slices.DeleteFunc(rows, func(row Server) bool { return row.Status == "" }), dropped...), nil
}

// addResources puts the requested URLs in the lock, as yet without terms.
func (p *project) addResources(request Request) (urls []string, err error) {
	for _, raw := range request.Add {
		resource, u, err := unpaid.ParseResource(raw, request.Method)
		if err != nil {
			return nil, err
		}
		if redact.HasCredential(u) {
			return nil, errors.New("the URL carries a credential, and the lock must hold no secret; leave it out")
		}
		urls = append(urls, resource.URL)
		if !slices.ContainsFunc(p.lock.Payments, func(r lockedResource) bool {
			return r.URL == resource.URL && r.Method == strings.ToUpper(cmp.Or(request.Method, r.Method))
		}) {
			p.lock.Payments = append(p.lock.Payments, lockedResource{URL: resource.URL, Method: resource.Method})
		}
	}
	return urls, nil
}

func (p *project) lockResource(ctx context.Context, resource *lockedResource) Server {
	row, terms, held := p.readTerms(ctx, *resource)
	switch isNew := resource.Accepts == nil; {
	case terms == nil && isNew:
		row.mark(NotLocked, notCompared, row.Message)
		return row
	case terms == nil:
		row.mark(Kept, notCompared, row.Message)
		return row
	case isNew:
		row.Status = Added
	default:
		if row.Status, row.Findings = Unchanged, changedTerms(resource.Accepts, held); len(row.Findings) > 0 {
			row.Status = Updated
		}
		if len(x402.Compare(held, terms)) > 0 {
			row.Status, row.Message = Updated, row.Message+"; pinned for the first time: "+notInFormatOne
		}
	}
	resource.Accepts, resource.FormatOne = terms, false
	return row
}
