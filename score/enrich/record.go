package enrich

import (
	"time"

	"github.com/mcplookout/lookout/score/enrich/depsdev"
	"github.com/mcplookout/lookout/score/enrich/github"
	"github.com/mcplookout/lookout/score/entity"
	"github.com/mcplookout/lookout/score/internal/records"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

const (
	day = 24 * time.Hour
	// expiry is the age from which a record says nothing of the present.
	expiry   = 90 * day
	pageSize = 1000
)

// lookupState dates a record.
type lookupState struct {
	// FetchedAt is when the service last answered, and zero if it never has.
	FetchedAt time.Time `json:"fetched_at,omitzero"`
	DueAt     time.Time `json:"due_at,omitzero"`
	// Problem says, in our words, why the latest attempt failed.
	Problem string `json:"problem,omitempty"`
}

func (l lookupState) current(now time.Time) bool {
	return !l.FetchedAt.IsZero() && now.Sub(l.FetchedAt) < expiry
}

type repositoryRecord struct {
	lookupState
	Outcome github.Outcome `json:"outcome,omitempty"`
	// Repository is from the latest time that it was found.
	Repository github.Repository `json:"repository,omitzero"`
	ETag       string            `json:"etag,omitempty"`
	// MissingSince is the first of an unbroken series of 404s.
	MissingSince time.Time `json:"missing_since,omitzero"`
}

func (r repositoryRecord) entity() entity.Record {
	return entity.Record{ID: r.Repository.ID, FullName: r.Repository.FullName, Homepage: r.Repository.Homepage}
}

func (r repositoryRecord) missingOnTwoDays() bool {
	return r.Outcome == github.NotFound && store.DayOf(r.MissingSince) < store.DayOf(r.FetchedAt)
}

// liveness is the repository's state on the day of the record, or why it has none. Idle time is
// not counted up to the present: our not looking must not make a repository dormant.
func (r repositoryRecord) liveness() (state model.Liveness, unknown string) {
	switch {
	case r.missingOnTwoDays():
		return model.Deleted, ""
	case r.Outcome == github.Blocked, r.Repository.Disabled:
		return "", "GitHub has blocked access to the repository, which can be reversed"
	case r.Repository.ID == 0:
		return "", "GitHub did not find the repository; it counts as deleted only when that is so on a second day"
	case r.Repository.Archived:
		return model.Archived, ""
	case r.Repository.PushedAt.IsZero():
		return "", "nothing was ever pushed to the repository"
	}
	return model.LivenessAfter(WholeDays(r.Repository.PushedAt, r.FetchedAt)), ""
}

// WholeDays counts the full days between two times, and is never negative.
func WholeDays(from, to time.Time) float64 { return float64(max(0, to.Sub(from)/day)) }

type packageRecord struct {
	lookupState
	// Package is nil if deps.dev does not know it.
	Package *depsdev.Package `json:"package,omitempty"`
	// Graph says that its dependents and dependencies were asked for.
	Graph bool `json:"graph,omitempty"`
}

func (r packageRecord) source() (entity.Repository, bool) {
	if r.Package == nil {
		return entity.Repository{}, false
	}
	return entity.ParseRepository(r.Package.Source)
}

type domainRecord struct {
	lookupState
	Registered time.Time `json:"registered,omitzero"`
	// Unknown says why there is no date.
	Unknown string `json:"unknown,omitempty"`
}

// serviceRecord is how a service stood when it was last used.
type serviceRecord struct {
	At time.Time `json:"at"`
	// Until is when it may be asked again, after a rate limit.
	Until   time.Time `json:"until,omitzero"`
	Problem string    `json:"problem,omitempty"`
	// Quota names the allowance that Until is about, so that a token or another address starts afresh.
	Quota string `json:"quota,omitempty"`
}

const (
	repositories records.Kind[repositoryRecord] = "repository" // by owner/name in lower case
	packages     records.Kind[packageRecord]    = "package"    // by system/name
	domains      records.Kind[domainRecord]     = "domain"
	services     records.Kind[serviceRecord]    = "service"
	links        records.Kind[link]             = "link" // by ref
)
