// Package fsck audits a whole archive against its signatures, digests and log. It only reads, in
// bounded memory, and is right while other processes write.
package fsck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

// maxProblems is how many are named; the rest are counted.
const maxProblems = 1000

// Problem is one damaged thing. Its texts are safe to print.
type Problem struct {
	// Kind is database, keys, checkpoint, leaf, run, action, body, baseline, state or event.
	Kind string `json:"kind"`
	// Name is a run's id, a body's digest, a leaf's index, an endpoint's URL or a row's number.
	Name    string `json:"name"`
	Message string `json:"message"`
}

// Counts says how much was audited.
type Counts struct {
	Runs      int64 `json:"runs"`
	Bodies    int64 `json:"bodies"`
	Actions   int64 `json:"actions"`
	Baselines int64 `json:"baselines"`
	Leaves    int64 `json:"leaves"`
	Endpoints int64 `json:"endpoints"`
	Events    int64 `json:"events"`
}

// Report is the outcome of an audit.
type Report struct {
	Sound    bool      `json:"sound"`
	Checked  Counts    `json:"checked"`
	Problems []Problem `json:"problems"`
	// ProblemsOmitted counts those beyond the first thousand.
	ProblemsOmitted int64 `json:"problems_omitted"`
	// Notes are worth knowing, and are no damage.
	Notes []string `json:"notes"`
}

// Progress is told after each row how many of about how many are audited.
type Progress func(done, total int64)

// Run audits the archive. An error means that the audit could not be finished.
func Run(ctx context.Context, archive *store.Store, ring *ring.Ring, progress Progress) (*Report, error) {
	// What is removed between two reads looks like damage, so such an audit is made again.
	const attempts = 3
	for range attempts {
		before, _ := archive.Audit.Removals(ctx, attest.TypeRemoval) // a table that cannot be read is named by its own pass
		report, err := run(ctx, archive, ring, progress)
		if after, _ := archive.Audit.Removals(ctx, attest.TypeRemoval); err != nil || report.Sound || after == before {
			return report, err
		}
	}
	return nil, errors.New("each audit found something missing while a prune or a forget began; run fsck again without them")
}

func run(ctx context.Context, archive *store.Store, ring *ring.Ring, progress Progress) (*Report, error) {
	a := &audit{
		archive: archive, ring: ring, log: ledger.Log{Archive: archive, Ring: ring}, progress: progress,
		report: Report{Problems: []Problem{}, Notes: []string{}}, tallies: map[string]int64{}, unlisted: map[string]int64{},
	}
	// A table that cannot be counted is named by its own pass.
	a.total, _ = archive.Audit.Size(ctx)
	counts := &a.report.Checked
	for _, pass := range []struct {
		subject string
		run     func() error
	}{
		{"file", func() error { return a.file(ctx) }},
		{"log", func() error { return logAudit{a, archive.Log}.tree(ctx) }},
		{"private log", func() error { return logAudit{a, archive.Log.Private()}.tree(ctx) }},
		{"log queue", func() error { return each(ctx, a, nil, archive.Audit.Queue(ctx), a.queued) }},
		{"bodies", func() error { return each(ctx, a, &counts.Bodies, archive.Audit.Blobs(ctx), a.body) }},
		{"runs", func() error { return each(ctx, a, &counts.Runs, archive.Audit.Runs(ctx), a.run) }},
		{"actions", func() error { return each(ctx, a, &counts.Actions, archive.Audit.Actions(ctx), a.action) }},
		{"baselines", func() error { return each(ctx, a, &counts.Baselines, archive.Audit.Baselines(ctx), a.baseline) }},
		{"endpoints", func() error { return each(ctx, a, &counts.Endpoints, archive.Audit.Endpoints(ctx), a.state) }},
		{"events", func() error { return each(ctx, a, &counts.Events, archive.Audit.Events(ctx), a.event) }},
	} {
		switch err := pass.run(); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case store.Corrupt(err):
			a.problem("database", pass.subject, "cannot be read to the end: %v", err)
		case err != nil:
			return nil, fmt.Errorf("auditing the %s: %w", pass.subject, err)
		}
	}
	a.keyRing()
	a.accountForRemovals()
	if pending, _ := archive.Retention.ErasurePending(ctx); pending {
		a.report.Notes = append(a.report.Notes, "a forget was cut short, so its bytes may still be in the database's files; run it again, or start serve")
	}
	return a.conclude(), nil
}

type audit struct {
	archive  *store.Store
	ring     *ring.Ring
	log      ledger.Log
	progress Progress

	done, total int64

	mu       sync.Mutex
	report   Report
	removals removals
	// tallies counts by the note that they become, and unlisted by key id.
	tallies, unlisted map[string]int64
}

// each checks the rows of one table on all cores.
func each[T any](ctx context.Context, a *audit, count *int64, rows iter.Seq2[store.Audited[T], error], check func(context.Context, store.Audited[T]) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for row, err := range rows {
		if err != nil || ctx.Err() != nil {
			return errors.Join(group.Wait(), err)
		}
		group.Go(func() error { return check(ctx, row) })
		if count != nil {
			a.step(count)
		}
	}
	return group.Wait()
}

func (a *audit) step(count *int64) {
	*count++
	a.done++
	a.progress(a.done, max(a.done, a.total))
}

func (a *audit) problem(kind string, name any, format string, args ...any) {
	// Here the advice to run fsck would be no help.
	message := strings.ReplaceAll(fmt.Sprintf(format, args...), ": "+store.ErrDamaged.Error(), "")
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.report.Problems) == maxProblems {
		a.report.ProblemsOmitted++
		return
	}
	a.report.Problems = append(a.report.Problems, Problem{kind, text.Line(fmt.Sprint(name), 200), text.Line(message, 600)})
}

func (a *audit) tally(counts map[string]int64, name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	counts[name]++
}

func (a *audit) file(ctx context.Context) error {
	faults, err := a.archive.Audit.File(ctx)
	for _, fault := range faults {
		a.problem("database", "file", "%s", fault)
	}
	return err
}

func (a *audit) keyRing() {
	if _, err := a.ring.Document(); err != nil {
		a.problem("keys", "keys.json", "no signature could be checked: %v", err)
		return
	}
	for id, n := range a.unlisted {
		a.problem("keys", id, "the key document does not list this key; statements that name it: %d", n)
	}
	if _, err := a.ring.Handovers(); err != nil {
		a.problem("keys", "handovers", "%v", err)
	}
	if _, err := a.ring.Signer(time.Now()); err != nil {
		a.report.Notes = append(a.report.Notes, fmt.Sprintf("new runs cannot be signed: %v", err))
	}
}

func (a *audit) conclude() *Report {
	for note, n := range a.tallies {
		a.report.Notes = append(a.report.Notes, fmt.Sprintf("%s: %d", note, n))
	}
	slices.Sort(a.report.Notes)
	slices.SortStableFunc(a.report.Problems, func(p, q Problem) int {
		return cmp.Or(cmp.Compare(p.Kind, q.Kind), cmp.Compare(len(p.Name), len(q.Name)), cmp.Compare(p.Name, q.Name))
	})
	a.report.Sound = len(a.report.Problems) == 0
	return &a.report
}
