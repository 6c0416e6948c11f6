package score

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/score/entity"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

const sourceArchive = "archive"

func (s *Service) grade(ctx context.Context, sub *subject) (*Grade, error) {
	t := &sub.tally
	grade := &Grade{Endpoint: s.screen.ShowURL(sub.endpoint.URL)}
	if err := s.date(ctx, sub, grade); err != nil {
		return nil, err
	}
	evidence := model.GradeEvidence{Kind: model.Kind(sub.listing.Kind), ArchiveDays: t.ArchiveDays, Successful: t.Successful}
	if !evidence.ClearsFloor() {
		grade.GradeResult = model.Grade(evidence)
		return grade, nil
	}

	evidence.Measures = &model.Measures{
		EverQualified: t.EverQualified, Recent: t.Recent, SurvivalDays: enrich.WholeDays(t.FirstSuccess, t.LastSuccess),
		Gone: delisted(sub.listing.Status),
	}
	if t.Recent == "" {
		grade.GradeResult = model.Grade(evidence)
		return grade, nil
	}
	grade.Cite(enrich.Record{Source: sourceArchive, At: t.LastProbe, RunID: t.LastRunID,
		Says: fmt.Sprintf("probed on %d days; the latest run that counts", t.ArchiveDays)})
	var err error
	if evidence.ChangeDays, err = s.changeDays(ctx, sub); err != nil {
		return nil, err
	}
	if sub.listing.Kind == store.X402 {
		err = s.measureHost(ctx, sub, evidence.Measures, &grade.Provenance)
	} else {
		measureServer(sub, evidence.Measures, &grade.Provenance)
	}
	grade.GradeResult = model.Grade(evidence)
	if grade.AtMost != nil || grade.AtLeast != nil {
		grade.Notes = append(grade.Notes, fmt.Sprintf("This observatory has not observed all of its %s. It scores %d on what was seen, and with the rest could score from %d to %d.",
			strings.Join(grade.Evidence.Unobserved, " or "), *grade.Score, *cmp.Or(grade.AtLeast, grade.Score), *cmp.Or(grade.AtMost, grade.Score)))
	}
	if slices.ContainsFunc(grade.Caps, func(c model.Cap) bool { return c.ID == model.PayeeCap }) {
		changed := t.PayeeChanged.At.UTC()
		grade.PayeeCap = &Period{changed, changed.AddDate(0, 0, model.PayeeCapDays)}
	}
	s.screenRecords(grade.Records)
	return grade, err
}

// date says how fresh the probes are, and why no more are coming if that is so.
func (s *Service) date(ctx context.Context, sub *subject, grade *Grade) error {
	if last := sub.tally.LastProbe; !last.IsZero() {
		grade.ObservedAt = new(last.UTC().Truncate(time.Second))
	}
	var err error
	grade.Stale, err = s.probesOverdue(ctx, sub)
	switch {
	case sub.endpoint.LeftAlone():
		grade.Notes = append(grade.Notes, "Its maintainer has opted out, so it is not probed. No probe counts as missed.")
	case !sub.endpoint.Watched:
		grade.Notes = append(grade.Notes, "It is no longer listed, so it is not probed.")
	}
	if sub.spare {
		grade.Notes = append(grade.Notes, "The listing's first endpoint is not answering, so this grade is of another that is.")
	}
	return err
}

func (s *Service) probesOverdue(ctx context.Context, sub *subject) (bool, error) {
	if sub.tally.LastProbe.IsZero() {
		return false, nil
	}
	interval, err := s.store.Schedule.Interval(ctx)
	return sub.now.Sub(cmp.Or(sub.endpoint.Package.CheckedAt, sub.tally.LastProbe)).Abs() > 2*sub.endpoint.Every(interval), err
}

// changeDays counts the days of the stability window on which the endpoint or its listing changed.
func (s *Service) changeDays(ctx context.Context, sub *subject) (int, error) {
	today, days := store.DayOf(sub.now), map[store.Day]bool{}
	events, err := s.store.Events.ListingChanges(ctx, sub.listing.ID, (today - model.StabilityDays).End(), sub.now)
	add := func(day store.Day) {
		if day > today-model.StabilityDays && day <= today {
			days[day] = true
		}
	}
	for _, event := range events {
		add(store.DayOf(event.At))
	}
	for _, day := range sub.tally.ChangeDays {
		add(day)
	}
	return len(days), err
}

// measureServer adds what is particular to an MCP listing. Its age is the registry entry's, so a
// shared platform costs it only the domain signal.
func measureServer(sub *subject, m *model.Measures, sources *enrich.Provenance) {
	details, host := sub.listing.Details, enrich.HostOf(*sub.endpoint)
	registered := sub.listing.Source == store.SourceRegistry
	if registered && !details.PublishedAt.IsZero() {
		m.AgeDays = new(enrich.WholeDays(details.PublishedAt, sub.now))
		sources.Cite(enrich.Record{Source: "registry", At: details.PublishedAt, Says: "first published"})
	} else {
		sources.Lack("it has no dated registry entry", "", "age_days")
	}

	address := strings.TrimSpace(cmp.Or(details.Repository, &store.Repository{}).URL)
	repository, onGitHub := entity.ParseRepository(address)
	// Only the registry checks that a publisher holds its namespace.
	namespace := entity.NamespaceOf(sub.listing.Ref)
	m.Identity = signals(map[string]bool{
		model.SignalNamespace: registered && (namespace.Covers(host) || onGitHub && namespace.Names(repository.Owner)),
		model.SignalDomain:    entity.SiteOf(host).Domain != "" && sub.tally.TLSValid,
		model.SignalDocs:      address != "" || strings.TrimSpace(details.WebsiteURL) != "",
		model.SignalArtifact:  sub.tally.AuthMetadata,
	})
}

// signals lists those that were seen. The model puts them in order.
func signals(seen map[string]bool) []string {
	var names []string
	for name, is := range seen {
		if is {
			names = append(names, name)
		}
	}
	return names
}
