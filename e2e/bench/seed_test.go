//go:build linux

package bench

import (
	"bytes"
	"context"
	"net/netip"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/watch/record"
)

// seed fills the archive with that many runs and logs them. Probing a million times would take an
// hour, so each of the first endpoints is probed once and the rest get copies of those runs, with
// ids and times of their own. The copies have the size of real runs, and do not verify. Every
// endpoint is left due, so that a sweep starts with the server.
func (o *observatory) seed(runs, lists int) {
	ctx, endpoints := o.b.Context(), o.endpoints()
	o.withStore(func(archive *store.Store) {
		log, err := ledger.Open(ctx, archive, filepath.Join(o.Data, "keys"), time.Now)
		check(o.b, err)
		recorder := record.New(record.Options{Ledger: log, Probe: probe.Options{
			Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}, Roots: o.rootPool(), Budget: probe.Budget{Run: 5 * time.Second}}})
		models := make([]*record.Run, lists)
		each(o, lists, func(i int) (err error) {
			models[i], err = recorder.Run(ctx, endpoints[i])
			return err
		})

		rounds := (runs + len(endpoints) - 1) / len(endpoints)
		for round := range rounds {
			at := time.Now().Add(time.Duration(round-rounds) * store.DefaultInterval).Truncate(time.Millisecond)
			for left := endpoints[:min(len(endpoints), runs-round*len(endpoints))]; len(left) > 0; {
				turns, err := archive.Schedule.TakeLeases(ctx, seedingTime(round), seedingTime(round+1), min(len(left), 1024))
				check(o.b, err)
				left = left[len(turns):]
				each(o, len(turns), func(i int) error {
					return commitCopy(ctx, archive, turns[i], models[int(turns[i].Endpoint.ID-endpoints[0].ID)%lists], at, round)
				})
			}
			check(o.b, log.Advance(ctx))
		}
		check(o.b, archive.Schedule.Reschedule(ctx, time.Now(), time.Second, store.Cooldown{Until: time.Now(), Backoff: time.Now()}))
	})
}

func each(o *observatory, n int, work func(i int) error) {
	var group errgroup.Group
	group.SetLimit(256)
	for i := range n {
		group.Go(func() error { return work(i) })
	}
	check(o.b, group.Wait())
}

// seedingTime is the schedule's clock during a round: every endpoint falls due once in each.
func seedingTime(round int) time.Time { return time.Date(2100, 1, 1+round, 0, 0, 0, 0, time.UTC) }

func commitCopy(ctx context.Context, archive *store.Store, turn store.Lease, model *record.Run, at time.Time, round int) error {
	commit := model.Commit
	run := &commit.Run
	run.ID, run.ObservedAt = store.NewRunID(at), at
	run.Payload = bytes.Replace(run.Payload, []byte(model.Run.ID), []byte(run.ID), 1)
	commit.Leaf = sign.NewLeaf(attest.TypeRun, run.Payload)
	commit.State.RunID, commit.State.ObservedAt = run.ID, at
	if round > 0 {
		commit.Summary = nil // the one that is there will do
	}
	return archive.Runs.Commit(ctx, turn, &commit, store.Cooldown{Until: at}, seedingTime(round+1))
}
