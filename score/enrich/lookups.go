package enrich

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/mcplookout/lookout/score/enrich/depsdev"
	"github.com/mcplookout/lookout/score/enrich/github"
	"github.com/mcplookout/lookout/score/enrich/rdap"
	"github.com/mcplookout/lookout/score/internal/records"
)

// How long an answer is kept before it is asked for again.
const (
	repositoryLife = 7 * day
	packageLife    = 14 * day
	domainLife     = 30 * day
)

func (r *round) answered(life time.Duration) lookupState {
	return lookupState{FetchedAt: r.Now(), DueAt: r.Now().Add(life)}
}

// dated is a pointer to a record that embeds a lookupState.
type dated[T any] interface {
	*T
	postpone(problem string, until time.Time)
}

func (l *lookupState) postpone(problem string, until time.Time) { l.Problem, l.DueAt = problem, until }

// saver stores the records of one kind. A problem keeps what was known, and puts the next attempt off.
func saver[T any, P dated[T]](r *round, kind records.Kind[T], byName map[string]T) func(ctx context.Context, name, problem string) error {
	return func(ctx context.Context, name, problem string) error {
		record := byName[name]
		if problem != "" {
			P(&record).postpone(problem, r.Now().Add(retryAfter))
			byName[name] = record
		}
		return put(ctx, r.Store.Scores, kind, r.Now(), map[string]T{name: record})
	}
}

func (r *round) repositoryLookup(k *knowledge) lookup {
	return lookup{
		ask: func(ctx context.Context, key string) (time.Duration, error) {
			record := k.repositories[key]
			owner, name, _ := strings.Cut(key, "/")
			answer, err := r.github.Repository(ctx, owner, name, record.ETag)
			if err != nil {
				return 0, err
			}
			record.lookupState, record.Outcome = r.answered(repositoryLife), answer.Outcome
			if answer.Outcome == github.Found {
				record.Repository, record.ETag = answer.Repository, answer.ETag
			}
			switch {
			case answer.Outcome != github.NotFound:
				record.MissingSince = time.Time{}
			case record.MissingSince.IsZero():
				record.MissingSince, record.DueAt = r.Now(), r.Now().Add(day)
			}
			k.repositories[key] = record
			return answer.Wait, nil
		},
		save: saver(r, repositories, k.repositories),
	}
}

func (r *round) packageLookup(k *knowledge) lookup {
	return lookup{
		ask: func(ctx context.Context, id string) (time.Duration, error) {
			_, listed := k.listedPackages[depsdev.ID(id)]
			record := packageRecord{lookupState: r.answered(packageLife), Graph: listed}
			switch found, err := r.depsdev.Package(ctx, depsdev.ID(id), record.Graph); {
			case err == nil:
				record.Package = &found
			case !errors.Is(err, depsdev.ErrNotFound):
				return 0, err
			}
			k.packages[id] = record
			return 0, nil
		},
		save: saver(r, packages, k.packages),
	}
}

func (r *round) domainLookup(k *knowledge) lookup {
	return lookup{
		server: func(ctx context.Context, domain string) (string, error) {
			base, err := r.rdap.Server(ctx, domain)
			if errors.Is(err, rdap.ErrNoServer) {
				return "", nil
			}
			if u, parseErr := url.Parse(base); parseErr == nil {
				base = u.Host + u.Path
			}
			return base, err
		},
		ask: func(ctx context.Context, domain string) (time.Duration, error) {
			record := domainRecord{lookupState: r.answered(domainLife)}
			base, err := r.rdap.Server(ctx, domain)
			if err == nil {
				record.Registered, err = r.rdap.Registered(ctx, base, domain)
			}
			if errors.Is(err, rdap.ErrNoServer) || errors.Is(err, rdap.ErrNotFound) || errors.Is(err, rdap.ErrNoDate) {
				record.Unknown = err.Error()
				if known := k.domains[domain]; !known.Registered.IsZero() {
					record.FetchedAt, record.Registered = known.FetchedAt, known.Registered
				}
			} else if err != nil {
				return 0, err
			}
			k.domains[domain] = record
			return 0, nil
		},
		save: saver(r, domains, k.domains),
	}
}
