package score

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/score/entity"
	"github.com/mcplookout/lookout/score/model"
)

const (
	unitsPerUSDC = 1e6
	// inflowExpiry is the age from which a scan no longer overlaps the 30 days that count.
	inflowExpiry = 30 * 24 * time.Hour
)

// measureHost adds what is particular to an x402 host.
func (s *Service) measureHost(ctx context.Context, sub *subject, m *model.Measures, sources *enrich.Provenance) error {
	if changed := sub.tally.PayeeChanged; !changed.At.IsZero() {
		m.PayeeChangedDaysAgo = new(enrich.WholeDays(changed.At, sub.now))
		sources.Cite(enrich.Record{Source: sourceArchive, At: changed.At, RunID: changed.RunID, Says: "a payee changed"})
	}

	host, err := s.host(ctx, sub)
	if err != nil {
		return err
	}
	sub.host = host
	site := entity.SiteOf(enrich.HostOf(*sub.endpoint))
	m.Identity = signals(map[string]bool{
		model.SignalNamespace: host.ManifestListsResource,
		model.SignalDomain:    site.Domain != "" && host.TLSValid,
		model.SignalDocs:      host.Website || sub.listing.Details.WebsiteURL != "",
		model.SignalArtifact:  host.Manifest == x402.ManifestWellFormed,
	})
	if cmp.Or(host.Manifest, x402.ManifestUnseen) == x402.ManifestUnseen {
		m.Unobserved = append(m.Unobserved, model.UnobservedManifest)
		sources.Lack("Lookout has had no answer that it could read from /.well-known/x402", "", "identity")
	}

	if m.TermsValid = host.TermsValid; !m.TermsValid && host.Unread > 0 {
		m.Unobserved = append(m.Unobserved, model.UnobservedTerms)
		sources.Lack("Lookout could not read the terms of "+text.Count(host.Unread, "resource")+"; the host's report says why", "", "terms_valid")
	}
	measureInflow(sub, m, sources)

	switch m.SharedPlatform = site.Platform != ""; {
	case m.SharedPlatform:
		sources.Lack("the host is on a shared platform's domain", "", "age_days")
	case site.Domain == "":
		sources.Lack("the host has no domain", "", "age_days")
	default:
		err = enrich.Facts{Scores: s.store.Scores, Now: sub.now, Past: s.past != nil, Provenance: sources}.DomainAge(ctx, site.Domain, m)
	}
	return err
}

// measureInflow marks the inflow as unobserved unless all of the 30 days were scanned.
func measureInflow(sub *subject, m *model.Measures, sources *enrich.Provenance) {
	const input, flag = "inflow_usdc", "--base-rpc"
	inflow := sub.host
	m.WalletShared = inflow.WalletShared
	unobserved := true
	switch scanned := inflow.Scanned; {
	case !inflow.HasPayee:
		unobserved = m.TermsValid || slices.Contains(m.Unobserved, model.UnobservedTerms)
		sources.Lack("no payee of the host is known on Base, the one chain that is read", "", input)
	case scanned == nil:
		sources.Lack("Base has not been scanned for its payees, so its inflow is unknown", flag, input)
	case sub.now.Sub(scanned.To.Time) > inflowExpiry:
		sources.Lack("the latest scan of Base ended over 30 days ago, so its inflow is unknown", flag, input)
	default:
		m.InflowUSDC, m.Payers, m.TopPayerShare = float64(inflow.Units)/unitsPerUSDC, inflow.Payers, inflow.TopPayerShare
		says := fmt.Sprintf("observed inflow in blocks %d to %d, from %s on", scanned.From.Number, scanned.To.Number, scanned.From.Time.UTC().Format(time.RFC3339))
		if unobserved = !inflow.Complete; unobserved {
			says += "; the rest of the 30 days is not scanned yet"
		}
		sources.Cite(enrich.Record{Source: "Base", At: scanned.To.Time, Says: says})
	}
	if unobserved {
		m.Unobserved = append(m.Unobserved, model.UnobservedInflow)
	}
}
