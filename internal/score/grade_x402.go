package score

import (
	"context"

	"github.com/mcplookout/lookout/internal/score/enrich"
	"github.com/mcplookout/lookout/internal/score/entity"
	"github.com/mcplookout/lookout/internal/score/model"
)

// measureHost adds what is particular to an x402 host.
func (s *Service) measureHost(ctx context.Context, sub *subject, m *model.Measures, sources *enrich.Provenance) (err error) {
	if changed := sub.tally.PayeeChanged; !changed.At.IsZero() {
		m.PayeeChangedDaysAgo = new(enrich.WholeDays(changed.At, sub.now))
		sources.Cite(enrich.Record{Source: sourceArchive, Subject: sub.endpoint.URL, At: changed.At, RunID: changed.RunID, Says: "a payee changed"})
	}
	site := entity.SiteOf(enrich.HostOf(*sub.endpoint))
	switch m.SharedPlatform = site.Platform != ""; {
	case m.SharedPlatform:
		sources.Lack("the host is on a shared platform's domain", "", "age_days")
	case site.Domain == "":
		sources.Lack("the host has no domain", "", "age_days")
	default:
		m.AgeDays, err = enrich.Facts{Store: s.store, Now: sub.now, Provenance: sources}.DomainAge(ctx, site.Domain)
	}
	return err
}
