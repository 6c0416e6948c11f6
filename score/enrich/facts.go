package enrich

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/score/enrich/github"
	"github.com/mcplookout/lookout/score/entity"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

const flag = "--enrich"

// Record names a dated record that evidence came from.
type Record struct {
	Source string `json:"source"`
	// Subject is an untrusted name. It is empty for the listing and its endpoint.
	Subject string    `json:"untrusted_subject,omitempty"`
	At      time.Time `json:"at"`
	Says    string    `json:"says"`
	RunID   string    `json:"run_id,omitempty"`
}

// Overdue reports a lookup that is twice as old as it should have become.
func (r Record) Overdue(now time.Time) bool {
	life, lookedUp := map[string]time.Duration{serviceGitHub: repositoryLife, serviceDepsDev: packageLife, serviceRDAP: domainLife}[r.Source]
	return lookedUp && now.Sub(r.At).Abs() > 2*life
}

// Unknown is an input that a score went without.
type Unknown struct {
	Input  string `json:"input"`
	Reason string `json:"reason"`
	// Flag is the option of serve and sync that would fill it, if one would.
	Flag string `json:"flag,omitempty"`
}

// String gives the reason, and the flag if there is one.
func (u Unknown) String() string {
	if u.Flag == "" {
		return u.Reason
	}
	return u.Reason + " (" + u.Flag + " fills it)"
}

// Provenance says where evidence came from, and what is missing from it.
type Provenance struct {
	Records []Record  `json:"records,omitempty"`
	Unknown []Unknown `json:"unknown,omitempty"`
}

// Cite adds a record.
func (p *Provenance) Cite(record Record) {
	record.At = record.At.UTC().Truncate(time.Second)
	p.Records = append(p.Records, record)
}

// Lack notes that inputs are unknown.
func (p *Provenance) Lack(reason, flag string, inputs ...string) {
	for _, input := range inputs {
		p.Unknown = append(p.Unknown, Unknown{Input: input, Reason: reason, Flag: flag})
	}
}

// Facts reads the records as evidence, and notes in Provenance what it used and missed. It contacts nobody.
type Facts struct {
	Scores store.Scores
	Now    time.Time
	// Past reads the records as they stood at Now, from their history.
	Past bool
	*Provenance
}

// lackRecord explains why there is no current record.
func (f Facts) lackRecord(ctx context.Context, service string, l lookupState, inputs ...string) error {
	if f.Past && l.FetchedAt.IsZero() {
		f.Lack("no answer from "+service+" is on record for that day", "", inputs...)
		return nil
	}
	standing, err := known(ctx, f, services, service)
	reason := service + " has not been asked yet"
	switch {
	case l.Problem != "":
		reason = l.Problem
	case f.Now.Sub(standing.At) < day && standing.Problem != "":
		reason += ": " + standing.Problem
	case !l.FetchedAt.IsZero():
		reason = fmt.Sprintf("the record from %s, of %s, is too old to use", service, store.DayOf(l.FetchedAt))
	case standing.At.IsZero():
		reason = service + " has not been asked"
	}
	f.Lack(reason, flag, inputs...)
	return err
}

// DomainAge fills in the days since a domain was registered, or that we have failed to ask.
func (f Facts) DomainAge(ctx context.Context, domain string, m *model.Measures) error {
	const input = "age_days"
	record, err := known(ctx, f, domains, domain)
	switch {
	case err != nil:
		return err
	case !record.Registered.IsZero(): // a date does not go out of date
		f.Cite(Record{Source: serviceRDAP, Subject: domain, At: record.FetchedAt, Says: "registered on " + record.Registered.Format(time.DateOnly)})
		m.AgeDays = new(WholeDays(record.Registered, f.Now))
	case record.current(f.Now):
		f.Lack("the domain has no known age: "+record.Unknown, "", input)
	default:
		m.Unobserved = append(m.Unobserved, model.UnobservedAge)
		return f.lackRecord(ctx, serviceRDAP, record.lookupState, input)
	}
	return nil
}

// Listing fills in a registry listing's liveness, adoption and dependencies. It returns how the
// listing was joined to a repository, and nil if it names none.
func (f Facts) Listing(ctx context.Context, listing store.Listing, e *model.TrustEvidence) (*entity.Resolution, error) {
	s := subjectOf(listing)
	l, err := known(ctx, f, links, listing.Ref)
	if err != nil {
		return nil, err
	}
	if l.Basis != s.basis() {
		l = link{}
	}
	resolution, err := f.repository(ctx, s, l, e)
	if err != nil {
		return nil, err
	}
	return resolution, f.usage(ctx, s, l, e)
}

const unresolved = "the listing has not been resolved against the others yet"

func (f Facts) repository(ctx context.Context, s subject, l link, e *model.TrustEvidence) (*entity.Resolution, error) {
	const input = model.DimensionLiveness
	if s.Method == "" {
		f.Lack("the listing names no repository on GitHub", "", input)
		return nil, nil
	}
	record, err := known(ctx, f, repositories, s.Repository.Key())
	if err != nil {
		return nil, err
	}
	resolution := l.Resolution
	if l.Basis == "" {
		resolution = entity.Resolve([]entity.Candidate{s.Candidate})[0]
		resolution.Credited, resolution.Reason = false, unresolved
	}

	state, unknown := record.liveness()
	switch {
	case !record.current(f.Now):
		err = f.lackRecord(ctx, serviceGitHub, record.lookupState, input)
	case l.Basis == "":
		f.Lack(unresolved, flag, input)
	case !resolution.Credited:
		f.Lack(resolution.Reason, "", input)
	case s.Method == entity.PrefixStrip && record.Outcome == github.NotFound && record.Repository.ID == 0:
		// A wrong guess of ours is not a deletion of theirs.
		f.Lack("the listing declares no repository, and GitHub has none of its name", "", input)
	case state == "":
		f.Lack(unknown, "", input)
	default:
		e.Liveness = &state
		f.Cite(Record{Source: serviceGitHub, Subject: resolution.Repository, At: record.FetchedAt, Says: record.summary()})
	}
	return &resolution, err
}

func (r repositoryRecord) summary() string {
	switch {
	case r.missingOnTwoDays():
		return "not found since " + store.DayOf(r.MissingSince).String() + "; it may be private"
	case r.Repository.Archived:
		return "archived"
	}
	summary := "last pushed to on " + r.Repository.PushedAt.UTC().Format(time.DateOnly)
	if r.Outcome == github.NotFound {
		summary += "; not found on one day since"
	}
	return summary
}

func (f Facts) usage(ctx context.Context, s subject, l link, e *model.TrustEvidence) error {
	inputs := []string{model.DimensionAdoption, model.DimensionDependencies}
	if len(s.packages) == 0 {
		f.Lack("the listing names no npm, PyPI, Cargo or Maven package", "", inputs...)
		return nil
	}
	id := cmp.Or(l.Package, l.Disowned, s.packages[0])
	record, err := known(ctx, f, packages, string(id))
	switch {
	case err != nil:
		return err
	case !record.current(f.Now):
		return f.lackRecord(ctx, serviceDepsDev, record.lookupState, inputs...)
	case record.Package == nil:
		f.Lack("deps.dev does not know the package", "", inputs...)
		return nil
	case l.Package == "" && l.Disowned != "":
		f.Lack("nothing ties the package to the listing's namespace: neither its source repository nor its scope", "", inputs...)
		return nil
	case l.Package == "":
		f.Lack(unresolved, flag, inputs...)
		return nil
	}

	f.Cite(Record{Source: serviceDepsDev, Subject: string(id), At: record.FetchedAt,
		Says: fmt.Sprintf("dependents: %d; direct dependencies: %d (data under CC BY 4.0)", l.Dependents, len(record.Package.Dependencies))})
	if l.Dependents > 0 {
		e.AdoptionPercentile = new(float64(l.Percentile))
	} else {
		f.Lack("the package has no dependents on record", "", model.DimensionAdoption)
	}
	e.DependenciesKnown, e.DependenciesDead = l.Known, l.Dead
	if len(record.Package.Dependencies) == 0 {
		f.Lack("the package has no direct dependencies on record", "", model.DimensionDependencies)
	} else if l.Known == 0 {
		f.Lack("the state of none of its direct dependencies is known", flag, model.DimensionDependencies)
	}
	return nil
}
